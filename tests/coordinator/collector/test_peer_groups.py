"""Who is paired with whom, and who waits, on a virtual clock."""

import itertools
import math
from collections import Counter
from types import SimpleNamespace

import pytest
import trio

from coordinator.collector import schedule
from coordinator.collector.http import Refusal
from coordinator.collector.peer_groups import PeerGroups
from coordinator.diagnosis.network.blame import explain
from coordinator.diagnosis.network.subnets import components
from coordinator.runs import events
from coordinator.runs.history import History
from coordinator.runs.records import Job, Node
from probes.network.peers import Settings
from probes.network.protocol import MAX_ROUNDS, Member, NodeEndpoint, Offer, PairingRequest

WAIT, KEY, LOGIN = 5.0, "job key", "10.1.0.1"


def address_of(number):
    return f"10.3.{number // 250}.{number % 250}"


class Cluster:
    def __init__(self, jobs, nodes=(), asked=False):
        run = SimpleNamespace(jobs=jobs, nodes=nodes, created=0)
        self.history = History(run)
        recorder = SimpleNamespace(run=run, history=self.history, results_by_job=Counter())
        self.groups = PeerGroups(recorder, Settings(asked, WAIT), KEY)

    async def meet(self, *arrivals, blocked=lambda one, other: False):
        """Each arrival is (job, second[, site[, source]]). Agents come back as the real ones do."""
        agents = [SimpleNamespace(partners=[], waited=0.0, rounds=0, round_sizes=[]) for _ in arrivals]

        async def arrive(number, job, second, site="", source=None):
            await trio.sleep(second)
            agent, member = (
                agents[number],
                Member(str(number), f"n{number}", [Offer(address_of(number), 4000)]),
            )
            request = PairingRequest(job, None, site, member, KEY)
            for agent.rounds in range(1, MAX_ROUNDS + 1):
                reply = await self.groups.join(request, source or address_of(number), LOGIN)
                partners = [int(each.id) for each in reply.partners]
                agent.partners += partners
                agent.round_sizes.append(len(partners))
                agent.waited += reply.waited
                troubled = any(blocked(number, other) for other in partners)
                await trio.sleep(5 if troubled else 0.2)
                confirms = reply.sampled and troubled and not request.suspect
                if not (reply.again or confirms):
                    return
                request = request._replace(suspect=request.suspect or confirms)

        async with trio.open_nursery() as nursery:
            for number, arrival in enumerate(arrivals):
                nursery.start_soon(arrive, number, *arrival)
        return agents


def cluster(size, asked=False):
    return Cluster([Job(f"j{number}") for number in range(size)], asked=asked)


def arrivals(size, apart=0.0):
    return [(f"j{number}", number * apart) for number in range(size)]


def sizes(agents):
    return [len(agent.partners) for agent in agents]


def pairs_of(agents):
    return {(f"n{one}", f"n{other}") for one, agent in enumerate(agents) for other in agent.partners}


@pytest.mark.parametrize("size", [2, 3, 7, 8, 64])
def test_in_a_round_a_node_has_one_partner(size):
    pairs = list(schedule.round_robin(size))
    assert sorted(map(sorted, pairs)) == [list(pair) for pair in itertools.combinations(range(size), 2)]
    for start in range(0, len(pairs), size // 2):
        assert set(Counter(itertools.chain(*pairs[start : start + size // 2])).values()) == {1}


@pytest.mark.parametrize("size", [1, 2, 5, 64])
async def test_a_small_run_tests_all_pairs_at_once(autojump_clock, size):
    agents = await cluster(size).meet(*arrivals(size))
    assert set(sizes(agents)) == {size - 1}
    assert {(agent.waited, agent.rounds) for agent in agents} == {(0, 1)}


@pytest.mark.parametrize("asked", [False, True])
@pytest.mark.parametrize(("size", "apart"), [(65, 0), (600, 0.002), (120, 0.1)])
async def test_a_large_run_is_joined_up_with_few_partners_each(autojump_clock, size, apart, asked):
    agents = await cluster(size, asked).meet(*arrivals(size, apart))
    pairs = pairs_of(agents)
    assert pairs == {pair[::-1] for pair in pairs}
    assert list(map(len, components(pairs))) == [size]
    assert sorted(sizes(agents))[size * 9 // 10] <= (3 * math.log2(size) if asked else 4)


@pytest.mark.parametrize("asked", [False, True])
@pytest.mark.parametrize(
    "apart",
    [lambda n: n >= 120, lambda n: n % 3 == 0, lambda n: 40 <= n < 48, lambda n: n in (7, 8, 150)],
    ids=["racks", "every third", "a chassis", "three nodes"],
)
async def test_in_a_large_run_exactly_the_nodes_that_are_cut_off_are_found(autojump_clock, apart, asked):
    agents = await cluster(200, asked).meet(*arrivals(200), blocked=lambda a, b: apart(a) != apart(b))
    pairs = pairs_of(agents)
    failed = {(one, other) for one, other in pairs if apart(int(one[1:])) != apart(int(other[1:]))}
    assert explain(pairs - failed, failed).left_out == {f"n{n}" for n in range(200) if apart(n)}


@pytest.mark.parametrize(("size", "rounds"), [(64, 1), (200, 2)])
async def test_where_all_is_dropped_the_rounds_do_not_add_up(autojump_clock, size, rounds):
    agents = await cluster(size, asked=True).meet(*arrivals(size), blocked=lambda *_: True)
    assert {agent.rounds for agent in agents} == {rounds}


async def test_jobs_that_start_within_the_wait_of_each_other_are_paired(autojump_clock):
    agents = await cluster(4, asked=True).meet(("j0", 0), ("j1", 3), ("j2", 6), ("j3", 60))
    assert [sorted(agent.partners) for agent in agents] == [[1], [0, 2], [1], []]
    assert max(agent.waited for agent in agents) == WAIT
    assert agents[3].waited == 0


async def test_a_default_run_does_not_hold_up_a_wave_of_jobs_for_the_next(autojump_clock):
    agents = await cluster(12).meet(*((f"j{number}", 3 * (number // 6)) for number in range(12)))
    assert sorted(agent.waited for agent in agents)[-3] <= 1.2
    assert list(map(len, components(pairs_of(agents)))) == [12]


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
    assert (await two.meet(("j0", 0)))[0].waited == 0


async def test_the_nodes_of_one_job_meet(autojump_clock):
    assert sizes(await Cluster([Job("j", size=3)]).meet(("j", 0), ("j", 1), ("j", 2))) == [2, 2, 2]


async def test_no_agent_is_sent_to_another_site_or_behind_another_gateway(autojump_clock):
    jobs = [
        Job("a", group="east"),
        Job("b", group="west"),
        Job("c"),
        Job("d"),
        Job("e", ["g1"]),
        Job("f", ["g2"]),
    ]
    pool = Cluster(jobs, [Node(name, name, pilot=True) for name in ("g1", "g2")])
    agents = await pool.meet(("a", 0), ("b", 0), ("c", 0), ("d", 0, "", "10.9.0.1"), ("e", 0), ("f", 0))
    assert sizes(agents) == 6 * [0]


async def test_glideins_meet_within_their_site(autojump_clock):
    sites = [(f"j{number}", 0, site) for number, site in enumerate(("east", "west", "east"))]
    assert sizes(await cluster(3).meet(*sites)) == [1, 0, 1]


async def replies_to(*requests):
    groups, replies = cluster(len(requests)).groups, {}

    async def ask(number):
        replies[number] = await groups.join(requests[number], address_of(number), LOGIN)

    async with trio.open_nursery() as nursery:
        for number in range(len(requests)):
            nursery.start_soon(ask, number)
    return [replies[number] for number in range(len(requests))]


async def test_agents_of_the_first_release_are_paired_with_one_another_alone(autojump_clock):
    doors = [NodeEndpoint(address_of(number), 4000) for number in range(2)]
    new = PairingRequest("j2", member=Member("2", "n2", [Offer(address_of(2), 4000)]), key=KEY)
    replies = await replies_to(PairingRequest("j0", doors[0]), PairingRequest("j1", doors[1]), new)
    assert [(list(each.doors), list(each.partners)) for each in replies] == [
        ([doors[1]], []),
        ([doors[0]], []),
        ([], []),
    ]


async def test_only_the_collector_vouches_for_an_address_and_a_glidein_names_no_other(autojump_clock):
    def request(number):
        offers = [Offer(address_of(number), 4000), Offer("10.9.9.9", 4000)]
        return PairingRequest(
            f"j{number}", None, "east", Member(str(number), "n", offers, routed="10.9.9.9"), KEY
        )

    (partner,) = (await replies_to(request(0), request(1)))[0].partners
    assert (partner.offers, partner.routed) == ([Offer(address_of(1), 4000)], address_of(1))


@pytest.mark.parametrize("key", ["", "the token", "\udc80é"])
async def test_no_member_joins_without_the_job_key(autojump_clock, key):
    request = PairingRequest("j0", member=Member("0", "n0", [Offer(address_of(0), 4000)]), key=key)
    with pytest.raises(Refusal, match="only the run's own jobs"):
        await cluster(1).groups.join(request, address_of(0), LOGIN)
