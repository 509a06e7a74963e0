"""The report as the JSON of the contract."""

import json

from agent.findings.report import to_json
from coordinator.render import Shown


def render(shown: Shown) -> str:
    # Indenting takes Python's slow encoder, so only a person at a terminal gets it.
    return json.dumps(to_json(shown.report), indent=2 if shown.terminal else None) + "\n"
