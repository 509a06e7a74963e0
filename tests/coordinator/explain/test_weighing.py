"""How sure a finding is, and whether it makes the job a failed one."""

import pytest

from tests.coordinator.explain.texts import explain_text, explain_texts

TIMED_OUT = "ssh: connect to host n2 port 22: Connection timed out\n"


def verdict(text):
    return explain_texts({"log": text}).verdict


def test_a_symptom_is_only_possible_and_lists_its_usual_reasons():
    (finding,) = explain_text(TIMED_OUT, "log")
    assert (finding.cause.code, finding.certainty) == ("net.dropped", "possible")
    assert "dns.mismatch" in {child.cause.code for child in finding.children}


def test_a_plain_symptom_still_ranks_above_a_vague_message():
    vague = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-03-03T09:14:02 ***\n"
    assert explain_text(vague + TIMED_OUT, "log")[0].cause.code == "net.dropped"


@pytest.mark.parametrize(
    ("error", "sequel"),
    [
        ("cache: could not read the index\n", "step 1 done\nstep 2 done\n"),
        ("ERROR: plot 3 has no data\n", "wrote table.csv\n"),
    ],
)
def test_an_unknown_error_that_the_program_outlives_is_no_failure(error, sequel):
    assert verdict(error) == "failed"
    assert verdict(error + sequel) != "failed"
    assert verdict(f"{error}{sequel}Aborting\n") == "failed"


def test_an_exception_that_python_ignores_is_no_failure():
    error = 'Traceback (most recent call last):\n  File "a.py", line 3, in __del__\nTypeError: no handle\n'
    assert verdict(error) == "failed"
    assert verdict(f"Exception ignored in: <function Pool.__del__ at 0x7f>\n{error}") != "failed"


def test_a_warning_that_accounts_for_the_error_becomes_its_cause():
    warning = "distributed/client.py:1: VersionMismatchWarning: Mismatched versions found\n\n\n\n"
    assert verdict(warning) != "failed"
    (finding,) = explain_text(f"{warning}TypeError: tuple indices must be integers\n", "log")
    assert (finding.cause.code, finding.severity) == ("env.version-mismatch", "error")
    assert explain_text(f"{warning}cp: No space left on device\n", "log")[0].cause.code == "fs.full"


RULE = "-" * 70 + "\n"


@pytest.mark.parametrize(
    ("fatal", "harmless"),
    [
        ("Failed to import fastmath", "Failed to import fastmath, using the slow code instead"),
        ("Error: no agent answers.", "Error: no agent answers. Metrics will not be exported."),
        ("Failed with status 12", "Failed reads: 12"),
        (
            f"{RULE}A process could not be bound.\n\n  Error message: failed to bind\n{RULE}",
            f"{RULE}WARNING: a process was not bound.\n\n  Error message: failed to bind\n{RULE}",
        ),
        ("Error: task 3 failed", "Error: task 3 failed\nCompleted at: 03-Mar-2026 09:14:02\nFailed   : 1"),
    ],
    ids=["fallback", "does without", "tally", "boxed warning", "Nextflow's summary"],
)
def test_an_error_that_the_program_itself_makes_light_of(fatal, harmless):
    assert verdict(fatal) == "failed"
    assert verdict(harmless) != "failed"


def test_progress_after_a_known_error_makes_it_a_warning_unless_the_job_gave_up():
    error, progress = "sh: 1: nvidia-smi: not found\n", "Epoch 1/9\nEpoch 2/9\n"
    assert "went on" in explain_text(error + progress, "log")[0].summary
    assert verdict(error + progress) != "failed"
    assert verdict(progress + error) == "failed"
    buffered = f"Traceback (most recent call last):\nModuleNotFoundError: No module named 'h5'\n{progress}"
    assert verdict(buffered) == "failed"


def test_any_errnos_words_make_an_error():
    assert explain_text("/bin/ls: Argument list too long", "log")[0].cause.code == "node.limit"
    assert (
        verdict("open_db: Too many levels of symbolic links") == verdict("stat: Not a directory") == "failed"
    )
