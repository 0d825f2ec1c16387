"""The buffers of a launch, and the races in them.

Triton's spare warps load copies of a small tile and discard them, while one warp updates the tile in place. So a plain
read that races is only a *suspect*. The launch is run again with other values in its place, to see whether they matter.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.accesses import Access, Mode, Pairs
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.ordering import Ordering
from layoutfuzz.emulator.origins import Bounds
from layoutfuzz.emulator.races import History, race_between
from layoutfuzz.emulator.threads import Threads
from layoutfuzz.errors import KernelFault

BETWEEN_PROGRAMS = "programs race in global memory"
BETWEEN_WARPS = "warps race in global memory"
_THREAD_SHIFT = 36  # a suspect's key has the thread above the byte
_MAX_KEYS = 1 << 21  # of one suspect


@dataclass(frozen=True)
class Region:
    name: str
    address: int
    data: Array  # bytes, changed in place
    watched: bool = True  # whether races are looked for in it, and its atomics order anything


Finder = Callable[[int], Region | None]  # gives the memory at an address that no argument points to


@dataclass
class Suspect:
    """The reads of one instruction that race with the writes of another."""

    race: KernelFault
    read: Operation
    address: int  # of the region
    grain: int
    keys: list[Array] = field(default_factory=list)
    count: int = 0

    def add(self, threads: Array, cells: Array) -> None:
        if self.count < _MAX_KEYS:
            self.keys.append(threads << _THREAD_SHIFT | cells * self.grain)
            self.count += len(cells)

    def among(self, threads: Array, starts: Array, size: int) -> Array:
        """For each byte of a read by `threads`, numbered in the grid, whether it is one of these."""
        if self.count:
            self.keys, self.count = [np.unique(np.concatenate(self.keys))], 0
        (keys,) = self.keys
        wanted = (threads << _THREAD_SHIFT)[:, None] | (starts[:, None] + np.arange(size)) & -self.grain
        return np.asarray(keys[np.searchsorted(keys, wanted) % len(keys)] == wanted)


class Buffer(History):
    """Lanes of one warp do not race here: kernels rely on their running in step, and Triton gives them no barrier."""

    by_warp = True
    replaced = tuple(Mode)  # a copy races with nothing here

    def __init__(self, region: Region, buffers: "Buffers") -> None:
        super().__init__(region.data)
        self.region = region
        self.original: Array | None = None  # its bytes before the first write
        self._buffers = buffers

    def prepare_write(self) -> None:
        if self.original is None:
            self.original = self.data.copy()

    def _rivals(self, ordering: Ordering, access: Access, mode: Mode, fresh: Array | None) -> Iterator[Pairs]:
        if self._buffers.race:
            return iter(())
        if mode is Mode.WRITE and access.mode in (Mode.READ, Mode.POLL) and self.log.has("copied"):
            # The reader may follow any one of the copies, and no record is kept of them all.
            fresh = self.log.marks("copied")[access.cells] == 0
        is_alone = ordering.threads.grid == (1, 1, 1)
        return self.log.pairs(access, mode, ordering.settled[access.makers] if is_alone else None, fresh)

    def _record(self, ordering: Ordering, access: Access, fresh: Array | None = None) -> None:
        super()._record(ordering, access, fresh)
        if access.mode is Mode.WRITE:
            scratch, warps = self.log.marks("scratch"), access.threads // ordering.threads.lanes
            scratch[access.cells] = warps
            copied = scratch[access.cells] != warps
            if fresh is not None:
                copied |= ~fresh
            if self.log.has("copied") or copied.any():
                self.log.marks("copied")[access.cells] = 0
                self.log.marks("copied")[access.cells[copied]] = 1

    def _clash(self, ordering: Ordering, access: Access, lost: Array) -> None:
        self._buffers.contested = True
        super()._clash(ordering, access, lost)

    def _report(self, threads: Threads, unordered: Pairs) -> None:
        earlier, firsts, later, seconds, cells = unordered
        if Mode.READ not in (earlier.mode, later.mode):
            self._buffers.race = self._buffers.race or self._race(threads, unordered)
            return
        read, readers = (earlier, firsts) if earlier.mode is Mode.READ else (later, seconds)
        key = earlier.operation, later.operation, self.region.address, self.log.grain
        if key not in self._buffers.suspects:
            self._buffers.suspects[key] = Suspect(self._race(threads, unordered), read.operation, *key[2:])
        self._buffers.suspects[key].add(readers + threads.first, cells)

    def _race(self, threads: Threads, unordered: Pairs) -> KernelFault:
        # Within a program stand the spare warps, so a pair from two programs says more.
        apart = unordered.firsts // threads.per_program != unordered.seconds // threads.per_program
        _, detail = self._detail(threads, unordered.only(apart) if apart.any() else unordered)
        symptom = BETWEEN_PROGRAMS if apart.any() else BETWEEN_WARPS
        return race_between(symptom, detail, unordered.earlier.operation, unordered.later.operation)

    def byte_name(self, place: int) -> str:
        return f"byte {place} of {self.region.name}"


class Buffers:
    """All the global memory of one run of a launch."""

    def __init__(self, regions: Sequence[Region], find: Finder | None = None) -> None:
        self._find = find
        self._arrange([Buffer(region, self) for region in regions])
        self.race: KernelFault | None = None  # the first that is certain
        self.suspects: dict[object, Suspect] = {}
        self.contested = False  # whether one store gave a byte two values, of which hardware may keep either
        self.polls = 0  # how many atomic accesses have read
        self.signals = 0  # how many have changed something

    def _arrange(self, buffers: list[Buffer]) -> None:
        self.all = sorted(buffers, key=lambda buffer: buffer.region.address)
        self.starts = np.array([buffer.region.address for buffer in self.all], np.int64)
        self.ends = self.starts + [len(buffer.data) for buffer in self.all]

    @property
    def bounds(self) -> list[Bounds]:
        return [Bounds(each.region.name, low := each.region.address, low + len(each.data)) for each in self.all]

    def discover(self, address: int) -> bool:
        """Adds the memory that is at `address`, as far as no buffer has it yet."""
        if not self._find or not (region := self._find(address)):
            return False
        low = max([region.address, *self.ends[self.ends <= address].tolist()])
        high = min([region.address + len(region.data), *self.starts[self.starts > address].tolist()])
        data = region.data[low - region.address : high - region.address]
        self._arrange([*self.all, Buffer(replace(region, address=low, data=data), self)])
        return True

    def afresh(self) -> "Buffers":
        """As they were before the run, for another that looks for no races. Nothing written to them reaches these."""
        regions = []
        for each in self.all:
            data = each.data if each.original is None else each.original
            regions.append(replace(each.region, data=data.copy() if data.flags.writeable else data, watched=False))
        return Buffers(regions)

    def difference(self, other: "Buffers") -> str | None:
        for ours, theirs in zip(self.all, other.all, strict=True):
            was_written = ours.original is not None or theirs.original is not None
            if was_written and len(differing := np.flatnonzero(ours.data != theirs.data)):
                return ours.byte_name(differing[0])
        return None
