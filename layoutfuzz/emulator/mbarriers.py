"""A barrier in shared memory that counts arrivals and bytes, phase after phase."""

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.ordering import Ordering
from layoutfuzz.emulator.pending import PendingAccess
from layoutfuzz.errors import KernelFault


class Mbarrier:
    def __init__(self, count: int, ordering: Ordering) -> None:
        self._count = self._pending = count
        self._ordering = ordering
        self._bytes = 0  # expected less landed; it may dip below 0
        self._released: list[Array] = []  # the clocks of this phase's arrivals
        self._landing: list[PendingAccess] = []
        self._clock: Array | None = None  # of the last phase that ended
        self._landed: list[PendingAccess] = []
        self.phase = 0

    def expect(self, count: int) -> None:
        self._bytes += count

    def arrive(self, thread: Array, count: int) -> None:
        if count > self._pending:
            raise KernelFault(
                "fault", "too many arrivals", f"{count} arrive at an mbarrier that waits for {self._pending}"
            )
        self._pending -= count
        self._release(thread)

    def land(self, flight: PendingAccess, issuers: Array) -> None:
        self._bytes -= flight.places.size * flight.size
        self._landing.append(flight)
        self._release(issuers)

    def cover(self, pending: list[PendingAccess]) -> None:
        """These are over once the current phase is."""
        self._landing += pending

    def _release(self, threads: Array) -> None:
        self._released.append(self._ordering.release(threads, self._ordering.now))
        if not self._pending and not self._bytes:
            self._clock, self._released = np.max(self._released, axis=0), []
            self._landed, self._landing = self._landed + self._landing, []
            self._pending, self.phase = self._count, self.phase + 1

    def observe(self, threads: Array) -> None:
        """`threads` have seen the last phase end."""
        if self._clock is not None:
            self._ordering.acquire(threads, self._clock)
        now = self._ordering.tick()
        for flight in self._landed:
            flight.see(threads, now)
        self._landed = [flight for flight in self._landed if not flight.is_settled(self._ordering)]

    @property
    def state(self) -> tuple[int, int, int]:
        """All that decides when a wait on it ends."""
        return self.phase & 1, self._pending, self._bytes

    def __str__(self) -> str:
        return f"phase {self.phase} of that mbarrier lacks {self._pending} arrivals and {self._bytes} bytes"
