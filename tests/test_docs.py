"""The manual stays in step with the code."""

import re
from pathlib import Path

import click

from coordinator.cli import COMMANDS, coordinator
from probes.catalog import PROBES
from scripts.findings_page import page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(path.read_text() for path in PAGES)


def test_every_finding_code_is_listed_with_its_fix():
    hint = "python -m scripts.findings_page > docs/findings.md"
    assert (ROOT / "docs/findings.md").read_text() == page(), hint


def test_every_command_option_and_probe_is_documented():
    commands = [coordinator.get_command(click.Context(coordinator), name) for name in COMMANDS]
    shown = [each for command in commands for each in command.params if not getattr(each, "hidden", False)]
    options = {name for option in shown for name in option.opts}
    words = {*(f"coordinator {name}" for name in COMMANDS), *(f"`{name}`" for name in PROBES)}

    missing = [word for word in words | {o for o in options if o.startswith("--")} if word not in MANUAL]

    assert missing == []


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for path in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", path.read_text()):
            assert (path.parent / target).exists(), f"{path.name} links to {target}"
    assert [path.name for path in PAGES[1:] if f"docs/{path.name}" not in PAGES[0].read_text()] == []
