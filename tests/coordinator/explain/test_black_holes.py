"""Outcomes by host: a broken node is named, and an unlucky one is not."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.explain.black_holes import CHANCE, Tally, beyond_chance
from tests.coordinator.explain.texts import explain_texts

JOBS = [("n2", 1)] * 12 + [("n1", 0), ("n3", 0)] * 4


def sacct(jobs):
    rows = (
        f"{f'7_{n}':<12} {'my job':>10} {'FAILED' if status else 'COMPLETED':>10} {status:>6}:0 {host:>15} \n"
        for n, (host, status) in enumerate(jobs)
    )
    return (
        "JobID           JobName      State ExitCode        NodeList \n"
        "------------ ---------- ---------- -------- --------------- \n" + "".join(rows)
    )


def parsable(jobs):
    rows = (f"{h}|7_{n}|{'NODE_FAIL' if status else 'COMPLETED'}\n" for n, (h, status) in enumerate(jobs))
    return "NodeList|JobID|State\n" + "".join(rows)


def accounting_log(jobs):
    return "".join(
        f"12/29/2026 04:00:00;E;7[{n}].head;user=ann exec_host={host}/0*2 end=9 Exit_status={status}\n"
        for n, (host, status) in enumerate(jobs)
    )


def torque(jobs):
    return "".join(
        f"Job Id: 7[{n}].head\n    exec_host = {host}/0+{host}/1\n    exit_status = {status}\n"
        "    start_count = 1\n\n"
        for n, (host, status) in enumerate(jobs)
    )


def holes(text):
    return [f for f in explain_texts({"jobs": text}).findings if f.cause.code == "node.black-hole"]


@pytest.mark.parametrize(
    ("listing", "line"),
    [
        (sacct, "#SBATCH --exclude=n2"),
        (parsable, "#SBATCH --exclude=n2"),
        (accounting_log, "#PBS -l select=1:host=n1"),
        (torque, "#PBS -l nodes=n1"),
    ],
)
def test_each_listing_names_the_node_and_stays_quiet_on_scattered_failures(listing, line):
    (hole,) = holes(listing(JOBS))
    scattered = [(f"n{number % 3}", status) for number, (_, status) in enumerate(JOBS)]

    assert (hole.nodes, hole.certainty, hole.advice.splitlines()[-1]) == (("n2",), "likely", line)
    assert "12 of 12 jobs failed on n2, and 0 of 8" in hole.summary
    assert holes(listing(scattered)) == []


def test_a_job_that_succeeds_elsewhere_confirms_it():
    assert holes(parsable(JOBS) + "n1|7_0|COMPLETED\n")[0].certainty == "confirmed"


@pytest.mark.parametrize(
    "text",
    [
        parsable(JOBS[12:]) + "n2|7_99|FAILED\n" * 30,  # one job, tried again and again
        parsable(JOBS[:12]) + parsable(JOBS[12:]).replace("|7_", "|8_"),  # two programs
        parsable(JOBS).replace("NODE_FAIL", "CANCELLED by 1000"),
        parsable(JOBS).replace("n2|", "n[2,4]|"),
    ],
)
def test_what_is_no_evidence_against_a_node(text):
    assert holes(text) == []


def test_jobs_that_were_submitted_one_by_one_make_it_only_possible():
    assert holes(parsable(JOBS).replace("|7_", "|7"))[0].certainty == "possible"


@pytest.mark.parametrize(
    ("hosts", "jobs", "rate"), [(2, 20, 0.5), (3, 20, 0.6), (10, 60, 0.3), (50, 200, 0.2)]
)
def test_failures_that_fall_at_random_seldom_name_a_node(hosts, jobs, rate):
    draw = random.Random(jobs)

    def names_one():
        placed = draw.choices(range(hosts), weights=range(1, hosts + 1), k=jobs)
        failed = Counter(host for host in placed if draw.random() < rate)
        return bool(beyond_chance({f"n{h}": Tally(failed[h], n) for h, n in Counter(placed).items()}))

    assert sum(names_one() for _ in range(500)) <= 500 * CHANCE


@given(st.lists(st.integers(12, 500), min_size=1, max_size=4), st.integers(3, 60), st.booleans())
def test_broken_nodes_are_named_and_an_unlucky_one_beside_them_is_not(broken, healthy, unlucky):
    tallies = {f"bad{number}": Tally(jobs, jobs) for number, jobs in enumerate(broken)}
    expected = list(tallies)
    tallies |= {f"n{number}": Tally(number % 2, 10) for number in range(healthy)}
    tallies |= {"unlucky": Tally(1, 1)} if unlucky else {}

    assert beyond_chance(tallies) == expected
