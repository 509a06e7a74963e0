"""The parsers of schedulers' replies."""

import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.schedulers.codes import codes_of
from coordinator.schedulers.commands import SchedulerDown
from coordinator.schedulers.condor import slots
from coordinator.schedulers.condor.userlog import UserLog
from coordinator.schedulers.pbs import replies as pbs
from coordinator.schedulers.slurm import replies as slurm

FIXTURES = Path(__file__).with_name("fixtures")


def recorded(name):
    return (FIXTURES / name).read_text()


@pytest.mark.parametrize("flavour", ["openpbs", "torque"])
def test_pbs_nodes_keep_the_admins_comment(flavour):
    nodes = pbs.nodes_of(recorded(f"{flavour}-pbsnodes.txt"), "", {}, default_queue=True)

    assert [(node.name, node.state) for node in nodes] == [
        ("pbn1", "free"),
        ("pbn2", "offline"),
        ("pbn3", "offline"),
    ]
    assert nodes[1].words == 'offline; bad NIC, "ticket 42"'


def vnode(name, host, cpus, extra=""):
    return (
        f"{name}\n     state = free\n     resources_available.host = {host}\n     "
        f"resources_available.ncpus = {cpus}\n{extra}"
    )


def test_pbs_vnodes_of_one_host_are_one_node_and_queues_offer_only_their_own():
    listing = (
        vnode("a", "a", 0)
        + vnode("a[0]", "a", 8, "     resources_available.Qlist = debug,work\n")
        + vnode("b", "b", 8, "     resources_available.Qlist = work\n")
        + vnode("c", "c", 8, "     queue = private\n     resources_available.Qlist = debug\n")
    )

    nodes = pbs.nodes_of(listing, "debug", {"default_chunk.qlist": "debug"}, default_queue=True)

    assert [(node.name, node.offered, node.queue) for node in nodes] == [
        ("a", True, ""),
        ("b", False, ""),
        ("c", False, "private"),
    ]


def test_pbs_jobs_and_their_traces():
    states = pbs.job_states(recorded("openpbs-qstat-running.txt") + recorded("openpbs-qstat-finished.txt"))
    errors = "qstat: Unknown Job Id 9999.pbhead\nqstat: 60.pbhead Job has finished, use -x or -H\n"

    assert {key: state[:2] for key, state in states.items()} == {
        "82": ("running", "pbn1"),
        "61": ("ended", "pbn1"),
    }
    assert pbs.gone(errors) == {"9999", "60"}
    assert pbs.traced(recorded("openpbs-tracejob-failed-copy.txt"))["stageout_status"] == "0"


@pytest.mark.parametrize(
    ("state", "usage", "expected"),
    [
        ("idle", "0/2/0/2", "free"),
        ("idle~", "0/2/0/2", "free"),
        ("mixed", "1/1/0/2", "free"),
        ("allocated", "2/0/0/2", "busy"),
        ("reserved", "0/2/0/2", "busy"),
        ("idle*", "0/2/0/2", "offline"),
        ("draining", "1/0/1/2", "offline"),
    ],
)
def test_slurm_node_states(state, usage, expected):
    (node,) = slurm.nodes_of(f"n1|short*|{state}|{usage}|2|(null)|(null)|a|b\n", "")

    assert (node.state, node.words) == (expected, f"{state}: a|b")


def test_the_user_log_is_read_as_it_grows_and_never_by_halves(tmp_path):
    whole = recorded("condor-memory-hold.log")
    log = UserLog(tmp_path / "log")
    (tmp_path / "log").write_text(whole[:-10])
    log.catch_up()
    assert log.states["32.0"].phase != "held"

    (tmp_path / "log").write_text(whole)

    assert log.catch_up() == {"32.0"}
    phase, host, facts = log.states["32.0"]
    assert (phase, host, facts["hold_code"], facts["starts"]) == ("held", "n2.hc.test", "21", "1")


def test_shadow_exceptions_are_counted():
    log = UserLog(FIXTURES / "condor-shadow-exceptions.log")
    log.catch_up()

    assert log.states["36.0"].facts["shadow_exceptions"] == "3"


@pytest.mark.parametrize(
    ("words", "kind", "option"),
    [
        ("Connection refused; qsub: cannot connect to server pbhead (errno=15010)", "down", ""),
        ("sbatch: error: Batch job submission failed: Socket timed out on send/recv operation", "down", ""),
        ("qsub: would exceed queue generic's per-user limit", "limit", "--one-job"),
        ("qsub: submit error (Maximum number of jobs already in queue for user)", "limit", "--queue"),
        (
            "sbatch: error: QOSMaxSubmitJobPerUserLimit; Job violates accounting/QOS policy "
            "(job submit limit, user's size and/or time limits)",
            "limit",
            "",
        ),
        ("qsub: Unknown queue", "", "--queue"),
        ("qsub: Queue is not enabled", "", "--queue"),
        ("qsub: Job violates queue and/or server resource limits", "", "--walltime"),
        ("qsub: Unknown resource: bogus", "", "--directive"),
        ("sbatch: error: Invalid account or account/partition combination specified", "", "--account"),
        ("qsub: Account_Name is required to be set.", "", "--account"),
        ("sbatch: error: Node count specification invalid", "", "--one-job"),
        ("sbatch: error: Munge encode failed", "", ""),
        ("qsub: cannot send environment with the job", "route", ""),
        ("qsub: jobs may not request a host", "placement", "--like"),
    ],
)
def test_what_a_refusal_means(words, kind, option):
    row = codes_of("pbs" if "qsub" in words else "slurm").refusal(words)

    assert row.retry == kind
    assert option in row.options


PIECES = [
    "Job Id: 1.a",
    "\n",
    "\n\t",
    "    ",
    "     ",
    " = ",
    "state",
    "job_state",
    "|",
    "n1",
    "queue",
    "np",
    "²",
]
PIECES += ["resources_available.ncpus", "000 (1.0.0) ", "012 (1.0.0) ", "\n...\n", "Exit_status=", "-", "9"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join))
def test_no_reply_breaks_a_parser(tmp_path_factory, text):
    log = tmp_path_factory.getbasetemp() / "fuzzed.log"
    log.write_text(text)

    nodes = [*pbs.nodes_of(text, "q", {}, True), *slurm.nodes_of(text, "")]
    states = [*pbs.job_states(text).values(), *(job.state for job in slurm.jobs_of(text).values())]
    facts = [pbs.traced(text), slurm.shown_job(text), *slurm.accounted(text).values()]

    assert all(node.state in ("free", "busy", "offline") for node in nodes)
    assert all(state.phase in ("queued", "held", "running", "exiting", "ended") for state in states)
    assert all(isinstance(value, str) for found in facts for value in found.values())
    assert all("." in identifier for identifier in UserLog(log).catch_up())


@given(st.lists(st.dictionaries(st.sampled_from(slots.ATTRIBUTES), st.none() | st.integers() | st.text())))
def test_no_slot_ad_breaks_the_parser(ads):
    with contextlib.suppress(SchedulerDown):
        nodes = slots.nodes_of(slots.read_ads(json.dumps(ads)), "GLIDEIN_Site")
        assert len(nodes) <= len(ads)
