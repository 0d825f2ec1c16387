"""Where a worker's time goes."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

ALL = "all"
_spent: dict[str, float] = defaultdict(float)


@contextmanager
def timed(part: str) -> Iterator[None]:
    start = time.monotonic()
    try:
        yield
    finally:
        _spent[part] += time.monotonic() - start


def take() -> dict[str, float]:
    """Seconds in each part since the last call."""
    taken = dict(_spent)
    _spent.clear()
    return taken
