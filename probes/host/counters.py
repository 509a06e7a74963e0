"""Reads Windows' performance data as HTCondor's ProcD does: the first object, and counters by position."""

import struct
from typing import List, Set

PROCESS = 230  # the number of the Process object
_SIGNATURE = "PERF".encode("utf-16-le")
# By position: the name, and the sizes in bytes that the ProcD accepts. It ends on any other.
_COUNTERS = {
    0: ("total CPU", (8,)),
    1: ("user CPU", (8,)),
    2: ("system CPU", (8,)),
    5: ("page faults", (4,)),
    6: ("working set peak", (4, 8)),
    13: ("elapsed time", (8,)),
    14: ("process id", (4,)),
}
_PEAK, _WORKING_SET, _ID = 6, 7, 14


def process_ids(data: bytes) -> Set[int]:
    """Raises ValueError, which says what the ProcD would stumble over."""
    if not data.startswith(_SIGNATURE):
        raise ValueError("the reply is no performance data")
    try:
        return _process_ids(data)
    except struct.error:
        raise ValueError("the reply is cut short") from None


def _process_ids(data: bytes) -> Set[int]:
    start, objects = struct.unpack_from("<II", data, 24)
    if not objects:
        raise ValueError("the reply holds no Process object")
    definitions, header, kind, counters, instances = struct.unpack_from("<4xIII16xI4xi", data, start)
    if kind != PROCESS:
        raise ValueError(f"the reply starts with object {kind}, not with Process")
    if counters <= _ID:
        raise ValueError(f"the Process object has {counters} counters, and the ProcD reads {_ID + 1}")
    place = start + header
    sizes: List[int] = []
    for position in range(_ID + 1):
        length, size, offset = struct.unpack_from("<I28xII", data, place)
        name, accepted = _COUNTERS.get(position, ("", (size,)))
        if position == _WORKING_SET:
            name, accepted = "working set", (sizes[_PEAK],)
        if size not in accepted:
            raise ValueError(f"the counter of {name} has {size} bytes, and the ProcD needs {accepted[-1]}")
        sizes.append(size)
        place += length
    place, found = start + definitions, set()
    for _ in range(min(instances, len(data))):
        place += struct.unpack_from("<I", data, place)[0]
        found.add(struct.unpack_from("<I", data, place + offset)[0])  # the last counter's offset
        place += struct.unpack_from("<I", data, place)[0]
    return found
