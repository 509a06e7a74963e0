"""The manual stays in step with the code."""

import re
import shlex
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import click
import pytest

from coordinator.cli import COMMANDS, coordinator
from probes.catalog import PROBES
from scripts.findings_page import page

ROOT = Path(__file__).parents[1]
AGENT = Path(sys.executable).with_name("probe-agent")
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


def commands_shown(program):
    """In blocks and between backticks, up to a comment, a pipe or a redirection."""
    found = re.findall(rf"(?:^ *|`|\$ ){program} ([a-z-].*?)(?=`|$| +#| \|| \d?>| < )", MANUAL, flags=re.M)
    return sorted(set(found))


def test_every_coordinator_command_that_is_shown_is_valid():
    shown = commands_shown("coordinator")

    assert len(shown) > 30
    for name, *words in map(shlex.split, shown):
        command = coordinator.get_command(click.Context(coordinator), name)
        assert command, name
        if len(words) > 1 or not words or not words[0].startswith("-"):  # not just an option's name
            given, *_ = command.make_parser(click.Context(command)).parse_args(words)
            for each in command.params:
                if isinstance(each.type, click.Choice) and isinstance(value := given.get(each.name), str):
                    assert value in each.type.choices or value.isupper() or "|" in value, (name, words)


@pytest.mark.parametrize("program", ["probe-agent", "(?:exec )?python3 -I agent.pyz"])
def test_every_agent_command_that_is_shown_is_valid(program):
    shown = [shlex.split(line) for line in commands_shown(program)]

    assert shown
    for name, *words in shown:
        usage = subprocess.run([AGENT, name, "--help"], capture_output=True, text=True)
        options = [word for word in takewhile("--".__ne__, words) if word.startswith("--")]
        assert usage.returncode == 0, name
        assert [option for option in options if option not in usage.stdout] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for path in PAGES:
        for target, section in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", path.read_text()):
            page = path.parent / (target or path.name)
            assert page.exists(), f"{path.name} links to {target}"
            assert not section or section in anchors(page), f"{path.name} links to {target}#{section}"
    assert [path.name for path in PAGES[1:] if f"docs/{path.name}" not in PAGES[0].read_text()] == []
