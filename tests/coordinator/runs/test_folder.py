"""A run folder after things have gone wrong, and who may own it."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.errors import BadInput
from coordinator.runs.contents import read_contents
from coordinator.runs.folder import RunFolder, read_lines
from coordinator.runs.journal import Journal
from coordinator.runs.owner import Ownership, TakenOver, owners
from coordinator.runs.result_files import checked_result
from probes.codec import CodecError
from tests.contract.support import RUNS
from tests.support import QUICK, local_run


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    place = tmp_path_factory.mktemp("finished")
    assert local_run(*QUICK, "--dir", "r", cwd=place).verdict == "ok"
    return place / "r"


@pytest.fixture
def folder(finished, tmp_path):
    return RunFolder(shutil.copytree(finished, tmp_path / "r"))


def report(folder):
    return report_of(Survey(read_contents(folder)))


def only_node(folder):
    (node,) = report(folder).nodes.values()
    return node


def damage(folder):
    return "".join(each.summary for each in report(folder).findings if each.cause.code == "run.damaged")


def first_result(folder):
    return json.loads(next(read_lines(folder.results)))


def append(folder, delivery):
    with folder.results.open("a") as journal:
        print(json.dumps(delivery), file=journal)


def test_a_torn_line_loses_nothing_that_the_output_still_holds(folder):
    folder.results.write_bytes(folder.results.read_bytes()[:200])
    folder.events.write_bytes(folder.events.read_bytes() + b'{"event": "JobSe')

    assert (report(folder).verdict, only_node(folder).via) == ("ok", ("output",))
    assert damage(folder) == "the run folder is damaged: events.jsonl, results.jsonl"


@pytest.mark.parametrize("file", ["results.jsonl", "events.jsonl", "owners/1/owner.json"])
@pytest.mark.parametrize("harm", ["emptied", "deleted", "halved", "first line only", "overwritten"])
def test_a_damaged_file_is_named_and_changes_no_verdict(folder, file, harm):
    path = folder.path / file
    whole, before = path.read_bytes(), only_node(folder)
    assert not damage(folder)
    left = {
        "halved": whole[: len(whole) // 2],
        "first line only": whole[: whole.find(b"\n", 0, -1) + 1],
        "overwritten": b"\0" * len(whole),
    }

    path.unlink() if harm == "deleted" else path.write_bytes(left.get(harm, b""))

    assert damage(folder) == f"the run folder is damaged: {file}"
    assert (report(folder).verdict, only_node(folder).addresses) == ("ok", before.addresses)


@pytest.mark.parametrize("file", ["results.jsonl", "owners/1/owner.json"])
def test_a_failed_node_stays_failed_in_a_damaged_folder_of_the_first_release(tmp_path, file):
    folder = RunFolder(shutil.copytree(RUNS / "slurm", tmp_path / "r"))
    before = {name: node.state for name, node in report(folder).nodes.items()}

    (folder.path / file).write_text("")

    assert {name: node.state for name, node in report(folder).nodes.items()} == before
    assert (report(folder).verdict, before["n2"], file in damage(folder)) == ("failed", "failed", True)


async def test_what_follows_a_torn_line_is_whole(tmp_path):
    (tmp_path / "journal").write_text('{"a": 1}\n{"b"')
    journal = Journal(tmp_path / "journal")

    await journal.append(b'{"c":3}\n')

    assert list(read_lines(tmp_path / "journal")) == [b'{"a": 1}\n', b'{"b"\n', b'{"c":3}\n']


def test_cut_output_costs_nothing_if_the_result_came_another_way_and_is_named_if_not(folder):
    (output,) = folder.output.glob("*.out")
    output.write_text(output.read_text()[:300])
    assert report(folder).verdict == "ok"

    folder.results.unlink()

    assert report(folder).verdict == "incomplete"
    assert "cut short" in report(folder).findings[0].children[0].summary


@pytest.mark.parametrize(("error", "state"), [("EACCES", "failed"), ("", "ok")])
def test_of_a_requeued_jobs_two_results_the_later_counts(folder, error, state):
    again = first_result(folder)
    again["time"] += 100
    again["id"] = again["result"]["id"] = "second"
    again["result"]["started"] -= 10 * 365 * 86400  # by a clock that is years off
    for dial in again["result"]["observations"]["addresses"]["dials"]:
        dial["own"] = False
        dial["attempts"][0] |= {"error": error, "reached": "nothing" if error else "collector"}
    append(folder, again)

    assert only_node(folder).state == state


def test_a_result_is_never_replaced(folder):
    forged = first_result(folder)
    forged["result"]["observations"] = {}
    append(folder, forged)

    assert only_node(folder).state == "ok"


def test_an_unreadable_observation_is_untested_and_not_ok(folder):
    odd = first_result(folder)
    odd["time"] += 100
    odd["id"] = "odd"
    odd["result"]["observations"]["addresses"] = {"dials": "many"}
    append(folder, odd)

    assert (report(folder).verdict, report(folder).findings[0].cause.code) == ("incomplete", "probe.failed")


def test_a_later_format_is_refused_and_unknown_keys_and_events_are_not(folder):
    manifest = json.loads(folder.manifest.read_text())
    folder.manifest.write_text(json.dumps(manifest | {"novelty": 1}))
    folder.events.write_text(folder.events.read_text() + '{"event": "Novelty"}\n')
    assert report(folder).verdict == "ok"

    folder.manifest.write_text(json.dumps(manifest | {"format": 2}))

    with pytest.raises(BadInput, match="format 2; upgrade"):
        report(folder)


def test_one_owner_at_a_time(folder):
    first = Ownership(folder)
    with pytest.raises(BadInput, match="another coordinator owns"):
        Ownership(folder)

    first.release()
    Ownership(folder)

    with pytest.raises(TakenOver):
        first.beat()


def test_of_many_that_race_for_a_dead_owners_run_one_wins(folder):
    script = """import sys
from pathlib import Path
from coordinator.runs.owner import BadInput, Ownership, RunFolder
print(flush=True); input()
try: Ownership(RunFolder(Path(sys.argv[1]))); print("won", flush=True)
except BadInput: print("lost", flush=True)
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    racers = [subprocess.Popen([sys.executable, "-c", script, folder.path], **pipes) for _ in range(4)]
    for racer in racers:
        racer.stdout.readline()

    for racer in racers:
        racer.stdin.write("\n")

    outcomes = sorted(racer.stdout.readline() for racer in racers)
    for racer in racers:
        racer.communicate("\n")
    assert outcomes == ["lost\n"] * 3 + ["won\n"]


@pytest.mark.parametrize("odd", [float("nan"), float("inf"), "\udc80"])
def test_a_result_that_could_not_be_read_back_is_not_accepted(folder, odd):
    result = first_result(folder)["result"]
    assert checked_result(json.dumps(result).encode(), result["run"]).id == result["id"]
    result["observations"]["addresses"]["extra"] = odd

    with pytest.raises(CodecError):
        checked_result(json.dumps(result).encode(), result["run"])


def test_heartbeats_from_several_threads_are_not_taken_for_a_failing_disk(folder):
    ownership = Ownership(folder)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: ownership.beat(), range(200)))

    assert folder.storage.failures() == []
    assert owners(folder)[-1].is_alive()
