"""Rules about what the scheduler and the job script hand to a worker."""

from agent.diagnosis.job import container, credentials, gpu, variables, versions

RULES = {
    "environment": [variables.rule, versions.rule],
    "gpu": [gpu.rule],
    "container": [container.rule],
    "credentials": [credentials.rule],
}
