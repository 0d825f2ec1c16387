"""Global and shared memory. Every access is checked for alignment and bounds.

An access is made by some threads at once: one address each, and one row of bytes each.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.garbage import Garbage
from layoutfuzz.emulator.pending import Exemption, PendingAccess, PendingAccesses, Queue
from layoutfuzz.emulator.races import History, Mode
from layoutfuzz.emulator.threads import Threads
from layoutfuzz.errors import OUT_OF_BOUNDS, KernelFault

Update = Callable[[Array, Array], Array]  # from the old values and the rows of the threads that make the update
Namer = Callable[[int], str]  # names the thread behind a row
CTA_WINDOW = 1 << 24  # a shared address has the CTA's rank in the cluster above its lowest 24 bits
_NEAR = 1 << 35  # bytes; from further away no 32-bit index leads into a buffer


@dataclass(frozen=True)
class Region:
    name: str
    address: int
    data: Array  # bytes, changed in place


def _require(valid: Array, symptom: str, say: Callable[[int], str]) -> None:
    if not valid.all():
        raise KernelFault("fault", symptom, say(int(valid.argmin())))


def _words(data: Array, size: int) -> Array:
    """A view with the `size` bytes that start at each byte as one element, which is far quicker to index."""
    return np.ndarray(len(data) - size + 1, f"V{size}", data, strides=(1,))


def apply_atomically(data: Array, starts: Array, dtype: np.dtype[np.generic], update: Update) -> Array:
    """Threads that share a word take turns, in their order. Returns the word that each one found."""
    places = starts[:, None] + np.arange(dtype.itemsize)
    order = np.argsort(starts, kind="stable")
    turns = np.arange(len(starts)) - np.searchsorted(starts[order], starts[order])
    by_turn, old = order[np.argsort(turns, kind="stable")], np.empty(len(starts), dtype)
    for rows in np.split(by_turn, np.cumsum(np.bincount(turns))[:-1]):
        old[rows] = data[places[rows]].view(dtype)[:, 0]
        data[places[rows]] = update(old[rows], rows).astype(dtype)[:, None].view(np.uint8)
    return old


class GlobalMemory:
    def __init__(self, regions: Sequence[Region]) -> None:
        self.regions = sorted(regions, key=lambda region: region.address)
        self._starts = np.array([region.address for region in self.regions], np.int64)
        self._ends = self._starts + [len(region.data) for region in self.regions]
        self.contested = False  # whether one store gave a byte two values, of which hardware may keep either

    def load(self, addresses: Array, size: int, name: Namer, alignment: int = 0) -> Array:
        values = np.empty((len(addresses), size), np.uint8)
        for region, rows, starts in self._locate(addresses, size, alignment or size, name):
            values[rows] = _words(region.data, size)[starts, None].view(np.uint8)
        return values

    def store(self, addresses: Array, values: Array, name: Namer, alignment: int = 0) -> None:
        size = values.shape[1]
        for region, rows, starts in self._locate(addresses, size, alignment or size, name, writes=True):
            words, written = _words(region.data, size), np.ascontiguousarray(values[rows])
            words[starts] = written.view(words.dtype)[:, 0]
            self.contested |= words[starts].tobytes() != written.tobytes()

    def atomic(self, addresses: Array, dtype: np.dtype[np.generic], update: Update, name: Namer) -> Array:
        old = np.empty(len(addresses), dtype)
        for region, rows, starts in self._locate(addresses, dtype.itemsize, dtype.itemsize, name, writes=True):
            old[rows] = apply_atomically(region.data, starts, dtype, _for_rows(update, rows))
        return old

    def text(self, address: int) -> str:
        ((region, _, starts),) = self._locate(np.array([address]), 1, 1, lambda _: "a message")
        return region.data[starts[0] :].tobytes().partition(b"\0")[0].decode(errors="replace")

    def _locate(
        self, addresses: Array, size: int, alignment: int, name: Namer, writes: bool = False
    ) -> list[tuple[Region, Array, Array]]:
        addresses = addresses.astype(np.int64)

        def say(row: int) -> str:
            return f"{name(row)} accesses {size} bytes at {self._describe(int(addresses[row]))}"

        _require(addresses % alignment == 0, "misaligned address", say)
        if self.regions and len(addresses):
            # Nearly every access lies within one region.
            region = self.regions[self._starts.searchsorted(addresses[0], side="right") - 1]
            starts = addresses - region.address
            inside = int(starts.view(np.uint64).max()) + size <= len(region.data)
            if inside and (region.data.flags.writeable or not writes):
                return [(region, np.arange(len(starts)), starts)]
        which = np.searchsorted(self._starts, addresses, side="right") - 1
        _require(which >= 0, OUT_OF_BOUNDS, say)
        _require(addresses <= self._ends[which] - size, OUT_OF_BOUNDS, say)
        found = []
        for index in np.flatnonzero(np.bincount(which)):
            region, rows = self.regions[index], np.flatnonzero(which == index)
            _require((which != index) | region.data.flags.writeable | (not writes), "write to read-only memory", say)
            found.append((region, rows, addresses[rows] - region.address))
        return found

    def _describe(self, address: int) -> str:
        def distance(region: Region) -> int:
            return max(region.address - address, address - region.address - len(region.data))

        near = min(self.regions, key=distance, default=None)
        if near is None or distance(near) > _NEAR:
            return f"global address {address:#x}"
        return f"byte {address - near.address} of {near.name}, which has {len(near.data)}"


def _for_rows(update: Update, rows: Array) -> Update:
    return lambda old, among: update(old, rows[among])


class WatchedMemory:
    """Memory of a cluster, whose accesses are checked for races."""

    def __init__(self, data: Array, history: History, pending: PendingAccesses, garbage: Garbage) -> None:
        self.data = data
        self.history = history
        self.pending = pending
        self._garbage = garbage
        self._written = np.zeros(len(data), bool)

    def read(self, places: Array, threads: Array, exempt: Exemption | None = None) -> Array:
        if self.pending.open:
            self.pending.check(places, threads, False, exempt)
        self.history.read(places, threads)
        self._garbage.used |= not self._written[places].all()
        return np.asarray(self.data[places])

    def write(self, places: Array, threads: Array, values: Array, exempt: Exemption | None = None) -> None:
        if self.pending.open:
            self.pending.check(places, threads, True, exempt)
        self.history.write(places, threads, (self.data[places] != values) | ~self._written[places])
        self.data[places], self._written[places] = values, True
        if (lost := self.data[places] != values).any():
            row, column = np.argwhere(lost)[0]
            winner = np.argwhere(places == places[row, column])[-1][0]
            self.history.clash(places[row, column], threads[row], threads[winner])

    def forget(self, places: Array) -> None:
        """What these bytes hold is not defined any more."""
        self.data[places], self._written[places] = self._garbage.fill(places.size).reshape(places.shape), False


class SharedMemory(WatchedMemory):
    def __init__(
        self, threads: Threads, size: int, base: int, history: History, pending: PendingAccesses, garbage: Garbage
    ) -> None:
        super().__init__(garbage.fill(size * threads.ctas), history, pending, garbage)
        self._threads = threads
        self._size = size
        self._base = base

    def own_base(self) -> Array:
        """For each thread, the address of its CTA's first byte."""
        return np.asarray(self._threads.cta * CTA_WINDOW + self._base)

    def locate(self, addresses: Array, size: int, threads: Array, alignment: int = 0, any_cta: bool = False) -> Array:
        """The index in `data` of each access's first byte."""
        cta, offsets = np.divmod(addresses.astype(np.int64), CTA_WINDOW)
        offsets -= self._base

        def say(row: int) -> str:
            place = f"shared byte {offsets[row]} of {self._size}" + (f" in CTA {cta[row]}" if cta[row] else "")
            return f"{self._threads.name(threads[row])} accesses {size} bytes at {place}"

        _require(offsets % (alignment or size) == 0, "misaligned address", say)
        reachable = cta < self._threads.ctas if any_cta else cta == self._threads.cta[threads]
        _require(reachable & (offsets >= 0) & (offsets + size <= self._size), OUT_OF_BOUNDS, say)
        return np.asarray(cta * self._size + offsets)

    def rows(self, addresses: Array, size: int, threads: Array, any_cta: bool = False) -> Array:
        """For each thread, the places of the `size` bytes at each address in its row of `addresses`."""
        starts = self.locate(addresses.ravel(), size, np.repeat(threads, addresses.shape[1]), any_cta=any_cta)
        return np.asarray(starts[:, None] + np.arange(size)).reshape(len(threads), -1)

    def copy_in(self, places: Array, threads: Array, values: Array, queue: Queue) -> PendingAccess:
        """A layout that repeats elements brings each again, which one commit group may do."""
        repeats = (self.data[places] == values).all()
        self.write(places, threads, values, self.pending.is_uncommitted if repeats else None)
        return self.pending.launch(places, threads, True, queue)

    def atomic(self, starts: Array, threads: Array, dtype: np.dtype[np.generic], update: Update) -> Array:
        places = starts[:, None] + np.arange(dtype.itemsize)
        if self.pending.open:
            self.pending.check(places, threads, writes=True)
        before = self.data[places]
        self._garbage.used |= not self._written[places].all()
        old = apply_atomically(self.data, starts, dtype, update)
        self.history.write(places, threads, self.data[places] != before, Mode.ATOMIC)
        self._written[places] = True
        return old
