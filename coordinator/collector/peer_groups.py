"""Gathers agents that run at the same time, and gives each its partners.

A small run tests all pairs of a group, and a large one a sample. Members come back to join their group to a
later one: all of them where every pair is wanted, and otherwise two. In a large run a node whose tests failed
also comes back, once, for new partners. Only the members of a group that is still filling hold a connection.
"""

import hmac
from collections import Counter
from dataclasses import dataclass, field

import trio

from coordinator.collector import schedule
from coordinator.collector.dial_back import check_endpoint
from coordinator.collector.http import Refusal
from coordinator.nodesets import natural_order
from coordinator.runs.events import ENDED, HELD
from coordinator.runs.history import JobHistory
from coordinator.runs.recorder import Recorder
from probes.network.local import needs_scope
from probes.network.peers import Settings
from probes.network.protocol import (
    ALL_PAIRS,
    MAX_NETWORKS,
    MAX_ROUNDS,
    Member,
    NodeEndpoint,
    Offer,
    PairingReply,
    PairingRequest,
)

MAX_GROUP = 256
LULL = 1.0  # unless all pairs are wanted, a group forms once nobody has joined it for this long
SUSPECTS_LULL = 2.5  # nodes whose tests failed come back within this time of one another
MIN_GROUP = 4  # that a lull may end
POLL_INTERVAL = 0.1  # for whether more jobs can still arrive
MAX_STARTS = 4  # of one job on one node, as a scheduler may run it again

_Place = tuple[str, ...]


@dataclass(slots=True, eq=False)
class _Agent:
    member: Member
    place: _Place
    login_address: str  # to which it came; empty through the shared folder or NAT
    source: str
    waits_until: float
    rounds: int = 0
    suspect: bool = False
    met: set[str] = field(default_factory=set)
    reply: PairingReply | None = None
    paired_at: float = 0.0
    replied: trio.Event = field(default_factory=trio.Event)


@dataclass(slots=True)
class _Group:
    agents: list[_Agent] = field(default_factory=list)
    due: set[_Agent] = field(default_factory=set)  # told to come back
    last_joined: float = 0.0
    open_until: float = 0.0  # for more suspects


class PeerGroups:
    def __init__(self, recorder: Recorder, settings: Settings, job_key: str) -> None:
        self._recorder = recorder
        self._settings = settings
        self._job_key = job_key
        self._arrived: Counter[str] = Counter()
        self._awaited = list(recorder.history.jobs)
        self._sampled = sum(job.job.size for job in recorder.history.jobs.values()) > ALL_PAIRS
        self._is_brief = self._sampled or not settings.asked  # no job is held up for the sake of all pairs
        self._agents: dict[str, _Agent] = {}
        self._groups: dict[_Place, _Group] = {}

    async def join(self, request: PairingRequest, source: str, login_address: str) -> PairingReply:
        """Both addresses are empty for a request that came through the shared folder."""
        began = trio.current_time()
        agent = self._admit(request, source, login_address)
        if agent is None:
            return PairingReply()
        group = self._groups.setdefault(agent.place, _Group())
        group.due.discard(agent)
        group.agents.append(agent)
        group.last_joined = began
        if request.suspect and not agent.suspect:
            agent.suspect, group.open_until = True, began + SUSPECTS_LULL
            agent.waits_until = max(agent.waits_until, began + self._settings.wait)
        agent.reply, agent.replied = None, trio.Event()
        try:
            while agent.reply is None:
                if self._is_complete(group) or trio.current_time() >= agent.waits_until:
                    self._pair(group)
                # One look serves the whole group, so those who came later look less often.
                turn = 1 if agent.reply else 1 + group.agents.index(agent)
                with trio.move_on_at(min(agent.waits_until, trio.current_time() + turn * POLL_INTERVAL)):
                    await agent.replied.wait()
        finally:
            if agent.reply is None:
                group.agents.remove(agent)
        return agent.reply._replace(waited=agent.paired_at - began)

    def _admit(self, request: PairingRequest, source: str, login_address: str) -> _Agent | None:
        job = self._recorder.history.jobs.get(request.job)
        member = self._checked_member(request, source)
        if request.member and (known := self._agents.get(request.member.id)):
            if known.reply is None or known.rounds >= MAX_ROUNDS:
                raise Refusal(403, "this agent is waiting already, or has had all its rounds")
            return known
        if job is None or self._arrived[request.job] >= MAX_STARTS * job.job.size:
            raise Refusal(403, "only the run's own jobs may join a peer group")
        self._arrived[request.job] += 1
        if member is None or not member.offers or (not request.site and self._site_is_unknown(job)):
            return None
        direct = any(offer.address == source for offer in member.offers)
        # Private subnets behind different gateways may look alike. The first release tests only one network.
        gateway = "" if direct or needs_scope(source) else source
        place = (job.job.group, request.site, gateway, "" if request.member else login_address)
        waits_until = trio.current_time() + self._settings.wait
        agent = _Agent(member, place, login_address if direct else "", source, waits_until)
        if request.member:
            self._agents[member.id] = agent
        else:
            agent.rounds = MAX_ROUNDS  # it cannot come back
        return agent

    def _checked_member(self, request: PairingRequest, source: str) -> Member | None:
        """The token alone lets an agent name only the address from which it asks. So it is for a glidein."""
        if request.member is None:
            if request.door is None:
                return None
            check_endpoint(request.door, source)
            return Member(f"{source} {request.door.port}", source, [Offer(*request.door)])
        if not hmac.compare_digest(request.key.encode(errors="replace"), self._job_key.encode()):
            raise Refusal(403, "only the run's own jobs may join a peer group")
        offers = [each for each in request.member.offers if not request.site or each.address == source]
        return request.member._replace(offers=offers[:MAX_NETWORKS], routed="")

    def _is_complete(self, group: _Group) -> bool:
        now, size = trio.current_time(), len(group.agents)
        if size >= MAX_GROUP or now < group.open_until:
            return size >= MAX_GROUP
        if self._is_brief and size >= MIN_GROUP and now >= group.last_joined + LULL:
            return True
        return not self._more_expected() and not any(self._awaits(each, group) for each in group.agents)

    def _awaits(self, agent: _Agent, group: _Group) -> bool:
        return any(other.member.id not in agent.met for other in group.due)

    def _pair(self, group: _Group) -> None:
        agents = sorted(group.agents, key=lambda agent: natural_order(agent.member.hostname))
        partners: dict[_Agent, list[_Agent]] = {agent: [] for agent in agents}
        for first, second in self._pairs(agents):
            for one, other in ((first, second), (second, first)):
                if other.member.id not in one.met and not _same_host(one, other):
                    partners[one].append(other)
                one.met.add(other.member.id)
        now, more = trio.current_time(), self._more_expected()
        able = [each for each in agents if now < each.waits_until and each.rounds < MAX_ROUNDS - 2]
        staying = {each for each in able if more or self._awaits(each, group)}
        if self._is_brief:
            staying &= {able[0], able[-1]} if able else set()
        group.agents = []
        for agent, others in partners.items():
            if agent in staying and not others:
                group.agents.append(agent)
                continue
            agent.rounds += 1
            agent.reply, agent.paired_at = self._reply(agent, others, again=agent in staying), now
            agent.replied.set()
        group.due |= staying.difference(group.agents)

    def _pairs(self, agents: list[_Agent]) -> list[tuple[_Agent, _Agent]]:
        size = len(agents)
        if not self._sampled:
            return [(agents[one], agents[other]) for one, other in schedule.round_robin(size)]
        usual = schedule.distances(size, thorough=self._settings.asked)
        pairs = [(agents[one], agents[other]) for one, other in schedule.ring(size, usual)]
        further = [each + (each in usual) * 3 for each in schedule.distances(size, thorough=True)]
        for one, other in schedule.ring(size, further):
            if agents[one].suspect or agents[other].suspect:
                pairs.append((agents[one], agents[other]))
        return pairs

    def _reply(self, agent: _Agent, others: list[_Agent], *, again: bool) -> PairingReply:
        if agent.place[-1]:
            return PairingReply([NodeEndpoint(*other.member.offers[0][:2]) for other in others])
        members = [
            other.member._replace(routed=other.source)
            if agent.login_address and agent.login_address == other.login_address
            else other.member
            for other in others
        ]
        return PairingReply(partners=members, again=again, sampled=self._sampled)

    def _more_expected(self) -> bool:
        history = self._recorder.history
        if history.limited and history.limited.window == 1 and self._recorder.run.jobs[0].size == 1:
            return False  # the site runs one job at a time
        while self._awaited and not self._is_missing(history.jobs.get(self._awaited[-1])):
            self._awaited.pop()
        return bool(self._awaited)

    def _is_missing(self, job: JobHistory | None) -> bool:
        if job is None or job.refusal or job.removed or job.phase in (ENDED, HELD):
            return False
        name = job.job.name
        return job.job.size > max(self._arrived[name], self._recorder.results_by_job[name])

    def _site_is_unknown(self, job: JobHistory) -> bool:
        """A glidein's slot, whose site is not known. No agent is sent to dial another site."""
        nodes = self._recorder.history.nodes
        return not job.job.group and any(nodes[name].pilot for name in job.job.nodes[:1] if name in nodes)


def _same_host(one: _Agent, other: _Agent) -> bool:
    return {each.address for each in one.member.offers} == {each.address for each in other.member.offers}
