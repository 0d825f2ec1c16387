"""Which programs of a grid some results depend on, so that a further run can leave the others out."""

from dataclasses import dataclass

import numpy as np

from layoutfuzz.elements import Array


@dataclass(frozen=True)
class Footprint:
    """Each row is a program, and the lowest and highest address of its accesses to one region."""

    reads: Array
    writes: Array

    def programs_behind(self, addresses: Array) -> Array:
        """Those that may write these, or write something that one of them reads, and so on."""
        programs, spans = np.empty(0, np.int64), np.stack([addresses, addresses], 1)
        while len(spans):
            spans = spans[np.argsort(spans[:, 0])]
            last = np.searchsorted(spans[:, 0], self.writes[:, 2], "right") - 1
            overlaps = (last >= 0) & (np.maximum.accumulate(spans[:, 1])[last] >= self.writes[:, 1])
            new = np.setdiff1d(self.writes[overlaps, 0], programs)
            programs, spans = np.union1d(programs, new), self.reads[np.isin(self.reads[:, 0], new), 1:]
        return programs


class Accesses:
    def __init__(self) -> None:
        self._spans: dict[tuple[int, int], tuple[int, int]] = {}

    def note(self, program: int, region: int, low: int, high: int) -> None:
        before = self._spans.get((program, region), (low, high))
        self._spans[program, region] = min(low, before[0]), max(high, before[1])

    def rows(self) -> Array:
        return np.array([(program, *span) for (program, _), span in self._spans.items()], np.int64).reshape(-1, 3)
