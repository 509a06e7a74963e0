"""The text that hooks pass on to their systems, with a report or without one."""

import re
import time
from typing import Optional, Sequence

from probes.text import clip

LONGEST_LINE = 500  # Torque keeps 1,024 bytes


def sanitise(text: str) -> str:
    """Only characters that are inert in a ClassAd string, in XML and in the `eval` of NHC's `die`."""
    unquoted = text.replace("'", "").replace("`", "")
    return clip(re.sub(r"[^\w .,:;/()\[\]%=+@-]", "?", unquoted, flags=re.ASCII).strip(), LONGEST_LINE)


def classad(healthy: Optional[bool], verdict: str, codes: Sequence[str], summary: str) -> str:
    lines = (
        f"DialbackHealthy = {'undefined' if healthy is None else str(healthy).lower()}",
        f'DialbackVerdict = "{verdict}"',
        f'DialbackCodes = "{",".join(codes)}"',
        f'DialbackSummary = "{sanitise(summary)}"',
        f"DialbackCheckedAt = {int(time.time())}",
        "- update:true",
    )
    return "\n".join(lines)


def unchecked(hook_format: str, reason: str, misconfigured: bool) -> str:
    """Says that nothing was checked. That is neither health, nor a reason to take a node out of service."""
    summary = f"nothing was checked: {reason}"
    if hook_format == "classad":
        return classad(None, "misconfigured" if misconfigured else "incomplete", (), summary)
    start = "DIALBACK UNKNOWN -" if hook_format == "nagios" else "UNKNOWN dialback:"
    return f"{start} {sanitise(summary)}"
