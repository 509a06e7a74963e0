"""HTTP/1.1 over one stream: JSON requests in, JSON replies out."""

import json
from typing import Any

import h11
import trio

LARGEST_HEAD = 8 * 1024
DEEPEST_NESTING = 24
CHUNK = 64 * 1024


class Refusal(Exception):
    """Answered with this status. If the request was in order, the connection need not be closed."""

    def __init__(self, status: int, reason: str, closing: bool = True) -> None:
        super().__init__(reason)
        self.closing = closing
        self.status = status


class Exchange:
    def __init__(self, stream: trio.abc.Stream) -> None:
        self._stream = stream
        self._http = h11.Connection(h11.SERVER, max_incomplete_event_size=LARGEST_HEAD)

    async def head(self) -> h11.Request | None:
        """None when the peer hangs up instead, as an agent does that only wanted to see the certificate."""
        event = await self._next()
        return event if isinstance(event, h11.Request) else None

    async def body(self, request: h11.Request, limit: int) -> Any:
        if int(header(request, b"content-length") or 0) > limit:
            raise Refusal(413, f"the body is larger than {limit} bytes")
        data = bytearray()
        while isinstance(event := await self._next(), h11.Data):
            data += event.data
            if len(data) > limit:
                raise Refusal(413, f"the body is larger than {limit} bytes")
        try:
            value = json.loads(data) if data else None
        except (ValueError, RecursionError) as error:
            raise Refusal(400, "the body is not JSON, or is nested too deeply") from error
        if _too_deep(value):
            raise Refusal(400, f"the body is nested more than {DEEPEST_NESTING} deep")
        return value

    async def reply(self, status: int, value: Any, closing: bool = False) -> bool:
        """Send the reply, and say whether the connection can take another request."""
        body = json.dumps(value).encode()
        headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        if closing:
            headers.append(("Connection", "close"))
        events = (h11.Response(status_code=status, headers=headers), h11.Data(body), h11.EndOfMessage())
        await self._stream.send_all(b"".join(self._http.send(event) or b"" for event in events))
        if self._http.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            return False
        self._http.start_next_cycle()
        return True

    async def _next(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(bytes(await self._stream.receive_some(CHUNK)))
        except h11.RemoteProtocolError as error:
            raise Refusal(error.error_status_hint, "the request is not valid HTTP") from error
        return event


def header(request: h11.Request, name: bytes) -> bytes:
    return next((value for key, value in request.headers if key == name), b"")


def _too_deep(value: Any) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(DEEPEST_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list)
        ]
        if not level:
            return False
    return True
