"""The order that release and acquire atomics make, which is the only order between programs.

Many kernels make millions of such atomics and never rely on them. So each only adds an event to a graph, which is
searched when two accesses conflict. Times are kept for whole warps, and a program's acquires add up, so the graph may
order too much but never too little.
"""

from collections import defaultdict, deque
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from layoutfuzz.elements import Array

# What lies further back than either of these is taken to be ordered, for a thread whose acquires lead that far.
KEPT_EVENTS = 1 << 16
SEARCHED_EVENTS = 1 << 10
_KEPT_ACQUIRES = 8  # of one program; all of its threads are taken to know of older ones


class _Event(NamedTuple):
    time: int
    sources: Array  # the releases that it has read
    earlier: int  # the event of its own program that it follows
    program: int
    clock: Array | None  # of a release: for each warp of its program, the time up to which its accesses are over
    is_narrow: bool  # whether only its own program can acquire it


class Knowledge(NamedTuple):
    clocks: dict[int, Array]  # by program
    horizon: int  # everything up to this time is taken to be over


class Handovers:
    """One for a whole launch. Events are numbered from 1, and 0 stands for none."""

    def __init__(self) -> None:
        self.now = 0
        self.latest = 0
        self._events: dict[int, _Event] = {}
        self._horizon = 0
        self._has_narrow = False

    def add(
        self, sources: Array, earlier: int, program: int = 0, clock: Array | None = None, is_narrow: bool = False
    ) -> int:
        self._has_narrow |= is_narrow
        self.latest += 1
        self._events[self.latest] = _Event(self.now, sources, earlier, program, clock, is_narrow)
        if forgotten := self._events.pop(self.latest - KEPT_EVENTS, None):
            self._horizon = forgotten.time
        return self.latest

    def in_scope(self, releases: Array, program: int, is_narrow: bool) -> Array:
        """Those that an atomic of `program` can learn of."""
        if not is_narrow and not self._has_narrow:
            return releases
        events = {number: self._events.get(number) for number in set(releases.tolist())}
        hidden = [n for n, each in events.items() if each and each.program != program and (is_narrow or each.is_narrow)]
        return releases[~np.isin(releases, hidden)]

    def search(self, start: int, since: int) -> Knowledge:
        """What the event `start` knows of accesses made at `since` or later."""
        clocks: dict[int, Array] = {}
        newest, seen = [-start], {0, start}
        for _ in range(SEARCHED_EVENTS):
            if not newest:
                return Knowledge(clocks, 0)
            if not (event := self._events.get(-heappop(newest))):
                return Knowledge(clocks, self._horizon)
            if event.time < since:
                return Knowledge(clocks, 0)
            if event.clock is not None:
                clocks[event.program] = np.maximum(event.clock, clocks.get(event.program, 0))
            for parent in {*event.sources.tolist(), event.earlier} - seen:
                seen.add(parent)
                heappush(newest, -parent)
        return Knowledge(clocks, event.time if event and newest else 0)


class _Acquire(NamedTuple):
    time: int
    warps: Array
    event: int  # which knows of the program's earlier acquires too


class Acquires:
    """What the programs of one machine have acquired."""

    def __init__(self, handovers: Handovers) -> None:
        self._handovers = handovers
        self._made: dict[int, deque[_Acquire]] = defaultdict(lambda: deque(maxlen=_KEPT_ACQUIRES))
        self._observed: dict[int, int] = {}  # by program, what its relaxed atomics have read, for a fence to acquire

    def __bool__(self) -> bool:
        return bool(self._made)

    def observe(self, program: int, sources: Array) -> None:
        self._observed[program] = self._handovers.add(sources, self._observed.get(program, 0))

    def acquire(self, program: int, warps: Array, sources: Array) -> None:
        made = self._made[program]
        event = self._handovers.add(sources, made[-1].event if made else 0)
        made.append(_Acquire(self._handovers.now, warps, event))

    def acquire_observed(self, program: int, warps: Array) -> None:
        if program in self._observed:
            self.acquire(program, warps, np.array([self._observed[program]]))

    def known(self, program: int, clock: Array) -> int:
        """The event that stands for all the acquires which a clock of this program, by warp, covers."""
        made = self._made.get(program, deque())
        for each in reversed(made):
            if (clock[each.warps] >= each.time).any():
                return each.event
        return made[0].event if len(made) == _KEPT_ACQUIRES else 0
