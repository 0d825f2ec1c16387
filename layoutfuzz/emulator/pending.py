"""Asynchronous accesses to shared or tensor memory.

Their data moves when they are issued. But they stay *in flight* until a wait covers them, and a thread that touches
their bytes must know of that wait, by having made it or through a barrier.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.accesses import Mode
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.ordering import Ordering
from layoutfuzz.emulator.races import ClusterHistory, race_between

IN_FLIGHT = "no wait for an asynchronous access"


class Queue(StrEnum):
    """Each thread commits and waits for groups in each of these separately."""

    COPY = "cp.async"
    BULK = "bulk copy"
    PRODUCT = "wgmma"
    DIRECT = "direct-to-shared load"
    TILE = "tensor copy"
    TENSOR_LOAD = "tcgen05.ld"
    TENSOR_STORE = "tcgen05.st"


# Those that are not of the asynchronous proxy.
_OF_THREADS = (Queue.COPY, Queue.DIRECT, Queue.TILE, Queue.TENSOR_LOAD, Queue.TENSOR_STORE)


@dataclass(eq=False)
class PendingAccess:
    operation: Operation
    writes: bool
    places: Array  # a row for each issuer
    size: int  # of the run at each place
    issuers: Array
    queue: Queue | None  # None for one that reports to an mbarrier
    bounds: tuple[int, int]  # of the places that it touches, counted from the start of each program's
    groups: Array  # for each issuer, how many groups it had committed
    waited_at: Array  # for each issuer, when it waited for this, or 0
    seen_at: Array  # for each thread, when it first saw the mbarrier's phase end, or 0
    under_way: set[int]  # the programs in which nobody knows it to be over
    over_at: dict[int, int] = field(default_factory=dict)  # for the others, since when, until all their threads know

    def see(self, threads: Array, now: int) -> None:
        self.seen_at[threads[self.seen_at[threads] == 0]] = now
        self.end(self.under_way, now)

    def end(self, programs: set[int], now: int) -> None:
        self.over_at |= dict.fromkeys(programs, now)
        self.under_way = self.under_way - programs

    def is_settled(self, ordering: Ordering) -> bool:
        """Whether every thread knows it to be over."""
        if self.over_at:
            self.over_at = {each: at for each, at in self.over_at.items() if at > ordering.settled_in(each)}
        return not self.under_way and not self.over_at

    def concerns(self, programs: set[int]) -> bool:
        return not (programs.isdisjoint(self.under_way) and programs.isdisjoint(self.over_at))


Exemption = Callable[[PendingAccess], bool]  # whether an access may overlap this one


class PendingAccesses:
    def __init__(self, ordering: Ordering, history: ClusterHistory) -> None:
        self._threads = threads = ordering.threads
        self._ordering = ordering
        self._history = history
        self._committed: dict[Queue | None, Array] = defaultdict(lambda: np.zeros(threads.count, np.int32))
        self.open: list[PendingAccess] = []  # those that some thread may not know to be over

    def launch(self, places: Array, threads: Array, writes: bool, queue: Queue | None, size: int = 1) -> PendingAccess:
        """For the access that `threads` have just made, with a row of `places` each."""
        if queue not in _OF_THREADS:
            self.needs_no_fence()
        groups, bounds = self._committed[queue][threads], self._bounds(places, threads, size)
        never = np.zeros_like(groups), np.zeros(self._threads.count * (queue is None), np.int32)
        what = self._ordering.operation, writes, places, size, threads, queue, bounds
        self.open.append(PendingAccess(*what, groups, *never, self._programs(threads)))
        return self.open[-1]

    def needs_no_fence(self) -> None:
        """The access just made is one that the asynchronous proxy sees at once."""
        access = self._history.latest
        assert access
        access.proxied = True
        if access.mode is Mode.WRITE:
            self._history.log.cut(access.cells, [Mode.READ])

    def commit(self, queue: Queue, threads: Array) -> None:
        self._committed[queue][threads] += 1

    def is_uncommitted(self, flight: PendingAccess) -> bool:
        """In some program, since others may have gone ahead."""
        return bool((flight.groups == self._committed[flight.queue][flight.issuers]).any())

    def wait(self, queue: Queue, active: Array, left: int) -> None:
        """Each active thread waits for all but its last `left` groups."""
        now, programs = self._ordering.tick(), self._programs(np.flatnonzero(active))
        for flight in self.open:
            if flight.queue is queue and not programs.isdisjoint(flight.under_way):
                old_enough = flight.groups < self._committed[queue][flight.issuers] - left
                if (ends := active[flight.issuers] & old_enough & (flight.waited_at == 0)).any():
                    flight.waited_at[ends] = now
                    flight.end(flight.under_way - self._programs(flight.issuers[flight.waited_at == 0]), now)

    def check(
        self, places: Array, threads: Array, writes: bool, exempt: Exemption | None = None, size: int = 1
    ) -> None:
        """`threads` are about to access a row of `places` each."""
        (low, high), programs = self._bounds(places, threads, size), self._programs(threads)
        near = [each for each in self.open if each.bounds[0] <= high and low <= each.bounds[1]]
        near = [each for each in near if (writes or each.writes) and each.concerns(programs)]
        if settled := {each for each in near if each.is_settled(self._ordering)}:
            self.open = [each for each in self.open if each not in settled]
        rivals = [each for each in near if each.concerns(programs) and not (exempt and exempt(each))]
        if self._history.race or not rivals:
            return
        log = self._history.log
        cells = log.cells(places, size)
        makers = np.repeat(threads, len(cells) // len(threads))
        for flight in rivals:
            theirs = log.cells(flight.places, flight.size)
            for users in log.users(cells, makers, theirs):
                if len(met := np.flatnonzero(users >= 0)):
                    rows = met // (len(theirs) // len(flight.issuers))
                    if not (safe := self._know_it_is_over(flight, rows, users[met])).all():
                        at = met[index := safe.argmin()]
                        self._report_early(flight, rows[index], theirs[at] * log.grain, users[at], writes)
                        return

    def _programs(self, threads: Array) -> set[int]:
        if self._threads.programs == 1:
            return {0} if len(threads) else set()
        return set(np.flatnonzero(np.bincount(self._threads.program[threads])).tolist())

    def _bounds(self, places: Array, threads: Array, size: int) -> tuple[int, int]:
        if self._threads.programs > 1:
            places = places - self._threads.program[threads, None] * (self._history.size * self._threads.ctas)
        return int(places.min()), int(places.max()) + size - 1

    def _know_it_is_over(self, flight: PendingAccess, rows: Array, later: Array) -> Array:
        if flight.queue is None:
            return self._ordering.follow_any(flight.seen_at, later)
        waited_at = flight.waited_at[rows]
        return np.asarray((waited_at > 0) & self._ordering.precedes(flight.issuers[rows], waited_at, later))

    def check_exit(self) -> None:
        """TMA goes on using the memory of a CTA that has gone."""
        for flight in self.open:
            if flight.queue not in _OF_THREADS and flight.under_way and not self._history.race:
                detail = f"the kernel can end before `{flight.operation.text}` is over"
                self._history.race = race_between(IN_FLIGHT, detail, flight.operation)

    def _report_early(self, flight: PendingAccess, row: int, place: int, thread: int, writes: bool) -> None:
        name, now = self._threads.name, self._ordering.operation
        early = f"the {'write' if writes else 'read'} `{now.text}` by {name(thread)}"
        pending = f"`{flight.operation.text}` by {name(flight.issuers[row])} may still be in flight"
        detail = f"{self._history.byte_name(place)}: {pending} at {early}"
        self._history.race = race_between(IN_FLIGHT, detail, flight.operation, now)
