"""Which accesses happen before which, as vector clocks.

Time counts accesses to shared memory. A clock says, for each thread, up to what time its accesses are known to be
over. Threads that last synchronised together share one clock, so there are few.
"""

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.threads import Threads

_MAX_IDLE_CLOCKS = 64


class Ordering:
    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self.now = 0
        self.settled = 0  # every access up to this time is over, for every thread
        self.settled_in_cta = np.zeros(threads.ctas, np.int32)  # likewise, among the threads of each CTA
        self._clocks = np.zeros((1, threads.count), np.int32)
        self.clock_of = np.zeros(threads.count, np.intp)

    def precedes(self, earlier: Array, times: Array | int, later: Array) -> Array:
        """Whether what `earlier` threads did at `times` is over for the `later` ones, pair by pair."""
        together = self._threads.lanes if self._threads.lockstep else 1
        return np.asarray((earlier // together == later // together) | self.knows(later, earlier, times))

    def knows(self, later: Array | int, earlier: Array, times: Array | int) -> Array:
        return np.asarray(self._clocks[self.clock_of[later], earlier] >= times)

    def follow_any(self, times: Array) -> Array:
        """Which threads have made an event, or know of one. `times` has each thread's own, or 0."""
        makers = times > 0
        knowing = np.asarray((self._clocks[:, makers] >= times[makers]).any(axis=1))
        return np.asarray(makers | knowing[self.clock_of])

    def tick(self) -> int:
        """The time of an event that is no access."""
        self.now += 1
        return self.now

    def release(self, threads: Array, times: Array | int) -> Array:
        """A clock of all that `threads` had done or learnt by `times`."""
        clock: Array = self._clocks[self._clocks_of(threads)].max(axis=0)
        clock[threads] = np.maximum(clock[threads], times)
        return clock

    def acquire(self, threads: Array, clock: Array) -> None:
        old = self._clocks_of(threads)
        merged = np.maximum(self._clocks[old], clock)
        if (merged == clock).all():
            self.clock_of[threads], merged = len(self._clocks), merged[:1]
        else:
            self.clock_of[threads] = len(self._clocks) + np.searchsorted(old, self.clock_of[threads])
        self._clocks = np.concatenate([self._clocks, merged])
        if len(self._clocks) > _MAX_IDLE_CLOCKS + self._threads.count // self._threads.lanes:
            used, self.clock_of = np.unique(self.clock_of, return_inverse=True)
            self._clocks = self._clocks[used]
        self._settle(threads, clock)

    def synchronise(self, threads: Array) -> None:
        self.acquire(threads, self.release(threads, self.now))

    def _clocks_of(self, threads: Array) -> Array:
        return np.flatnonzero(np.bincount(self.clock_of[threads]))

    def _settle(self, threads: Array, clock: Array) -> None:
        """Lets the race checks skip, and then forget, what a barrier of a whole CTA or cluster has ordered."""
        size = self._threads.per_cta
        if len(threads) == self._threads.count:
            self.settled = max(self.settled, int(clock.min()))
        if len(threads) >= size:
            whole = np.bincount(threads // size, minlength=self._threads.ctas) == size
            self.settled_in_cta = np.maximum(self.settled_in_cta, whole * clock.reshape(-1, size).min(axis=1))
