"""Every cause that dialback can name, defined once for the agent, the reports and the docs."""

from agent.findings.causes import (
    addresses,
    between_nodes,
    environment,
    jobs,
    logs,
    node,
    own,
    paths,
    transfer,
)
from agent.findings.finding import Cause

# In the order of a job's life, which is also how findings of equal severity rank: first cause first.
FAMILIES = (jobs, node, environment, addresses, between_nodes, paths, transfer, logs, own)

BY_CODE = {
    cause.code: cause for family in FAMILIES for cause in vars(family).values() if isinstance(cause, Cause)
}
