"""What only logs and configuration files show."""

from agent.findings.finding import Cause

CONFIG_UNSAFE = Cause(
    "config.unsafe",
    "A setting lets anybody administer or reconfigure the daemons",
    "Replace `*` by the users or hosts that need this permission.",
)
