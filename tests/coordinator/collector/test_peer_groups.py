"""Who meets whom, and who waits, on a virtual clock."""

from collections import Counter
from types import SimpleNamespace

import pytest
import trio

from coordinator.collector.peer_groups import PeerGroups
from coordinator.runs import events
from coordinator.runs.history import History
from coordinator.runs.records import Job, Node
from probes.network.protocol import Door, Guest

WAIT = 5.0


class Cluster:
    def __init__(self, jobs, nodes=()):
        run = SimpleNamespace(jobs=jobs, nodes=nodes, created=0)
        self.history = History(run)
        self._peer_groups = PeerGroups(
            SimpleNamespace(run=run, history=self.history, results_by_job=Counter()), WAIT
        )

    async def meet(self, *arrivals):
        """Each arrival is (job, second[, login address[, site]]). Returns their groups."""
        groups = {}

        async def arrive(number, job, second, login="10.1.0.1", site=""):
            await trio.sleep(second)
            door = Door(f"10.3.{number // 250}.{number % 250}", 40000)
            groups[number] = await self._peer_groups.join(Guest(job, door, site), door.address, login)

        async with trio.open_nursery() as nursery:
            for number, arrival in enumerate(arrivals):
                nursery.start_soon(arrive, number, *arrival)
        return [groups[number] for number in sorted(groups)]


def cluster(size):
    return Cluster([Job(f"j{number}") for number in range(size)])


def sizes(groups):
    return [len(group.doors) for group in groups]


@pytest.mark.parametrize("size", [2, 4, 5, 6, 9, 401])
async def test_everyone_gets_a_few_peers_and_nobody_waits(autojump_clock, size):
    groups = await cluster(size).meet(*((f"j{number}", 0) for number in range(size)))
    assert set(sizes(groups)) <= {1, 2, 3, 4}
    assert {group.waited for group in groups} == {0}


async def test_a_lone_agent_does_not_wait(autojump_clock):
    assert await cluster(1).meet(("j0", 0)) == [([], 0)]


async def test_the_wait_is_bounded_and_the_last_does_not_wait(autojump_clock):
    assert await cluster(2).meet(("j0", 0), ("j1", 60)) == [([], WAIT), ([], 0)]


async def test_those_who_came_meet_though_another_never_does(autojump_clock):
    groups = await cluster(3).meet(("j0", 0), ("j1", 2))
    assert (sizes(groups), [group.waited for group in groups]) == ([1, 1], [WAIT, WAIT - 2])


@pytest.mark.parametrize(
    "event",
    [
        events.JobSeen(0, "j1", events.ENDED, "", {}),
        events.Refused(0, ["j1"], "no"),
        events.Removed(1, ["j1"]),
        events.Limited(0, 1, "one job a user"),
    ],
)
async def test_nobody_waits_for_a_job_that_cannot_come(autojump_clock, event):
    two = cluster(2)
    two.history.apply(event)
    assert await two.meet(("j0", 0)) == [([], 0)]


async def test_the_nodes_of_one_job_meet(autojump_clock):
    assert sizes(await Cluster([Job("j", size=3)]).meet(("j", 0), ("j", 1), ("j", 2))) == [2, 2, 2]


async def test_no_agent_is_sent_to_another_site_or_network(autojump_clock):
    jobs = [
        Job("a", group="east"),
        Job("b", group="west"),
        Job("c"),
        Job("d"),
        Job("e", ["g1"]),
        Job("f", ["g2"]),
    ]
    pool = Cluster(jobs, [Node(name, name, pilot=True) for name in ("g1", "g2")])
    groups = await pool.meet(("a", 0), ("b", 0), ("c", 0), ("d", 0, "10.2.0.1"), ("e", 0), ("f", 0))
    assert sizes(groups) == 6 * [0]


async def test_glideins_meet_within_their_site(autojump_clock):
    arrivals = [(f"j{number}", 0, "10.1.0.1", site) for number, site in enumerate(("east", "west", "east"))]
    assert sizes(await cluster(3).meet(*arrivals)) == [1, 0, 1]
