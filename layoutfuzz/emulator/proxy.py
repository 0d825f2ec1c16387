"""Proxy fences. TMA and the tensor cores reach shared memory by another way than threads do, the *asynchronous proxy*.

A barrier does not order the two. A fence must follow the thread's access and precede the asynchronous one.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.accesses import Mode, Pairs
from layoutfuzz.emulator.ordering import Ordering
from layoutfuzz.emulator.races import ClusterHistory, race_between

UNFENCED = "no proxy fence before an asynchronous access"
_KEPT_FENCES = 64  # every thread is taken to follow older ones


class _Fence(NamedTuple):
    times: Array  # for each thread, when it made this fence, or 0
    covered: Array  # for each thread, the time up to which those of its program who made it knew of its accesses


class ProxyFences:
    def __init__(self, ordering: Ordering, history: ClusterHistory) -> None:
        self._ordering = ordering
        self._history = history
        self._fences: deque[_Fence] = deque()
        self._covered = np.zeros(ordering.threads.count, np.int32)  # by the fences that are no longer kept
        self._floors = self._covered.copy()  # for each thread, the time up to which its own fences cover everything

    def fence(self, active: Array) -> None:
        ordering, threads = self._ordering, self._ordering.threads
        now, covered = ordering.tick(), np.zeros_like(self._covered)
        for meeting in ordering.meetings(active, threads.per_program):
            threads.by_program(covered)[threads.program[meeting[:, 0]]] = ordering.release(meeting[0], now)
        self._fences.append(_Fence(active * np.int32(now), covered))
        np.copyto(self._floors, ordering.settled, where=active)
        if len(self._fences) > _KEPT_FENCES:
            np.maximum(self._covered, self._fences.popleft().covered, out=self._covered)

    def check(self, places: Array, threads: Array, writes: bool, size: int = 1) -> None:
        """`threads` are about to access a row of `places` each through the asynchronous proxy."""
        log = self._history.log
        access = log.begin(self._ordering, Mode.WRITE if writes else Mode.READ, places, size, threads)
        for mode in (Mode.WRITE, Mode.ATOMIC, *[Mode.READ] * writes):
            for pairs in log.pairs(access, mode, self._floors[threads], skips_proxied=True):
                if not self._history.race and len(unfenced := self._unfenced(pairs)):
                    self._report(pairs.only(unfenced))

    def _unfenced(self, pairs: Pairs) -> Array:
        time = pairs.earlier.time
        left = np.flatnonzero(self._covered[pairs.firsts] < time)
        for fence in reversed(self._fences):
            if not len(left):
                break
            if (covered := fence.covered[pairs.firsts[left]] >= time).any():
                left = left[~(covered & self._ordering.follow_any(fence.times, pairs.seconds[left]))]
        return left

    def _report(self, pairs: Pairs) -> None:
        earlier, now, name = pairs.earlier, pairs.later.operation, self._ordering.threads.name
        did = f"{name(pairs.firsts[0])} {'read' if earlier.mode is Mode.READ else 'wrote'} it"
        said = f"{did}, and no `fence.proxy.async` lies between that and `{now.text}` by {name(pairs.seconds[0])}"
        place = self._history.byte_name(pairs.cells[0] * self._history.log.grain)
        self._history.race = race_between(UNFENCED, f"{place}: {said}", earlier.operation, now)
