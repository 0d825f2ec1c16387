"""Shortening any list, whatever its items are."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def runs(count: int) -> Iterator[slice]:
    """Parts of a list of `count` items to try dropping: from halves down to single items, the latest first."""
    length = max(1, count // 2)
    while length:
        yield from (slice(max(0, end - length), end) for end in range(count, 0, -length))
        length //= 2


def minimise(items: Sequence[T], holds: Callable[[list[T]], bool]) -> list[T]:
    """Some of `items`, in order, of which `holds` is true and none can be dropped. It must be true of them all.

    `holds` is asked about no choice twice. One needed item among n takes about 2 log2(n) questions.
    """
    kept, refused = tuple(range(len(items))), set()
    while True:
        for run in runs(len(kept)):
            rest = kept[: run.start] + kept[run.stop :]
            if rest not in refused and holds([items[place] for place in rest]):
                kept = rest
                break
            refused.add(rest)
        else:
            return [items[place] for place in kept]
