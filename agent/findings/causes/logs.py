"""What only logs and configuration files show."""

from agent.findings.finding import Cause

CONFIG_UNSAFE = Cause(
    "config.unsafe",
    "A setting lets anybody administer or reconfigure the daemons",
    "Name the identities or hosts that need this right in place of `*`.",
)
