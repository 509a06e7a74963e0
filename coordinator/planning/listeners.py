"""What the services on this host listen on."""

import contextlib
import socket
import struct
from pathlib import Path

_LISTENING = "0A"


def bound_addresses(port: int) -> list[str] | None:
    """Of every user's TCP listeners on this port. None where the kernel does not tell."""
    tables = []
    for name in ("tcp", "tcp6"):
        with contextlib.suppress(OSError):
            tables.append(Path("/proc/net", name).read_text())
    rows = (line.split() for table in tables for line in table.splitlines()[1:])
    ends = (row[1].split(":") for row in rows if row[3] == _LISTENING)
    found = {_address(words) for words, number in ends if int(number, 16) == port}
    return sorted(found) if tables else None


def _address(words: str) -> str:
    """The kernel prints each 32 bits as a number, in the machine's byte order."""
    packed = b"".join(struct.pack("=I", int(words[at : at + 8], 16)) for at in range(0, len(words), 8))
    address = socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)
    return address.removeprefix("::ffff:") if "." in address else address
