"""Whatever quotes a secret, no output shows it."""

import sys

import pytest

from coordinator import cli
from coordinator.render import FORMATS
from tests.coordinator.render.command import command
from tests.probes.test_masking import COMMON_FORMS
from tests.synthetic import build

SECRET = "Zq8vN3xT0pLw"


def assert_hidden(text):
    assert "[hidden]" in text
    assert SECRET not in text


@pytest.mark.parametrize("format_name", FORMATS)
def test_a_failing_prelude(format_name, prelude_run):
    assert_hidden(command("report", prelude_run, "--format", format_name, "--full").text)


@pytest.fixture(scope="module")
def prelude_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    (folder / "prelude").write_text(f"set -x\nexport API_TOKEN={SECRET}\nno-such-tool --password {SECRET}\n")
    options = ["--probes", "environment", "--prelude", folder / "prelude", "--dir", folder / "run"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder))
        assert_hidden(command("run", "--scheduler", "local", *options).text)
    return folder / "run"


@pytest.mark.parametrize("format_name", FORMATS)
def test_the_words_of_the_scheduler_and_of_the_agent(tmp_path, format_name):
    def crash(_, result):
        del result["observations"]["folders"]
        result["failures"] = [{"probe": "folders", "kind": "crashed", "detail": f"password: {SECRET}"}]
        result["log"].append(f"  1.000 https://{SECRET}@host")

    def drain(run):
        drained = run.nodes[1]._replace(state="offline", words=f"down: check --token {SECRET} failed")
        return run._replace(nodes=[run.nodes[0], drained], notes=[f"took --api-key={SECRET}"])

    folder = build(tmp_path / "run", {"n1": "healthy", "n2": "queued"}, edit=crash, edit_run=drain)

    assert_hidden(command("report", folder, "--format", format_name, "--full").text)


@pytest.mark.parametrize("form", COMMON_FORMS)
def test_a_line_that_explain_quotes(tmp_path, form):
    (tmp_path / "log").write_text(f"{form.format(SECRET)} : No space left on device\n")

    for format_name in ("text", "json"):
        assert_hidden(command("explain", tmp_path / "log", "--format", format_name).text)


def test_an_error_that_echoes_its_input(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["coordinator", "run", "--walltime", f"--token {SECRET}"])

    assert cli.main() == 2
    assert_hidden(capsys.readouterr().err)
