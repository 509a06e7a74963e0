"""HTTP/1.1 over one stream: JSON requests in, JSON replies out."""

import json
from typing import Any

import h11

from coordinator.collector.stream import Stream

MAX_HEAD = 8 * 1024
MAX_NESTING = 24


class Refusal(Exception):
    """Answered with this status. If the request was in order, the connection need not be closed."""

    def __init__(self, status: int, reason: str, closing: bool = True) -> None:
        super().__init__(reason)
        self.closing = closing
        self.status = status


class Exchange:
    def __init__(self, stream: Stream, received: bytes) -> None:
        self._stream = stream
        self._http = h11.Connection(h11.SERVER, max_incomplete_event_size=MAX_HEAD)
        self._http.receive_data(received)

    async def head(self) -> h11.Request | None:
        """None when the peer hangs up instead."""
        event = await self._next()
        if not isinstance(event, h11.Request):
            return None
        # h11 bounds only a head that comes in pieces.
        if len(event.target) + sum(len(name) + len(value) for name, value in event.headers) > MAX_HEAD:
            raise Refusal(431, f"the head is larger than {MAX_HEAD} bytes")
        return event

    async def body(self, limit: int) -> bytes:
        data = bytearray()
        while isinstance(event := await self._next(), h11.Data):
            data += event.data
            _check_size(len(data), limit)
        return bytes(data)

    async def reply(self, status: int, value: Any, closing: bool = False) -> bool:
        """Send the reply, and say whether the connection can take another request."""
        body = json.dumps(value).encode()
        headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        if closing:
            headers.append(("Connection", "close"))
        events = (h11.Response(status_code=status, headers=headers), h11.Data(body), h11.EndOfMessage())
        await self._stream.send(b"".join(self._http.send(event) or b"" for event in events))
        if self._http.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            return False
        self._http.start_next_cycle()
        return True

    async def _next(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(await self._stream.receive())
        except h11.RemoteProtocolError as error:
            raise Refusal(error.error_status_hint, "the request is not valid HTTP") from error
        return event


def header(request: h11.Request, name: bytes) -> bytes:
    return next((value for key, value in request.headers if key == name), b"")


def announced_size(request: h11.Request, limit: int) -> int:
    """The most that the body can come to."""
    if header(request, b"transfer-encoding"):
        return limit
    return _check_size(int(header(request, b"content-length") or 0), limit)


def parse(body: bytes) -> Any:
    """The value can take thirty times the memory of its text, so keep it across no `await`."""
    try:
        value = json.loads(body.decode("utf-8"))
    except (ValueError, RecursionError) as error:
        raise Refusal(400, "the body is not JSON, or is nested too deeply") from error
    if _too_deep(value):
        raise Refusal(400, f"the body is nested more than {MAX_NESTING} deep")
    return value


def _check_size(size: int, limit: int) -> int:
    if size > limit:
        raise Refusal(413, f"the body is larger than {limit} bytes")
    return size


def _too_deep(value: Any) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list)
        ]
        if not level:
            return False
    return True
