"""Which nodes test each other, and in what order."""

from collections.abc import Iterator, Sequence


def round_robin(size: int) -> Iterator[tuple[int, int]]:
    """Every pair, round after round; in a round a node has one partner."""
    last = size - 1 + size % 2  # it stays put while the others turn; nobody, if the size is odd
    for turn in range(last):
        if last < size:
            yield turn, last
        for step in range(1, last // 2 + 1):
            yield (turn + step) % last, (turn - step) % last


def distances(size: int, *, thorough: bool) -> list[int]:
    """How far apart on a ring the partners are. Neighbours likely share a rack, and the farthest do not.

    Fibonacci numbers, as powers of two never join the nodes of a group that is every third one.
    """
    found = [1, 2]
    while 2 * (following := found[-1] + found[-2]) < size:
        found.append(following)
    return found if thorough else [found[0], found[-1]]


def ring(size: int, apart: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The pairs at these distances. Each distance takes two rounds, or three for some sizes."""
    for distance in apart:
        for first in sorted(range(size), key=lambda position: position // distance % 2):
            yield first, (first + distance) % size
