"""The memory of a cluster. Every access is checked for alignment, bounds and races.

An access is made by some threads at once, with a row of `places` each. At each place stands a run of `size` elements.
"""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.accesses import MAX_GRAIN
from layoutfuzz.emulator.garbage import Garbage
from layoutfuzz.emulator.ordering import Order, Ordering
from layoutfuzz.emulator.pending import Exemption, PendingAccess, PendingAccesses, Queue
from layoutfuzz.emulator.races import ClusterHistory, Update, gather, scatter
from layoutfuzz.errors import OUT_OF_BOUNDS, KernelFault

_CTA_SHIFT = 24
CTA_WINDOW = 1 << _CTA_SHIFT  # a shared address has the CTA's rank in the cluster above its lowest 24 bits


def require(valid: Array, symptom: str, say: Callable[[int], str]) -> None:
    if not valid.all():
        raise KernelFault("fault", symptom, say(int(valid.argmin())))


def require_aligned(addresses: Array, alignment: int, say: Callable[[int], str]) -> None:
    if alignment & alignment - 1 or int(np.bitwise_or.reduce(addresses)) % alignment:
        require(addresses % alignment == 0, "misaligned address", say)


class WatchedMemory:
    def __init__(self, ordering: Ordering, history: ClusterHistory, garbage: Garbage) -> None:
        self.data = history.data
        self.history = history
        self.pending = PendingAccesses(ordering, history)
        self._ordering = ordering
        self._threads = ordering.threads
        self._garbage = garbage
        self._written = np.zeros(len(self.data), bool)
        self.spy: Callable[[bool], None] | None = None  # is told of each access, and whether it writes

    def _begin(self, places: Array, threads: Array, writes: bool, exempt: Exemption | None, size: int) -> None:
        if self.spy:
            self.spy(writes)
        if self.pending.open:
            self.pending.check(places, threads, writes, exempt, size)

    def read(
        self, places: Array, threads: Array, exempt: Exemption | None = None, size: int = 1, order: Order = Order.PLAIN
    ) -> Array:
        self._begin(places, threads, False, exempt, size)
        self._garbage.used = self._garbage.used or not gather(self._written, places, size).all()
        return self.history.read(self._ordering, places, size, threads, order)

    def write(
        self,
        places: Array,
        threads: Array,
        values: Array,
        exempt: Exemption | None = None,
        size: int = 1,
        order: Order = Order.PLAIN,
    ) -> None:
        self._begin(places, threads, True, exempt, size)
        self.history.write(self._ordering, places, size, threads, values, order)
        scatter(self._written, places, size, np.ones(size, bool))

    def forget(self, places: Array) -> None:
        """What these bytes hold is not defined any more."""
        self.data[places], self._written[places] = self._garbage.fill(places.size).reshape(places.shape), False


class SharedMemory(WatchedMemory):
    def __init__(self, ordering: Ordering, size: int, base: int, garbage: Garbage, exact: bool) -> None:
        threads = ordering.threads
        self._stride = -(-size // MAX_GRAIN) * MAX_GRAIN  # so that every CTA's memory starts with a whole cell
        data = garbage.fill(self._stride * threads.ctas * threads.programs)
        super().__init__(ordering, ClusterHistory(data, ordering, "shared byte {}".format, exact), garbage)
        self._size = size
        self._base = base

    def of_last_program(self) -> Array:
        """One row for each CTA."""
        blocks = self._threads.ctas * self._threads.programs
        return self.data.reshape(blocks, self._stride)[-self._threads.ctas :, : self._size].copy()

    def own_base(self) -> Array:
        """For each thread, the address of its CTA's first byte."""
        return np.asarray(self._threads.cta * CTA_WINDOW + self._base)

    def locate(self, addresses: Array, size: int, threads: Array, alignment: int = 0, any_cta: bool = False) -> Array:
        """The index in `data` of each access's first byte. Each thread has one address, or a row of them."""
        among = (threads, None) if addresses.ndim == 2 else threads
        given = addresses.astype(np.int64)
        cta, offsets = given >> _CTA_SHIFT, (given & CTA_WINDOW - 1) - self._base

        def say(index: int) -> str:
            rank, thread = cta.flat[index], threads[index * len(threads) // given.size]
            place = f"shared byte {offsets.flat[index]} of {self._size}" + (f" in CTA {rank}" if rank else "")
            return f"{self._threads.name(thread)} accesses {size} bytes at {place}"

        require_aligned(offsets.ravel(), alignment or size, say)
        reachable = cta < self._threads.ctas if any_cta else cta == self._threads.cta[among]
        require(reachable & (offsets >= 0) & (offsets <= self._size - size), OUT_OF_BOUNDS, say)
        blocks = self._threads.program[among] * self._threads.ctas + cta if any_cta else self._threads.block[among]
        return np.asarray(blocks * self._stride + offsets)

    def copy_in(self, places: Array, threads: Array, values: Array, queue: Queue, size: int = 1) -> PendingAccess:
        """A layout that repeats elements brings each again, which one commit group may do."""

        def repeats(flight: PendingAccess) -> bool:
            return self.pending.is_uncommitted(flight) and bool((gather(self.data, places, size) == values).all())

        self.write(places, threads, values, repeats, size)
        return self.pending.launch(places, threads, True, queue, size)

    def atomic(
        self, starts: Array, threads: Array, dtype: np.dtype[np.generic], update: Update, order: Order = Order.RELAXED
    ) -> Array:
        places, size = starts[:, None], dtype.itemsize
        self._begin(places, threads, True, None, size)
        if self.spy:
            self.spy(False)
        self._garbage.used |= not gather(self._written, places, size).all()
        scatter(self._written, places, size, np.ones(size, bool))
        return self.history.update(self._ordering, starts, dtype, threads, update, order)
