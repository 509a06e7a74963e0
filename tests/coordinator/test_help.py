import re

import click
import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner

from coordinator.cli import coordinator


@pytest.mark.parametrize("name", ["run", "generate"])
def test_help_has_examples_that_parse_and_every_option_once_under_a_heading(name):
    command = coordinator.get_command(click.Context(coordinator), name)
    text = CliRunner().invoke(coordinator, [name, "--help"]).output

    listed = re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", text)
    assert sorted(listed) == sorted(["--help", *(option.opts[-1] for option in command.params)])
    assert re.search(r"Start with these:\n  --workload", text)
    examples = re.findall(rf"(?m)^    coordinator {name} (.*)", text)
    assert len(examples) == 2
    for example in examples:
        command.make_context(name, example.split())


def test_the_shell_completes_options_and_their_choices():
    def completions(*words):
        found = ShellComplete(coordinator, {}, "coordinator", "").get_completions(list(words[:-1]), words[-1])
        return [each.value for each in found]

    assert completions("run", "--port") == ["--port", "--port-range"]
    assert completions("generate", "--scheduler", "sl") == ["slurm"]
