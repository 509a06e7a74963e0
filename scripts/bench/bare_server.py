"""The baseline of the burst: trio and h11 over TLS. It reads a request, keeps nothing, and says 200.

python -m scripts.bench.bare_server CERTIFICATE PORT
"""

import contextlib
import ssl
import sys

import h11
import trio

REPLY = (
    h11.Response(status_code=200, headers=[("Content-Length", "2")]),
    h11.Data(b"{}"),
    h11.EndOfMessage(),
)


async def answer(stream: trio.abc.Stream) -> None:
    http = h11.Connection(h11.SERVER)
    with contextlib.suppress(trio.BrokenResourceError, h11.ProtocolError):
        while not isinstance(event := http.next_event(), h11.EndOfMessage | h11.ConnectionClosed):
            if event is h11.NEED_DATA:
                http.receive_data(bytes(await stream.receive_some(65536)))
        await stream.send_all(b"".join(http.send(event) or b"" for event in REPLY))


async def serve(certificate: str, port: str) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    context.set_ecdh_curve("prime256v1")
    context.num_tickets = 0
    await trio.serve_ssl_over_tcp(answer, int(port), context, https_compatible=True)


if __name__ == "__main__":
    trio.run(serve, *sys.argv[1:])
