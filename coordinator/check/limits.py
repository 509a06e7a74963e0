"""Holds a request against its queue, and says what to change."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from agent.findings.causes import jobs as causes
from agent.findings.finding import CONFIRMED, LIKELY, WARNING, Evidence
from coordinator.check.request import Directives, Knob, Request
from coordinator.check.submission import Submission
from coordinator.schedulers.job_spec import QUEUE, WALLTIME, Directive, clock
from coordinator.schedulers.queues import FOR_EVER, SHORTEST_RUN, Limit, Queue, Usage, nearest, usable
from probes.text import clip, duration


@dataclass
class Judge:
    job: Submission
    request: Request
    queues: Sequence[Queue]
    usage_of: Callable[[Directives], Usage]
    knobs: Mapping[str, Sequence[Knob]]  # by what a limit counts
    queue_directive: Callable[[str], Directive]

    @property
    def usage(self) -> Usage:
        return self.usage_of(self.request.current)

    def admit(self, chosen: Sequence[Queue]) -> Queue | None:
        """The queue in which the job, once mended, would run."""
        named = self.request.value(QUEUE)
        if not chosen:
            summary = f"there is no queue {clip(named, 60)}" if named else "the site has no default queue"
            self.job.add(causes.SCHED_REJECTED, summary, *self.request.cite(QUEUE), self.listing())
            return self._move()
        route = nearest(usable(chosen) or chosen, self.usage).route(self.usage)
        for queue in route:
            if queue.barred:
                self._closed(queue, queue.barred, "takes no job of yours", is_refused=True)
                return self._move()
            if queue.stopped:
                self._closed(queue, queue.stopped, "is stopped, so the job would wait", is_refused=False)
                return self._move()
        self.hold_against([limit for queue in route for limit in queue.limits])
        self._maintenance(route[-1])
        return route[-1]

    def hold_against(self, limits: Iterable[Limit], certainty: str = CONFIRMED) -> None:
        for limit in sorted(limits, key=lambda limit: (limit.is_minimum, limit.amount)):
            if not limit.stops(usage := self.usage):
                continue
            knobs = self.knobs.get(limit.what, ())
            edits = self.request.fitted(limit, knobs, self.usage_of)
            others = [queue.name for queue in self._alternatives() if not queue.is_chosen]
            other = f"Change the request, or use a queue with no such limit: {clip(', '.join(others), 200)}."
            self.job.add(
                causes.SCHED_NEVER_MATCHES,
                f"the job {limit.against(usage)}",
                *self.request.cite(*(edits or [knob.kind for knob in knobs])),
                limit.quoted,
                subject=limit.what,
                certainty=certainty,
                fix=other if others and any(limit in queue.limits for queue in self.queues) else "",
            )
            self.request.advise(edits)

    def listing(self) -> str:
        names = ", ".join(queue.name for queue in usable(self.queues))
        return f"queues that you may use: {names or 'none'}"

    def _alternatives(self) -> list[Queue]:
        """Those that take the job as it was written."""
        usage = self.usage_of(self.request.original)
        return [queue for queue in usable(self.queues) if queue.takes(usage)]

    def _closed(self, queue: Queue, setting: str, what: str, is_refused: bool) -> None:
        shown: list[Evidence | str] = [
            *self.request.cite(QUEUE),
            f"{queue.title} has {setting}",
            self.listing(),
        ]
        if is_refused:
            self.job.add(causes.SCHED_REJECTED, f"{queue.title} {what}", *shown)
        else:
            summary = f"{queue.title} {what}"
            self.job.add(causes.SCHED_QUEUE_CLOSED, summary, *shown, severity=WARNING, untested=True)

    def _move(self) -> Queue | None:
        open_ones = [
            each for each in usable(self.queues) if not any(q.stopped for q in each.route(self.usage))
        ]
        if not open_ones:
            return None
        queue = nearest(open_ones, self.usage)
        self.request.advise({QUEUE: self.queue_directive(queue.name)})
        route = queue.route(self.usage)
        self.hold_against([limit for each in route for limit in each.limits])
        return route[-1]

    def _maintenance(self, queue: Queue) -> None:
        """Only where it leaves the job no node."""
        longest = min((limit.amount for limit in queue.limits if _is_longest(limit)), default=FOR_EVER)
        seconds = self.usage.get(WALLTIME, longest)
        ahead = sorted(
            (each for each in queue.reservations if each.begins_in < seconds), key=lambda each: each.begins_in
        )
        if not ahead or {*queue.hosts} - {host for each in ahead for host in each.hosts}:
            return
        last = ahead[-1]
        when = f"begins in {duration(last.begins_in)}" if last.begins_in else "has begun"
        self.job.add(
            causes.SCHED_QUEUE_CLOSED,
            f"maintenance {when}, so the job would wait until it is over",
            *self.request.cite(WALLTIME),
            last.setting,
            severity=WARNING,
            certainty=CONFIRMED if WALLTIME in self.usage else LIKELY,
            untested=True,
            fix=f"The job can run in it if you add `--reservation={last.name}`." * last.is_mine,
        )
        if last.begins_in >= SHORTEST_RUN and (asked := self.request.current.get(WALLTIME)):
            # Half, so that it still fits after the edit and a wait for its turn.
            self.request.advise({WALLTIME: asked._replace(value=clock(last.begins_in // 120 * 60))})


def _is_longest(limit: Limit) -> bool:
    return limit.what == WALLTIME and not limit.is_minimum
