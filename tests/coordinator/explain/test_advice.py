"""A fix is fitted to the tool and the address at hand."""

import pytest

from tests.coordinator.explain.texts import explain_text

KILLED = "slurmstepd: error: Detected 1 oom-kill event(s)\n"


def advice(text):
    return explain_text(text, "log")[0].advice


@pytest.mark.parametrize(
    ("line", "setting"),
    [
        ("Error in rule align:", "`mem_mb`"),
        ("ERROR ~ Error executing process > 'ALIGN'", "the process's `memory`"),
        ("distributed.nanny - INFO - Start Nanny", "the cluster's `memory`"),
    ],
)
def test_the_fix_names_the_tools_own_setting(line, setting):
    assert setting in advice(f"{line}\n{KILLED}")
    assert setting not in advice(KILLED)


def test_of_two_tools_the_one_that_printed_the_error_is_meant():
    text = advice("Error in rule train:\n[c10d] The server socket has failed to bind: Address already in use")
    assert "MASTER_PORT" in text


def test_only_a_public_site_is_called_outside():
    error = "curl: (7) Failed to connect to {}: Connection timed out"
    assert "https_proxy" in advice(error.format("data.example.org port 443"))
    assert "https_proxy" not in advice(error.format("login.example.org port 8786"))
    assert "https_proxy" in advice("URLError: <urlopen error [Errno -2] Name or service not known>")


@pytest.mark.parametrize(
    ("variable", "words"),
    [("LOCAL_RANK", "`torchrun`"), ("SLURM_ARRAY_TASK_ID", "such as an array"), ("HOME", "Export it")],
)
def test_a_missing_variable_is_left_to_whoever_sets_it(variable, words):
    assert words in advice(f"KeyError: '{variable}'")


def test_an_unknown_error_asks_only_for_what_ran_out():
    text = advice("Error in rule a:\nrunner: error: stopped at the wall clock limit")
    assert "`runtime`" in text
    assert "mem" not in text
