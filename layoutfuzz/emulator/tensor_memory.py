"""Tensor memory: for each CTA, 128 rows of 512 words. An address has the row in its upper half."""

from collections import defaultdict

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.garbage import Garbage
from layoutfuzz.emulator.memory import WatchedMemory
from layoutfuzz.emulator.ordering import Ordering
from layoutfuzz.emulator.pending import PendingAccess
from layoutfuzz.emulator.races import ClusterHistory
from layoutfuzz.errors import OUT_OF_BOUNDS, KernelFault

ROWS, COLUMNS = 128, 512
_SIZES = (32, 64, 128, 256, 512)


class TensorMemory(WatchedMemory):
    def __init__(self, ordering: Ordering, garbage: Garbage) -> None:
        blocks = ordering.threads.ctas * ordering.threads.programs
        data = garbage.fill(4 * ROWS * COLUMNS * blocks).view(np.uint32)
        super().__init__(ordering, ClusterHistory(data, ordering, _name, exact=True, grain=1), garbage)
        self._allocated = np.zeros((blocks, COLUMNS), bool)
        self.issued: dict[int, list[PendingAccess]] = defaultdict(list)  # by thread, what its next commit covers
        self.collected: dict[int, Array] = {}  # by thread, the operand that it has left in the tensor core

    def allocate(self, thread: int, count: int) -> int:
        """From the top, so that code which forgets to add the base goes wrong."""
        taken = self._allocated[self._threads.block[thread]]
        free = np.flatnonzero(~taken.reshape(-1, count).any(axis=1)) if count in _SIZES else np.empty(0)
        if not len(free):
            raise KernelFault("fault", "illegal instruction", f"there are no {count} columns of tensor memory to take")
        start = int(free[-1]) * count
        taken[start : start + count] = True
        return start

    def free(self, thread: int, start: int, count: int) -> None:
        threads = np.array([thread])
        places = self.locate(threads, np.array([start]), *np.ix_(range(ROWS), range(count)))
        self.pending.check(places, threads, True, lambda flight: flight.queue is not None)
        self._allocated[self._threads.block[thread], start : start + count] = False

    def locate(self, threads: Array, addresses: Array, rows: Array, columns: Array) -> Array:
        """For each thread, the places of the cells that lie so many `rows` and `columns` past its address."""
        first_row, first_column = np.divmod(addresses.astype(np.int64)[:, None], 1 << 16)
        down, across = (each.ravel() for each in np.broadcast_arrays(rows, columns))
        row, column, cta = first_row + down, first_column + across, self._threads.block[threads, None]
        if not (valid := (row < ROWS) & (column < COLUMNS) & self._allocated[cta, column % COLUMNS]).all():
            at = np.unravel_index(valid.argmin(), valid.shape)
            said = f"{self._threads.name(int(threads[at[0]]))} accesses row {row[at]}, column {column[at]}"
            raise KernelFault("fault", OUT_OF_BOUNDS, f"{said} of tensor memory, which it lacks")
        return np.asarray((cta * ROWS + row) * COLUMNS + column)

    def check_exit(self) -> None:
        if self._allocated.any():
            raise KernelFault("fault", "illegal instruction", "the kernel ends with tensor memory still allocated")


def _name(place: int) -> str:
    return f"row {place // COLUMNS}, column {place % COLUMNS} of tensor memory"
