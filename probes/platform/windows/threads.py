"""Work that may never return. Windows cannot fork, and it ends a process whose threads still wait."""

import threading
import time
from typing import Callable, Dict, List, Optional, Sequence, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")


def each_in_thread(
    work: Callable[[Item], T], items: Sequence[Item], timeout: float
) -> Dict[int, Optional[T]]:
    """`work(item)` by the item's position: None where it hung."""
    answers: Dict[int, Optional[T]] = dict.fromkeys(range(len(items)))
    errors: List[Exception] = []

    def answer(position: int) -> None:
        try:
            answers[position] = work(items[position])
        except Exception as error:
            errors.append(error)

    threads = [threading.Thread(target=answer, args=(position,), daemon=True) for position in answers]
    deadline = time.monotonic() + timeout
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0.0, deadline - time.monotonic()))
    if errors:
        raise errors[0]
    return dict(answers)
