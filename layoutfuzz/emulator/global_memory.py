"""Global memory, as the threads of one machine reach it. Every access is checked for alignment, bounds and races.

An access has one row of bytes at each of its `addresses`. `threads` has the maker of each, or one that makes them all.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.buffers import Buffer, Buffers, Suspect
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.memory import require, require_aligned
from layoutfuzz.emulator.ordering import Order, Ordering
from layoutfuzz.emulator.origins import Bounds
from layoutfuzz.emulator.races import Update, apply_atomically, gather, scatter
from layoutfuzz.errors import OUT_OF_BOUNDS

_NEAR = 1 << 35  # bytes; from further away no 32-bit index leads into a buffer
Reach = Mapping[Operation, Sequence[Bounds]]  # for an access whose address comes from arguments, their bounds
Change = Callable[[Array, Suspect, Array], Array]  # from rows of bytes, their read, and their starts in its buffer
_Part = tuple[Buffer, Array | slice, Array]  # the rows of an access that lie in one buffer, and their starts there


@dataclass(frozen=True)
class Tampering:
    """Gives suspect reads other values."""

    suspects: Sequence[Suspect]
    change: Change


class GlobalMemory:
    def __init__(self, buffers: Buffers, ordering: Ordering, reach: Reach, tampering: Tampering | None) -> None:
        self._reach = reach
        self.buffers = buffers
        self._ordering = ordering
        self._tampering = tampering
        self.spy: Callable[[object, bool], None] | None = None  # is told of each buffer read, or written

    def load(
        self, addresses: Array, size: int, threads: Array, alignment: int = 0, order: Order = Order.PLAIN
    ) -> Array:
        self.buffers.polls += bool(order)
        values, threads = np.empty((len(addresses), size), np.uint8), _for_each(threads, addresses)
        for buffer, rows, starts in self._locate(addresses, size, alignment or size, threads, writes=False):
            if buffer.region.watched and buffer.data.flags.writeable:
                values[rows] = buffer.read(self._ordering, starts[:, None], size, threads[rows], order)
            else:
                values[rows] = gather(buffer.data, starts[:, None], size)
            if self._tampering:
                values[rows] = self._tampered(self._tampering, buffer, threads[rows], starts, values[rows])
        return values

    def store(
        self, addresses: Array, values: Array, threads: Array, alignment: int = 0, order: Order = Order.PLAIN
    ) -> None:
        size, threads = values.shape[1], _for_each(threads, addresses)
        self.buffers.signals += bool(order)
        for buffer, rows, starts in self._locate(addresses, size, alignment or size, threads, writes=True):
            if buffer.region.watched:
                buffer.write(self._ordering, starts[:, None], size, threads[rows], values[rows], order)
            else:
                scatter(buffer.data, starts[:, None], size, values[rows])

    def atomic(
        self,
        addresses: Array,
        dtype: np.dtype[np.generic],
        update: Update,
        threads: Array,
        order: Order = Order.RELAXED,
    ) -> Array:
        size, threads, old = dtype.itemsize, _for_each(threads, addresses), np.empty(len(addresses), dtype)
        self.buffers.polls += 1
        for buffer, rows, starts in self._locate(addresses, size, size, threads, writes=True):
            if self.spy:
                self.spy(buffer, False)
            own = update if isinstance(rows, slice) else _for_rows(update, rows)
            if buffer.region.watched:
                old[rows] = buffer.update(self._ordering, starts, dtype, threads[rows], own, order)
            else:
                old[rows] = apply_atomically(buffer.data, starts, dtype, own)[0]
            self.buffers.signals += gather(buffer.data, starts, size).tobytes() != old[rows].tobytes()
        return old

    def check(self, addresses: Array, size: int, threads: Array) -> None:
        """For an access that is made in several parts, but must be aligned as a whole."""
        self._locate(addresses, size, size, threads, writes=False)

    def text(self, address: int) -> str:
        ((buffer, _, starts),) = self._locate(np.array([address]), 1, 1, np.zeros(1, np.intp), writes=False)
        return buffer.data[starts[0] :].tobytes().partition(b"\0")[0].decode(errors="replace")

    def _tampered(self, tampering: Tampering, buffer: Buffer, threads: Array, starts: Array, values: Array) -> Array:
        for suspect in tampering.suspects:
            if (suspect.read, suspect.address) == (self._ordering.operation, buffer.region.address):
                among = suspect.among(threads + self._ordering.threads.first, starts, values.shape[1])
                held = gather(buffer.data, starts[:, None], values.shape[1])
                values = np.where(among, tampering.change(held, suspect, starts), values)
        return values

    def _locate(self, addresses: Array, size: int, alignment: int, threads: Array, writes: bool) -> list[_Part]:
        addresses, reach = addresses.astype(np.int64, copy=False), self._reach.get(self._ordering.operation)

        def say(row: int) -> str:
            who = self._ordering.threads.name(threads[row])
            return f"{who} accesses {size} bytes at {_describe(int(addresses[row]), reach or self.buffers.bounds)}"

        if not len(addresses):
            return []
        require_aligned(addresses, alignment, say)
        if reach:
            inside = [(addresses >= low) & (addresses <= high - size) for _, low, high in reach]
            require(reduce(np.logical_or, inside), OUT_OF_BOUNDS, say)
        parts = self._in_one(addresses, size) or self._in_several(addresses, size, say)
        for buffer, rows, _ in parts:
            if self.spy:
                self.spy(buffer, writes)
            if writes and not buffer.data.flags.writeable:
                require(~np.isin(addresses, addresses[rows]), "write to read-only memory", say)
            if writes:
                buffer.prepare_write()
        return parts

    def _in_one(self, addresses: Array, size: int) -> list[_Part]:
        """Nearly every access lies within one buffer."""
        if not self.buffers.all:
            return []
        buffer = self.buffers.all[self.buffers.starts.searchsorted(addresses[0], side="right") - 1]
        starts = addresses - buffer.region.address
        return [(buffer, slice(None), starts)] * (int(starts.view(np.uint64).max()) + size <= len(buffer.data))

    def _in_several(self, addresses: Array, size: int, say: Callable[[int], str]) -> list[_Part]:
        buffers = self.buffers
        while True:
            which = np.searchsorted(buffers.starts, addresses, side="right") - 1
            ends = np.append(buffers.ends, np.iinfo(np.int64).min + size)[which]
            if (known := addresses < ends).all() or not buffers.discover(int(addresses[known.argmin()])):
                break
        require(addresses <= ends - size, OUT_OF_BOUNDS, say)
        found = [(buffers.all[index], np.flatnonzero(which == index)) for index in np.flatnonzero(np.bincount(which))]
        return [(buffer, rows, addresses[rows] - buffer.region.address) for buffer, rows in found]


def _describe(address: int, among: Sequence[Bounds]) -> str:
    def distance(bounds: Bounds) -> int:
        return max(bounds.low - address, address - bounds.high)

    near = min(among, key=distance, default=None)
    if near is None or distance(near) > _NEAR:
        return f"global address {address:#x}"
    return f"byte {address - near.low} of {near.name}, which has {near.high - near.low}"


def _for_each(threads: Array, addresses: Array) -> Array:
    return threads if len(threads) == len(addresses) else np.broadcast_to(threads, addresses.shape)


def _for_rows(update: Update, rows: Array) -> Update:
    return lambda old, among: update(old, rows[among])
