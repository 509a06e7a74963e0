"""The report as the JSON of the contract."""

import json

from agent.findings.report import to_json
from coordinator.render import View


def render(view: View) -> str:
    # Indenting takes Python's slow encoder, so only a person at a terminal gets it.
    return json.dumps(to_json(view.report), indent=2 if view.terminal else None) + "\n"
