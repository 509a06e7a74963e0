import itertools
import json
import os

import pytest

from agent.findings.finding import ERROR, Cause, Finding
from coordinator.diagnosis.reporting import report_of
from coordinator.errors import BadInput
from coordinator.runs.records import BUSY, OFFLINE
from tests.coordinator.render.command import command
from tests.support import QUICK
from tests.synthetic import between_nodes, build, drop

OTHER_PORTS = (4000, 24000, 54000)
TIMED_OUT = [{"began": 0, "seconds": 2, "reached": "nothing", "error": "timeout"}]


@pytest.fixture
def run(tmp_path):
    numbers = itertools.count()

    def built(*kinds, probes=("addresses",), **options):
        named = {f"n{number}": kind for number, kind in enumerate(kinds, 1) if kind}
        return build(tmp_path / str(next(numbers)), named, probes=probes, **options)

    return built


def changes(before, after):
    done = command("diff", before, after, "--format", "json")
    document = json.loads(done.text)
    assert done.exit == int(document["regression"])
    return done.exit, document["changes"]


def kinds_of(found, node="n1"):
    return {change["kind"] for change in found if node in change["nodes"]}


def dropping(*ports):
    def edit(_, result):
        for dial in result["observations"]["addresses"]["dials"]:
            if dial["port"] in ports and not dial["attempts"][0]["error"]:
                dial["attempts"] = TIMED_OUT

    return edit


def test_other_ports_alone_change_nothing(run):
    kinds = ("healthy", "ib_only", "cut_off", "no_python", "queued")

    assert changes(run(*kinds), run(*kinds, ports=OTHER_PORTS)) == (0, [])


def test_each_pair_of_states_is_judged(run):
    expected = {
        ("healthy", "cut_off"): {"broke"},
        ("healthy", "ib_only"): {"broke"},
        ("healthy", "eth_only"): {"broke"},
        ("healthy", "no_python"): {"broke"},
        ("cut_off", "healthy"): {"healed"},
        ("no_python", "healthy"): {"healed"},
        ("no_python", "cut_off"): {"healed", "changed"},
        ("cut_off", "ib_only"): {"healed", "changed"},
        ("ib_only", "cut_off"): {"broke", "changed"},
        ("healthy", "queued"): {"untested"},
        ("cut_off", "queued"): {"untested"},
        ("healthy", None): {"untested"},
        ("queued", "cut_off"): {"changed"},
        (None, "cut_off"): {"changed"},
    }
    before, after = zip(*expected, strict=True)

    _, found = changes(run(*before), run(*after, ports=OTHER_PORTS))

    assert {pair: kinds_of(found, f"n{number}") for number, pair in enumerate(expected, 1)} == expected


def test_untested_is_no_regression(run):
    assert changes(run("healthy", "queued"), run("queued", "cut_off"))[0] == 0


def on_slurm(state=None, **fields):
    """An `edit_run` that gives the last node this state."""

    def edit(run):
        last = run.nodes[-1]._replace(state=state, words="drained: bad DIMM") if state else run.nodes[-1]
        return run._replace(scheduler="slurm", nodes=[*run.nodes[:-1], last], **fields)

    return edit


def refusing(folder):
    jobs = [job["name"] for job in json.loads((folder / "run.json").read_text())["jobs"]]
    words = "sbatch: error: Batch job submission failed: Required partition not available (inactive or drain)"
    began, submitting, *_, finished = (folder / "events.jsonl").read_text().splitlines()
    refused = {"event": "Refused", "time": json.loads(began)["time"], "jobs": jobs, "words": words}
    (folder / "events.jsonl").write_text("\n".join([began, submitting, json.dumps(refused), finished, ""]))
    return folder


def codes(before, after, kind="broke"):
    return {(each["code"], *each["nodes"]) for each in changes(before, after)[1] if each["kind"] == kind}


def test_a_partition_that_now_refuses_every_job_is_a_regression_once(run):
    good, refused = run("healthy", "healthy"), refusing(run("queued", "queued", edit_run=on_slurm()))
    another_sample = refusing(run(None, None, "queued", edit_run=on_slurm(sampled=True)))

    assert codes(good, refused) == codes(refused, good, "healed") == {("sched.rejected", "n1", "n2")}
    assert codes(good, another_sample) == {("sched.rejected", "n3")}
    assert changes(refused, refused) == (0, [])
    assert changes(refused, another_sample)[0] == 0


@pytest.mark.parametrize("min_coverage", [None, 50])
def test_a_node_drained_overnight_is_a_regression_and_a_busy_one_is_not(run, min_coverage):
    good, broken = run("healthy", "healthy"), run("healthy", "cut_off")
    busy, drained = (
        run("healthy", "queued", edit_run=on_slurm(state, min_coverage=min_coverage))
        for state in (BUSY, OFFLINE)
    )

    assert codes(good, drained) == codes(busy, drained) == {("sched.node-offline", "n2")}
    assert codes(drained, good, "healed") == {("sched.node-offline", "n2")}
    quiet = [(good, busy), (drained, drained), (drained, busy), (broken, drained)]
    assert [changes(*pair)[0] for pair in quiet] == [0] * len(quiet)


def test_a_fault_that_fails_the_check_is_a_regression_though_its_node_was_not_reached_before(run):
    was_busy = run("healthy", "queued", edit_run=on_slurm(BUSY, min_coverage=50))
    sampled = run("healthy", "cut_off", edit_run=on_slurm(sampled=True))
    named = run("healthy", "cut_off")

    assert codes(was_busy, named) == codes(run("healthy"), sampled) == {("net.no-working-address", "n2")}
    assert changes(run("healthy"), named)[0] == 0


def test_a_probe_that_now_hangs_is_a_regression(run):
    def hang(_, result):
        del result["observations"]["folders"]
        result["failures"] = [{"probe": "folders", "kind": "hung", "detail": ""}]

    probes = ("addresses", "folders")
    good, hung = run("healthy", probes=probes), run("healthy", probes=probes, edit=hang)

    assert codes(good, hung) == {("probe.failed", "n1")}
    assert changes(hung, hung) == (0, [])


def test_a_symptom_is_compared_wherever_it_is_nested(run, monkeypatch):
    def kinds(*both):
        findings = iter(both)
        monkeypatch.setattr(
            "coordinator.diff.comparing.report_of",
            lambda survey: report_of(survey)._replace(findings=next(findings)),
        )
        return {each["code"]: each["kind"] for each in changes(folder, folder)[1]}

    folder = run("healthy")
    root, symptom = (Finding(Cause(code, "", ""), ERROR, code, nodes=("n1",)) for code in ("root", "symptom"))
    nested = root._replace(children=(symptom,))

    assert kinds([symptom], [nested]) == kinds([nested], [symptom]) == {"root": "changed"}
    assert kinds([root], [nested]) == {"symptom": "broke"}
    assert kinds([], [nested]) == {"root": "broke", "symptom": "broke"}
    assert kinds([nested], []) == {"root": "healed", "symptom": "healed"}


def test_another_workload_alone_changes_nothing(run):
    def judged(workload, *kinds):
        return run(*kinds, edit_run=lambda run: run._replace(workload=workload))

    assert changes(judged("", "healthy", "ib_only"), judged("dask", "healthy", "ib_only")) == (0, [])
    assert changes(judged("mpi", "healthy", "healthy"), judged("mpi", "healthy", "no_python"))[0] == 1


def test_with_no_arguments_the_latest_two_runs_are_compared(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    newest = run("cut_off")
    with pytest.raises(BadInput, match="0 is the only run here"):
        command("diff")
    oldest, middle = run("cut_off"), run("healthy")
    for day, folder in enumerate([oldest, middle, newest]):
        os.utime(folder / "run.json", (86400 * day, 86400 * day))

    assert command("diff") == command("diff", middle, newest)
    assert (command("diff").exit, command("diff", oldest).exit) == (1, 0)


def test_a_port_filter_is_a_regression_only_on_a_port_that_passed(run):
    before = run("healthy", ports=(4000, 24000, 54000), edit=dropping(4000))
    elsewhere = run("healthy", ports=(4001, 24001, 54001), edit=dropping(4001, 24001, 54001))
    narrower = run("healthy", ports=(4000, 24000, 54000), edit=dropping(4000, 24000))

    assert kinds_of(changes(before, elsewhere)[1]) == {"changed"}
    status, found = changes(before, narrower)
    assert (status, {change["port"] for change in found}) == (1, {24000})


def test_a_probe_that_only_one_run_had_is_not_compared(run):
    def skew(_, result):
        result["observations"]["hello"]["clock_offset"] = 9000.0

    probes = ("addresses", "hello")
    skewed = run("healthy", probes=probes, edit=skew)

    assert changes(run("healthy", probes=probes), skewed)[0] == 1
    assert changes(run("healthy"), skewed) == changes(skewed, run("healthy")) == (0, [])


def with_settings(**settings):
    return lambda run: run._replace(plan=run.plan._replace(settings=settings))


def both_ways(faulty, other, code):
    """What became of the finding, and of its absence."""
    return [
        {change["kind"] for change in changes(*pair)[1] if change["code"] == code}
        for pair in ((faulty, other), (other, faulty))
    ]


def test_a_block_between_nodes_heals_only_where_they_met_again(run):
    block = between_nodes(lambda caller, called, link: drop(link))

    def meeting(size, asked=True, **options):
        settings = with_settings(peers={"asked": asked})
        return run(*["healthy"] * size, probes=("addresses", "peers"), edit_run=settings, **options)

    blocked, code = meeting(2, edit=block), "net.peer-blocked"

    assert both_ways(blocked, meeting(2), code) == [{"healed"}, {"broke"}]
    assert both_ways(blocked, meeting(1), code) == [{"untested"}, {"changed"}]
    assert both_ways(blocked, meeting(2, asked=False, edit=block), code) == [{"changed"}, {"changed"}]


def test_a_shorter_idle_hold_heals_nothing(run):
    def holding(seconds, error=""):
        def edit(_, result):
            result["observations"]["idle"] = {"host": "10.1.0.1", "error": error, "after": seconds}

        settings = with_settings(idle={"seconds": seconds})
        return run("healthy", probes=("addresses", "idle"), edit=edit, edit_run=settings)

    dropped = holding(600, "timeout")

    assert both_ways(dropped, holding(600), "net.idle-dropped") == [{"healed"}, {"broke"}]
    assert both_ways(dropped, holding(5), "net.idle-dropped") == [{"untested"}, {"changed"}]


def test_another_port_range_heals_nothing(run):
    def binding(low, taken=False):
        def edit(_, result):
            failed, free = ({"EADDRINUSE": 1}, []) if taken else ({}, [low])
            result["observations"]["ports"] = {
                "tried": 1,
                "failed": failed,
                "some_failed": [],
                "some_free": free,
            }

        settings = with_settings(ports={"low": low, "high": low})
        return run("healthy", probes=("addresses", "ports"), edit=edit, edit_run=settings)

    taken = binding(5000, taken=True)

    assert both_ways(taken, binding(5000), "port.cannot-bind") == [{"healed"}, {"broke"}]
    assert both_ways(taken, binding(6000), "port.cannot-bind") == [{"untested"}, {"changed"}]


def test_a_smaller_transfer_heals_nothing(run):
    def sending(size, problem=""):
        small = {"size": 1, "checksum": 1}

        def edit(_, result):
            result["observations"]["transfer"] = {"received": small, "written": [], "problem": problem}

        settings = with_settings(transfer={"sent": small, "sizes": [1, size]})
        return run("healthy", probes=("addresses", "transfer"), edit=edit, edit_run=settings)

    limited = sending(2**33, "File too large")

    assert both_ways(limited, sending(2**33), "transfer.limit") == [{"healed"}, {"broke"}]
    assert both_ways(limited, sending(2**20), "transfer.limit") == [{"untested"}, {"changed"}]


def test_what_only_one_run_named_neither_heals_nor_breaks(run):
    def naming(name, port, fails):
        def edit(_, result):
            attempts = TIMED_OUT if fails else [{"began": 0, "seconds": 0, "reached": "port"}]
            result["observations"]["targets"] = {
                "dials": [{"host": "10.2.0.1", "port": port, "attempts": attempts}]
            }
            result["observations"]["environment"] = {
                "spoiled": {},
                "shown": {},
                "states": {name.upper(): "missing"} if fails else {},
                "versions": {"python": "3.9.1", "errors": {name: "no such module"} if fails else {}},
            }

        settings = with_settings(
            targets={"targets": [{"host": "10.2.0.1", "port": port}]},
            environment={"wanted": [{"name": name.upper(), "named": True}], "imports": [name]},
        )
        return run("healthy", probes=("addresses", "targets", "environment"), edit=edit, edit_run=settings)

    failing, fixed, another = naming("a", 7000, True), naming("a", 7000, False), naming("b", 7001, False)

    def kinds(before, after):
        return {change["subject"]: change["kind"] for change in changes(before, after)[1]}

    subjects = ("10.2.0.1:7000", "A", "a")
    assert kinds(failing, fixed) == dict.fromkeys(subjects, "healed")
    assert kinds(fixed, failing) == dict.fromkeys(subjects, "broke")
    assert kinds(failing, another) == dict.fromkeys(subjects, "untested")
    assert kinds(another, failing) == dict.fromkeys(subjects, "changed")


def test_the_text_leads_with_the_answer(run):
    done = command("diff", run("healthy", "healthy", "cut_off"), run("cut_off", "cut_off", "healthy"))

    assert done.text.startswith("REGRESSION: 2 nodes broke, 1 node healed\n")
    assert "  n[1-2]: 10.1.0.1 was ok, now net.dropped\n" in done.text
    assert max(map(len, done.text.splitlines())) <= 80


def test_a_folder_that_is_no_run_is_named(run, tmp_path):
    with pytest.raises(BadInput, match="absent is not a run folder"):
        command("diff", run("healthy"), tmp_path / "absent")


def test_two_real_runs_differ_only_by_the_new_firewall(lab):
    login = lab.host("login", eth0="10.1.0.1/24")
    n1, n2 = (lab.host(f"n{number}", eth0=f"10.1.0.1{number}/24") for number in (1, 2))
    before = lab.probe(login, [n1, n2])
    login.block(source=n2, how="reset")
    after = lab.probe(login, [n1, n2])

    done = login.coordinator("diff", before.dir, after.dir, "--format", "json")

    found = json.loads(done.stdout)["changes"]
    assert (done.returncode, kinds_of(found, "n1"), kinds_of(found, "n2")) == (1, set(), {"broke"})


def test_real_slurm_drains_a_node_and_then_its_partition(slurm):
    def night():
        slurm.login.report("run", "--nodes", "n[1-2]", "--min-coverage", "50", *QUICK)
        return slurm.login.coordinator("diff")

    assert "the only run here" in night().stderr
    slurm.login.root("scontrol", "update", "nodename=n2", "state=drain", "reason=bad NIC")
    drained = night()
    for partition in slurm.login.run("sinfo", "-ho", "%R").stdout.split():
        slurm.login.root("scontrol", "update", f"partitionname={partition}", "state=drain")
    refused = night()

    assert (drained.returncode, "sched.node-offline" in drained.stdout) == (1, True), drained.stdout
    assert (refused.returncode, "sched.rejected" in refused.stdout) == (1, True), refused.stdout
