"""What the collector can be asked, and by whom."""

import hmac
import time
from collections.abc import Callable
from typing import Any

from agent.delivery import RESULTS_PATH
from agent.framing import LARGEST_RESULT
from coordinator.collector.calls import Call, Route
from coordinator.collector.http import Refusal, parse
from coordinator.collector.probe_routes import ProbeRoutes
from coordinator.errors import StorageFailed
from coordinator.runs.keys import Keys
from coordinator.runs.recorder import Recorder
from coordinator.runs.result_files import checked_result
from probes.codec import CodecError

STATUS_PATH = "/v1/status"
CANCEL_PATH = "/v1/cancel"

MAX_RESULTS = 200_000
MAX_RESULT_BYTES = 2 << 30
MAX_ID_LENGTH = 64  # every id is kept in memory


class Routes:
    def __init__(
        self,
        recorder: Recorder,
        keys: Keys,
        on_cancel: Callable[[], None],
        on_storage_failure: Callable[[StorageFailed], None],
    ) -> None:
        self._recorder = recorder
        self._keys = keys
        self._on_cancel = on_cancel
        self._on_storage_failure = on_storage_failure
        self.probes = ProbeRoutes(recorder, keys.job)
        self._table = {
            RESULTS_PATH: Route(self._add_result, max_body=LARGEST_RESULT),
            STATUS_PATH: Route(self._status, control=True),
            CANCEL_PATH: Route(self._cancel, control=True),
            **self.probes.table(),
        }

    def admit(self, method: bytes, target: bytes, authorization: bytes) -> Route:
        """The route for a request's head. It is refused here, before any of its body is read."""
        is_agent = hmac.compare_digest(authorization, f"Bearer {self._keys.token}".encode())
        is_control = hmac.compare_digest(authorization, f"Bearer {self._keys.control}".encode())
        if not (is_agent or is_control):
            raise Refusal(401, "the token is missing, or is not this run's")
        if is_agent and time.time() > self._recorder.run.expires:
            raise Refusal(401, "the token has expired")
        route = self._table.get(target.decode("latin-1"))
        if route is None:
            raise Refusal(404, "there is no such route")
        if route.control != is_control:
            raise Refusal(403, "this key does not allow that")
        if method != b"POST":
            raise Refusal(405, "every route takes POST")
        return route

    async def _add_result(self, call: Call) -> Any:
        recorder = self._recorder
        if recorder.result_count >= MAX_RESULTS or recorder.result_bytes >= MAX_RESULT_BYTES:
            raise Refusal(429, "the run has reached its limit of results")
        identifier, job = self._identify(call.body)
        try:
            await recorder.store_posted(identifier, job, call.source, call.body)
        except StorageFailed as error:
            self._on_storage_failure(error)
            raise Refusal(507, "the result could not be stored") from error
        return {"stored": identifier}

    def _identify(self, body: bytes) -> tuple[str, str]:
        parse(body)  # for its limit on nesting
        try:
            result = checked_result(body, self._recorder.run.plan.run)
        except CodecError as error:
            raise Refusal(400, str(error)) from error
        if len(result.id) > MAX_ID_LENGTH or not result.id.isascii():
            raise Refusal(400, f"the id is not ASCII, or is longer than {MAX_ID_LENGTH} characters")
        return result.id, result.job

    async def _status(self, call: Call) -> Any:
        return {"run": self._recorder.run.plan.run, "results": self._recorder.result_count}

    async def _cancel(self, call: Call) -> Any:
        self._on_cancel()
        return {"cancelling": True}
