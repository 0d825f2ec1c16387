"""Asynchronous accesses to shared or tensor memory.

Their data moves when they are issued. But they stay *in flight* until a wait covers them, and a thread that touches
their bytes must know of that wait, by having made it or through a barrier.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.ordering import Ordering
from layoutfuzz.emulator.races import History, race_between
from layoutfuzz.emulator.threads import Threads

IN_FLIGHT = "no wait for an asynchronous access"
UNFENCED = "no proxy fence before an asynchronous access"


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
    places: Array
    issuers: Array  # one for each place
    queue: Queue | None  # None for one that reports to an mbarrier
    groups: Array  # for each place, how many groups its issuer had committed
    waited_at: Array  # for each place, when its issuer waited for it, or 0
    seen_at: Array  # for each thread, when it first saw the mbarrier's phase end, or 0
    over_at: int = 0  # a time by which some thread knew all of it to be over

    @cached_property
    def bounds(self) -> tuple[int, int]:
        return int(self.places.min()), int(self.places.max())

    def see(self, threads: Array, now: int) -> None:
        self.seen_at[threads[self.seen_at[threads] == 0]] = now
        self.over_at = self.over_at or now


Exemption = Callable[[PendingAccess], bool]  # whether an access may overlap this one


@dataclass(frozen=True)
class _Fence:
    times: Array  # for each thread, when it made this fence, or 0
    clock: Array  # what those threads knew


class PendingAccesses:
    def __init__(self, threads: Threads, ordering: Ordering, history: History) -> None:
        self._threads = threads
        self._ordering = ordering
        self._history = history
        self._committed: dict[Queue | None, Array] = defaultdict(lambda: np.zeros(threads.count, np.int32))
        self._fences: list[_Fence] = []
        self._proxy_writes: list[int] = []  # their times
        self.open: list[PendingAccess] = []  # those that some thread may not know to be over

    def launch(self, places: Array, threads: Array, writes: bool, queue: Queue | None) -> PendingAccess:
        """For the access that `threads` have just made, with a row of `places` each."""
        issuers, history = np.repeat(threads, places.shape[1]), self._history
        groups = self._committed[queue][issuers]
        never = np.zeros_like(groups), np.zeros(self._threads.count, np.int32)
        flight = PendingAccess(history.operation, writes, places.ravel(), issuers, queue, groups, *never)
        if writes and queue not in _OF_THREADS:
            self.needs_no_fence()
        self.open.append(flight)
        return flight

    def needs_no_fence(self) -> None:
        """The write just made is one that the asynchronous proxy sees at once."""
        self._proxy_writes.append(self._ordering.now)

    def commit(self, queue: Queue, threads: Array) -> None:
        self._committed[queue][threads] += 1

    def is_uncommitted(self, flight: PendingAccess) -> bool:
        return bool((flight.groups == self._committed[flight.queue][flight.issuers]).all())

    def wait(self, queue: Queue, active: Array, left: int) -> None:
        """Each active thread waits for all but its last `left` groups."""
        now = self._ordering.tick()
        for flight in (each for each in self.open if each.queue is queue and not each.over_at):
            old_enough = flight.groups < self._committed[queue][flight.issuers] - left
            flight.waited_at[active[flight.issuers] & old_enough & (flight.waited_at == 0)] = now
            flight.over_at = now if flight.waited_at.all() else 0

    def check(self, places: Array, threads: Array, writes: bool, exempt: Exemption | None = None) -> None:
        """`threads` are about to access a row of `places` each."""
        settled = self._ordering.settled
        self.open = [each for each in self.open if not 0 < each.over_at <= settled]
        low, high = int(places.min()), int(places.max())
        near = (flight for flight in self.open if flight.bounds[0] <= high and low <= flight.bounds[1])
        rivals = [flight for flight in near if (writes or flight.writes) and not (exempt and exempt(flight))]
        if self._history.race or not rivals:
            return
        users = self._history.users_of(places.ravel(), np.repeat(threads, places.shape[1]))
        for flight in rivals:
            met = np.flatnonzero(users[0, flight.places] >= 0)
            for later in users[:, flight.places[met]] if len(met) else ():
                if not (safe := self._know_it_is_over(flight, met, later)).all():
                    self._report_early(flight, int(met[safe.argmin()]), int(later[safe.argmin()]), writes)
                    return

    def _know_it_is_over(self, flight: PendingAccess, met: Array, later: Array) -> Array:
        if flight.queue is None:
            return np.asarray(self._ordering.follow_any(flight.seen_at)[later])
        waited_at = flight.waited_at[met]
        return np.asarray((waited_at > 0) & self._ordering.precedes(flight.issuers[met], waited_at, later))

    def fence(self, threads: Array) -> None:
        """Whatever these threads know to be written becomes visible to TMA and the tensor cores."""
        now = self._ordering.tick()
        times = np.zeros(self._threads.count, np.int32)
        times[threads] = now
        self._fences.append(_Fence(times, self._ordering.release(threads, now)))

    def check_fenced(self, places: Array, threads: Array) -> None:
        """`threads` are about to access a row of `places` each through the asynchronous proxy."""
        writers, times = self._history.last_changes(places)
        unfenced = (times > 0) & ~np.isin(times, self._proxy_writes)
        for fence in reversed(self._fences):
            if not unfenced.any():
                return
            follows = self._ordering.follow_any(fence.times)[threads]
            unfenced &= ~(follows[:, None] & (fence.clock[writers] >= times))
        if unfenced.any() and not self._history.race:
            (row, column), name, now = np.argwhere(unfenced)[0], self._threads.name, self._history.operation
            said = (
                f"{name(writers[row, column])} wrote it, and no `fence.proxy.async` lies between that and `{now.text}`"
            )
            detail = f"{self._history.byte_name(places[row, column])}: {said} by {name(threads[row])}"
            self._history.race = race_between(UNFENCED, detail, self._history.writes[times[row, column]], now)

    def check_exit(self) -> None:
        """TMA goes on using the memory of a CTA that has gone."""
        for flight in self.open:
            if flight.queue not in _OF_THREADS and not flight.over_at and not self._history.race:
                detail = f"the kernel can end before `{flight.operation.text}` is over"
                self._history.race = race_between(IN_FLIGHT, detail, flight.operation)

    def _report_early(self, flight: PendingAccess, index: int, thread: int, writes: bool) -> None:
        name, now = self._threads.name, self._history.operation
        early = f"the {'write' if writes else 'read'} `{now.text}` by {name(thread)}"
        pending = f"`{flight.operation.text}` by {name(flight.issuers[index])} may still be in flight"
        detail = f"{self._history.byte_name(flight.places[index])}: {pending} at {early}"
        self._history.race = race_between(IN_FLIGHT, detail, flight.operation, now)
