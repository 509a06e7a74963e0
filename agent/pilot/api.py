"""What a pilot written in Python gets from `import dialback`, with the single-file agent on `sys.path`.

Both functions print nothing, and end within the agent's time limit. They raise only ValueError,
for a malformed argument.
"""

import os
from typing import TYPE_CHECKING, Any, Dict, Iterable, List, Optional, Sequence, Union

if TYPE_CHECKING:
    from agent.pilot.handler import Response

Words = Union[str, Sequence[str]]
File = Union[str, "os.PathLike[str]", None]


def pick(addresses: Words, *, run: File = None, dial_timeout: float = 10.0) -> Optional[str]:
    """The first address to answer, as it was given; None if none works. Who answers is not verified."""
    address = _handle("pick", addresses, (), run, dial_timeout).address
    return address.text if address else None


def check(
    addresses: Words = (), *, env: Words = (), run: File = None, dial_timeout: float = 10.0
) -> Dict[str, Any]:
    """The report that `probe-agent check --format json` prints."""
    from agent.pilot.formats import report_of

    return report_of(_handle("check", addresses, env, run, dial_timeout))


def _handle(command: str, addresses: Words, env: Words, run: File, dial_timeout: float) -> "Response":
    # Every start of the zipapp imports this module, so it imports nothing until it is called.
    from agent.pilot import isolation, request
    from agent.pilot.handler import handle

    text = ",".join(_strings("addresses", addresses))
    asked = request.Request(
        command,
        request.parse_addresses(text) if text or command == request.PICK else (),
        request.parse_seconds(dial_timeout),
        _path(run),
        [request.parse_variable(word) for word in _strings("env", env)],
    )
    return handle(asked, isolation.in_process)


def _strings(name: str, given: object) -> List[str]:
    words: List[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for word in words:
        if not isinstance(word, str):  # only its type is named, as it may hold a variable's value
            raise ValueError(f"{name} takes a string or a list of strings, and got {type(word).__name__}")
    return words


def _path(run: File) -> str:
    try:
        return "" if run is None else os.fsdecode(run)
    except TypeError:
        raise ValueError(f"run takes the path of a pilot.json, and got {type(run).__name__}") from None
