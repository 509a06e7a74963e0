"""The agent inside a job that the coordinator generated."""

import contextlib
import json
import os
import signal
from typing import Sequence

from agent import delivery
from agent.runner import Runner
from probes.codec import decode, encode
from probes.plan import Plan
from probes.platform import native

DELIVERY_TIMEOUT = 60.0
TIMEOUT_AFTER_SIGNAL = 2.0  # schedulers follow SIGTERM with SIGKILL within seconds


def main(plan_json: bytes, words: Sequence[str]) -> int:
    """Run the plan and deliver the result. `words` are the job script's NAME=VALUE arguments."""
    native.limit_thread_memory()
    plan = decode(Plan, json.loads(plan_json.decode("utf-8")))
    runner = Runner(plan, {name: value for name, _, value in (word.partition("=") for word in words)})
    for number in native.ENDING_SIGNALS:
        signal.signal(number, lambda received, _: runner.stop(signal.Signals(received).name))
    result = encode(runner.run())
    _note("job output", delivery.to_output(result))
    _note("shared folder", delivery.to_inbox(result, plan))
    for number in native.ENDING_SIGNALS:  # the result is on disk, so a signal may now end the agent at once
        signal.signal(number, signal.SIG_DFL)
    timeout = TIMEOUT_AFTER_SIGNAL if runner.stopped else DELIVERY_TIMEOUT
    _note("network", delivery.to_collector(result, plan, runner.context.collector, timeout))
    return 0


def _note(method: str, outcome: str) -> None:
    with contextlib.suppress(OSError):
        os.write(1, f"@dialback-note delivery {method}: {outcome}\n".encode("ascii", "replace"))
