"""How results and notes are written into a job's output, and found there again.

A result is compressed and cut into numbered lines. So it survives start-up noise, labels that a launcher puts
before each line, and other agents writing to the same file; and a cut file is known to be cut.
"""

import base64
import binascii
import json
import re
import zlib
from typing import Any, Dict, List, NamedTuple, Sequence, Tuple

LINE_WIDTH = 900  # well under the size up to which a write to a pipe is atomic
LARGEST_RESULT = 1 << 20

_PIECE = re.compile(r"@dialback-result (\w{1,32}) (\d{1,4})/(\d{1,4}) ([A-Za-z0-9+/=]*)")
_NOTE = re.compile(r"@dialback-note ([a-z-]{1,32}) ?(.*)")


class Framed(NamedTuple):
    results: Sequence[Any]
    cut: int  # results that were begun and cannot be read whole
    notes: Sequence[Tuple[str, str]]  # what the job script says in plain sh, as (kind, text)
    other: Sequence[str]


def frame(result: Dict[str, Any]) -> List[str]:
    packed = base64.b64encode(zlib.compress(json.dumps(result).encode("ascii"))).decode("ascii")
    pieces = [packed[start : start + LINE_WIDTH] for start in range(0, len(packed), LINE_WIDTH)]
    return [
        f"@dialback-result {result['id']} {number}/{len(pieces)} {piece}"
        for number, piece in enumerate(pieces, 1)
    ]


def unframe(text: str) -> Framed:
    pieces: Dict[Tuple[str, int], Dict[int, str]] = {}
    notes, other = [], []
    for line in text.splitlines():
        piece, note = _PIECE.search(line), _NOTE.search(line)
        if piece:
            identifier, number, total, content = piece.groups()
            pieces.setdefault((identifier, int(total)), {})[int(number)] = content
        elif note:
            notes.append((note.group(1), note.group(2)))
        elif line.strip():
            other.append(line)
    joined = [_join(found, total) for (_, total), found in pieces.items()]
    results = [result for result in joined if result is not None]
    return Framed(results, len(joined) - len(results), notes, other)


def _join(pieces: Dict[int, str], total: int) -> Any:
    inflater = zlib.decompressobj()
    try:
        packed = base64.b64decode("".join(pieces[number] for number in range(1, total + 1)))
        data = inflater.decompress(packed, LARGEST_RESULT)
        return json.loads(data.decode("ascii")) if inflater.eof else None
    except (KeyError, ValueError, RecursionError, binascii.Error, zlib.error):
        return None
