"""Runs a plan's probes side by side. One that hangs or crashes costs only its own observation."""

import functools
import os
import socket
import sys
import threading
import time
from typing import Any, Dict, List, Mapping, Sequence

from agent.timeout import before_alarm, expire_now
from probes import catalog
from probes.codec import encode
from probes.context import Context
from probes.plan import Plan
from probes.platform import native
from probes.result import CRASHED, HUNG, STOPPED, Failure, Result
from probes.text import clip, duration, printable

LEAST_TURN = 1.0  # with no threads, the seconds that are kept for each probe still to run
MOST_LOG_LINES = 300
LONGEST_LOG_LINE = 400


class Runner:
    def __init__(self, plan: Plan, arguments: Mapping[str, str]) -> None:
        self._log_lines: List[str] = []  # always kept, and delivered inside the result
        self._hostname = socket.gethostname()
        self.context = Context(plan, self._log, arguments.get("node") or self._hostname, arguments)
        self._started = time.time()
        self._epoch = time.monotonic()
        self._observations: Dict[str, Any] = {}
        self._crashes: Dict[str, str] = {}
        self._stopped_by = ""
        self._in_turn = False
        self._probes = [name for name in plan.probes if catalog.runs_on(name, native.NAME)]

    def run(self) -> Result:
        self._log(f"agent on {self._hostname}, Python {sys.version.split()[0]}, pid {os.getpid()}")
        threads: List[threading.Thread] = []
        threadless: List[str] = []
        for name in self._probes:
            thread = threading.Thread(target=self._observe, args=(name,), daemon=True)
            try:
                # Later probes may wait for earlier ones, so none may overtake one that has no thread.
                if not threadless:
                    thread.start()
                    threads.append(thread)
                    continue
            except RuntimeError:
                self._log("no more threads can be started: the remaining probes run in turn")
            threadless.append(name)
        self._observe_in_turn(threadless)
        for thread in threads:
            while thread.is_alive() and self.context.remaining() and not self._stopped_by:
                thread.join(0.1)
        return self._result()

    def stop(self, reason: str) -> None:
        """Make `run` return with what it has. Safe in a signal handler."""
        self._stopped_by = reason
        if self._in_turn:
            expire_now()

    @property
    def stopped(self) -> bool:
        return bool(self._stopped_by)

    def _log(self, message: str) -> None:
        if len(self._log_lines) < MOST_LOG_LINES:
            text = clip(printable(message), LONGEST_LOG_LINE)
            self._log_lines.append(f"{time.monotonic() - self._epoch:7.3f} {text}")
        elif len(self._log_lines) == MOST_LOG_LINES:
            self._log_lines.append("(further lines left out)")

    def _observe_in_turn(self, names: Sequence[str]) -> None:
        self._in_turn = True
        for done, name in enumerate(names, 1):
            if not self._stopped_by:
                left, waiting = self.context.remaining(), len(names) - done
                turn = max(left - waiting * LEAST_TURN, left / (waiting + 1))
                before_alarm(turn, functools.partial(self._observe, name), None)
        self._in_turn = False

    def _observe(self, name: str) -> None:
        try:
            observation = catalog.load(name)(self.context)
            self._observations[name] = encode(observation)
            skipped = getattr(observation, "skipped", "")
            self._log(f"probe {name} skipped: {skipped}" if skipped else f"probe {name} done")
        except Exception as error:
            detail = f"{type(error).__name__}: {error} ({_origin(error)})"
            self._crashes[name] = clip(detail, 400)
            self._log(f"probe {name} crashed: {detail}")

    def _result(self) -> Result:
        plan = self.context.plan
        observations = dict(self._observations)  # a hung probe may yet wake up and write
        return Result(
            run=plan.run,
            id=os.urandom(8).hex(),
            job=self.context.arguments.get("job", ""),
            node=self.context.node,
            hostname=self._hostname,
            started=round(self._started, 3),
            seconds=round(time.monotonic() - self._epoch, 3),
            observations=observations,
            failures=[self._failure(name) for name in self._probes if name not in observations],
            log=list(self._log_lines),
            platform=native.NAME,
        )

    def _failure(self, name: str) -> Failure:
        if name in self._crashes:
            return Failure(name, CRASHED, self._crashes[name])
        if self._stopped_by:
            return Failure(name, STOPPED, self._stopped_by)
        return Failure(name, HUNG, f"no answer in {duration(self.context.plan.time_limit)}")


def _origin(error: Exception) -> str:
    """Without importing traceback, which fails when the error is that no more files can be opened."""
    step, place = error.__traceback__, ""
    while step:
        place = f"{os.path.basename(step.tb_frame.f_code.co_filename)}:{step.tb_lineno}"
        step = step.tb_next
    return place
