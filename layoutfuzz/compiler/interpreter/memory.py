"""Global memory for the interpreter, which would otherwise follow any pointer within its own process."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from layoutfuzz.compiler.interpreter.footprint import Accesses, Footprint
from layoutfuzz.elements import Array
from layoutfuzz.errors import OUT_OF_BOUNDS, KernelFault, Unsupported

_ALIGNMENT = 16
MAX_IDLE_READS = 2000  # atomic or volatile, by one program, while nothing changes


class Memory:
    """Copies of the launch's regions, which keep their addresses."""

    def __init__(self, regions: Mapping[int, Array]) -> None:
        self._starts = np.array([0, *sorted(regions)], np.uint64)
        self._sizes = np.array([0, *(len(regions[start]) for start in sorted(regions))], np.uint64)
        rooms = (self._sizes // _ALIGNMENT + 2) * _ALIGNMENT
        self._places = np.cumsum(rooms) - rooms + self._starts % _ALIGNMENT
        self._data = np.zeros(int(rooms.sum()), np.uint8)
        for start, view in self.regions.items():
            view[:] = regions[start]
        self._updated: set[int] = set()
        self.contended = False  # whether two atomics met at one address
        self._reads, self._writes = Accesses(), Accesses()
        self.begin(0)

    def begin(self, program: int) -> None:
        self._program, self._idle_reads = program, 0

    @property
    def footprint(self) -> Footprint:
        return Footprint(self._reads.rows(), self._writes.rows())

    @property
    def regions(self) -> dict[int, Array]:
        spans = zip(self._starts.tolist(), self._places.tolist(), self._sizes.tolist(), strict=True)
        return {start: self._data[place : place + size] for start, place, size in list(spans)[1:]}

    def load(self, addresses: Array, dtype: np.dtype[Any]) -> Array:
        return np.asarray(self._data.view(dtype)[self._indices(addresses, dtype, self._reads)])

    def store(self, addresses: Array, values: Array) -> None:
        self._data.view(values.dtype)[self._indices(addresses, values.dtype, self._writes)] = values

    def update(self, addresses: Array, dtype: np.dtype[Any], change: Callable[[Array, Array], Array]) -> Array:
        """`change` takes old values and their positions in `addresses`. Those that share an address take turns."""
        before = len(self._updated)
        self._updated.update(addresses.tolist())
        self.contended |= len(self._updated) - before < len(addresses)
        old, waiting = np.empty(len(addresses), dtype), np.arange(len(addresses))
        while len(waiting):
            _, firsts = np.unique(addresses[waiting], return_index=True)
            turn, waiting = waiting[firsts], np.delete(waiting, firsts)
            old[turn] = self.load(addresses[turn], dtype)
            self.store(addresses[turn], change(old[turn], turn))
        if len(addresses):
            self.note_poll(changed=self.load(addresses, dtype).tobytes() != old.tobytes())
        return old

    def note_poll(self, *, changed: bool = False) -> None:
        self._idle_reads = 0 if changed else self._idle_reads + 1
        if self._idle_reads > MAX_IDLE_READS:
            raise Unsupported("one program waits for another, and the interpreter runs them in turn")

    def _indices(self, addresses: Array, dtype: np.dtype[Any], accesses: Accesses) -> Array:
        if not addresses.size:
            return np.empty(0, np.intp)
        low, high = addresses.min(), addresses.max()
        first, last = np.searchsorted(self._starts, [low, high], "right") - 1
        region = first if first == last else np.searchsorted(self._starts, addresses, "right") - 1
        offsets = addresses - self._starts[region]
        if np.any((offsets >= self._sizes[region]) | (offsets + dtype.itemsize > self._sizes[region])):
            raise KernelFault("fault", OUT_OF_BOUNDS)
        if np.any(addresses & (dtype.itemsize - 1)):
            raise KernelFault("fault", "misaligned address")
        accesses.note(self._program, int(first), int(low), int(high) + dtype.itemsize - 1)
        return np.asarray((self._places[region] + offsets) // dtype.itemsize, np.intp)
