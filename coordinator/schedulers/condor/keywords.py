"""The names of submit commands."""

import re

from coordinator.schedulers.condor.macros import key_of
from coordinator.schedulers.job_spec import ACCOUNT

REQUIREMENTS = "requirements"
TRUE = ("true", "t", "yes", "1", "*")
FALSE = ("false", "f", "no", "0")

# My.Requirements would replace the whole expression, and the choice of node with it.
_ALIASES = {"accounting_group": ACCOUNT, "env": "environment", "my.requirements": REQUIREMENTS}


def kind_of(name: str) -> str:
    kind = re.sub(r"^request(?=(cpus|memory|disk|gpus)$)", "request_", key_of(name))
    return _ALIASES.get(kind, kind)
