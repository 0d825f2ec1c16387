"""Barriers, in two halves: a thread arrives, and later waits until all the others have."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.ordering import Ordering
from layoutfuzz.emulator.threads import Threads


class _Barrier:
    def __init__(self, count: int) -> None:
        self.arrived = np.zeros(count, bool)
        self.arrived_at = np.zeros(count, np.int32)
        self.passed = np.zeros(count, bool)
        self.will_wait = np.zeros(count, bool)
        self.clocks: list[tuple[Array, Array]] = []  # threads that have yet to wait, and what they then learn


class Barriers:
    def __init__(self, threads: Threads, ordering: Ordering) -> None:
        self._threads = threads
        self._ordering = ordering
        self._barriers: dict[Hashable, _Barrier] = defaultdict(lambda: _Barrier(threads.count))

    def arrive(self, key: Hashable, active: Array, span: int, needed: int | None = None, waits: bool = True) -> None:
        """Each run of `span` threads, a CTA or the cluster, has its own barrier `key`, which opens at `needed`."""
        barrier = self._barriers[key]
        barrier.arrived |= active
        barrier.arrived_at[active] = self._ordering.now
        barrier.will_wait[active] = waits
        if not (opens := barrier.arrived.reshape(-1, span).sum(axis=1) >= (needed or span)).any():
            return
        members = barrier.arrived & np.repeat(opens, span)
        for meeting in self._ordering.meetings(members, span, barrier.arrived_at):
            clock = self._ordering.release(meeting[0], barrier.arrived_at[meeting[0]])
            barrier.clocks.append((meeting[barrier.will_wait[meeting]], clock))
        barrier.arrived &= ~members
        barrier.passed |= members & barrier.will_wait

    def is_open(self, key: Hashable) -> Array:
        return self._barriers[key].passed

    def leave(self, key: Hashable, active: Array) -> None:
        barrier = self._barriers[key]
        barrier.passed = barrier.passed & ~active
        for waiters, clock in barrier.clocks:
            if len(leaving := waiters[active[waiters]]):
                self._ordering.acquire(leaving, clock)
        barrier.clocks = [(left, clock) for each, clock in barrier.clocks if len(left := each[~active[each]])]

    def synchronise_warps(self, active: Array) -> None:
        ordering = self._ordering
        for meeting in ordering.meetings(active, self._threads.lanes):
            ordering.acquire(meeting.ravel(), ordering.release(meeting[0], ordering.now))
