"""A log of the accesses to one memory, which finds the earlier ones that a new one meets.

Memory is cut into *cells*, as large as every access so far allows. For each mode, a cell has the time of its latest
access, and each access has for its cells the times that it replaced. So the accesses to a cell form a chain.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.ordering import Ordering

MAX_GRAIN = 16
CHAIN_LENGTH = 16  # how many of a cell's accesses of one mode are looked at, from the latest
KEPT_CELLS = 1 << 21  # in all the accesses that one log keeps
_OVERHEAD = 256  # what an access weighs beside its cells


class Mode(StrEnum):
    READ = "read"
    WRITE = "write"
    ATOMIC = "atomic"
    POLL = "atomic read"


@dataclass(eq=False)
class Access:
    mode: Mode
    time: int
    operation: Operation
    first: int  # the number in the grid of the thread that `makers` count from
    makers: Array  # one thread for each row
    grain: int
    cells: Array  # row after row, all equally long
    before: Array | None = None  # for each of `cells`, the time of the previous access of this mode, or 0
    proxied: bool = False  # whether the asynchronous proxy made it, or sees it with no fence

    @cached_property
    def threads(self) -> Array:
        """One for each of `cells`."""
        width = len(self.cells) // len(self.makers)
        return self.makers if width == 1 else np.repeat(self.makers, width)

    def refine(self, grain: int) -> None:
        if (parts := self.grain // grain) > 1:
            self.grain, self.cells = grain, (self.cells[:, None] * parts + np.arange(parts)).ravel()
            self.before = None if self.before is None else np.repeat(self.before, parts)
            vars(self).pop("threads", None)


class Pairs(NamedTuple):
    """Threads of an earlier and of a later access that touch the same cells. Both count as the later one's do."""

    earlier: Access
    firsts: Array
    later: Access
    seconds: Array
    cells: Array

    def only(self, kept: Array) -> "Pairs":
        return Pairs(self.earlier, self.firsts[kept], self.later, self.seconds[kept], self.cells[kept])


class AccessLog:
    def __init__(self, size: int, grain: int = MAX_GRAIN, kept: int = KEPT_CELLS) -> None:
        self.grain = grain
        self._count = -(-size // grain)
        self._marks: dict[str, Array] = {}
        self._by_time: dict[int, Access] = {}
        self._weights: deque[tuple[int, int]] = deque()
        self._room = kept

    def marks(self, name: str) -> Array:
        """A number for each cell, at first 0. Those named by a mode are the heads of its chains."""
        if name not in self._marks:
            self._marks[name] = np.zeros(self._count, np.int32)
        return self._marks[name]

    def has(self, name: str) -> bool:
        return name in self._marks

    def cells(self, starts: Array, size: int) -> Array:
        """Of the runs of `size` bytes at `starts`. Cells that were worked out before may be out of date afterwards."""
        if self.grain > 1 and (bits := (int(np.bitwise_or.reduce(starts, axis=None)) | size) % self.grain):
            parts = self.grain // (bits & -bits)
            self.grain, self._count = self.grain // parts, self._count * parts
            self._marks = {name: np.repeat(each, parts) for name, each in self._marks.items() if name != "scratch"}
        firsts = starts.ravel() >> self.grain.bit_length() - 1 if self.grain > 1 else starts.ravel()
        return firsts if size == self.grain else (firsts[:, None] + np.arange(size // self.grain)).ravel()

    def begin(self, ordering: Ordering, mode: Mode, starts: Array, size: int, threads: Array) -> Access:
        """`threads` access a row of `starts` each."""
        cells = self.cells(starts, size)
        return Access(mode, ordering.tick(), ordering.operation, ordering.threads.first, threads, self.grain, cells)

    def keep(self, access: Access) -> None:
        heads = self.marks(access.mode)
        access.before = before if (before := heads[access.cells]).any() else None
        heads[access.cells] = access.time
        self._by_time[access.time] = access
        self._weights.append((access.time, len(access.cells) + _OVERHEAD))
        self._room -= self._weights[-1][1]
        while self._room < 0 and len(self._weights) > 1:
            time, weight = self._weights.popleft()
            del self._by_time[time]
            self._room += weight

    def cut(self, cells: Array, modes: Iterable[Mode]) -> None:
        """Ends the chains of these cells."""
        for mode in filter(self.has, modes):
            self._marks[mode][cells] = 0

    def pairs(
        self, later: Access, mode: Mode, floors: Array | None, among: Array | None = None, skips_proxied: bool = False
    ) -> Iterator[Pairs]:
        """With the accesses of `mode` that came after `floors`, a time for each row, at `among` of its cells.

        Every reader is listed. Of the writers of one cell in one access, the first and the last stand for them all.
        """
        for earlier, at in self._meetings(later, mode, floors, among):
            if skips_proxied and earlier.proxied:
                continue
            cells, seconds, firsts = later.cells[at], later.threads[at], earlier.threads + (earlier.first - later.first)
            if mode in (Mode.READ, Mode.POLL):
                for users in self.users(cells, seconds, earlier.cells):
                    yield Pairs(earlier, firsts, later, users, earlier.cells).only(users >= 0)
            else:
                for users in self.users(earlier.cells, earlier.threads, cells):
                    yield Pairs(earlier, users + (earlier.first - later.first), later, seconds, cells)

    def users(self, cells: Array, threads: Array, at: Array) -> list[Array]:
        """For each cell `at`, the last of the `threads` that go with it in `cells`, or -1. Then any other first."""
        scratch = self.marks("scratch")
        scratch[at] = -1
        scratch[cells] = threads
        last = scratch[at].astype(np.intp)
        scratch[cells[::-1]] = threads[::-1]
        first = scratch[at].astype(np.intp)
        return [last] if (first == last).all() else [last, first]

    def _previous(self, access: Access, cells: Array) -> Array:
        """For some of its cells, the time that it replaced."""
        if access.before is None:
            return np.zeros(len(cells), np.int32)
        scratch = self.marks("scratch")
        scratch[access.cells] = access.before
        return np.asarray(scratch[cells])

    def _meetings(
        self, later: Access, mode: Mode, floors: Array | None, among: Array | None
    ) -> Iterator[tuple[Access, Array]]:
        if mode not in self._marks:
            return
        times = self._marks[mode][later.cells]
        if times.max() <= (0 if floors is None else floors.min()):
            return
        limits = np.zeros_like(times) if floors is None else np.repeat(floors, len(times) // len(floors))
        at = np.flatnonzero(times > limits if among is None else (times > limits) & among)
        times = times[at]
        for _ in range(CHAIN_LENGTH):
            if not len(at):
                return
            following = np.zeros_like(times)
            for time in np.unique(times).tolist() if times.min() < times.max() else times[:1].tolist():
                if earlier := self._by_time.get(time):
                    earlier.refine(self.grain)
                    yield earlier, at[here := times == time]
                    following[here] = self._previous(earlier, later.cells[at[here]])
            more = following > limits[at]
            at, times = at[more], following[more]
