"""gfx1250's tensor data mover, which copies a tile between global and shared memory for a whole wave.

A descriptor is four groups of words. Dimension 0 is the innermost, and its elements lie side by side.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.llvm.access import Access
from layoutfuzz.emulator.llvm.table import Statement, effect, immediate
from layoutfuzz.emulator.llvm.types import GLOBAL, SHARED
from layoutfuzz.emulator.llvm.values import Value, require_defined
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.pending import Queue
from layoutfuzz.errors import Unsupported

_FORM = "v4i32 v8i32 v4i32 v4i32 v8i32? i32"
_SHORT_FORM = "v4i32 v8i32 i32"  # for two dimensions
# Where each field starts, in bits from the start of the first group.
_GATHERS, _WIDE_INDICES, _SHARED_ADDRESS, _GLOBAL_ADDRESS = 31, 30, 32, 64
_SIZE, _BARRIER_OR_ITERATION, _PADS, _PAD_INTERVAL, _PAD_AMOUNT = 144, 146, 148, 150, 153
_EXTENTS, _TILE_SIZES, _STRIDES = (176, 208, 384, 416, 560), (240, 256, 272, 496, 592), (288, 336, 448, 512)
_INDICES = 384  # of the rows of a gather or scatter, in place of the outer dimensions


@dataclass(frozen=True)
class _Descriptor:
    bits: int

    def field(self, start: int, width: int) -> int:
        return self.bits >> start & (1 << width) - 1

    @property
    def size(self) -> int:
        return 1 << self.field(_SIZE, 2)

    def _coordinates(self) -> list[Array]:
        """For each dimension in use, those that the tile covers."""
        sizes = [self.field(start, 16) for start in _TILE_SIZES]
        if not self.field(_GATHERS, 1):
            rank = max(dimension + 1 for dimension, size in enumerate(sizes) if size or not dimension)
            return [np.arange(size) for size in sizes[:rank]]
        width = 32 if self.field(_WIDE_INDICES, 1) else 16
        indices = [self.field(_INDICES + row * width, width) for row in range(sizes[1])]
        return [np.arange(sizes[0]), np.array(indices, np.int64)]

    def global_addresses(self) -> tuple[Array, Array]:
        """Of the tile's elements in order, and which of them lie within the tensor."""
        strides = [1, *((self.field(start, 48) ^ 1 << 47) - (1 << 47) for start in _STRIDES)]
        offsets, inside = np.zeros(1, np.int64), np.ones(1, bool)
        for along, stride, extent in zip(self._coordinates(), strides, _EXTENTS, strict=False):
            offsets = (along[:, None] * stride + offsets).ravel()
            inside = ((along[:, None] < self.field(extent, 32)) & inside).ravel()
        return self.field(_GLOBAL_ADDRESS, 57) + offsets * self.size, inside

    def shared_addresses(self, count: int, may_pad: bool) -> Array:
        offsets = np.arange(count) * self.size
        if may_pad and self.field(_PADS, 1):
            offsets += offsets // (8 << self.field(_PAD_INTERVAL, 3)) * 4 * (self.field(_PAD_AMOUNT, 7) + 1)
        return self.field(_SHARED_ADDRESS, 32) + offsets


def _descriptors(machine: Machine, groups: tuple[Value, ...]) -> Iterator[tuple[int, _Descriptor]]:
    """Each wave's first active thread and its descriptor, unless that is switched off."""
    words = np.concatenate([require_defined(machine, each, "a descriptor") for each in groups], axis=1)
    waves = machine.threads.by_warp(machine.active)
    for wave in np.flatnonzero(waves.any(axis=1)):
        thread = int(wave * machine.threads.lanes + waves[wave].argmax())
        descriptor = _Descriptor(int.from_bytes(words[thread].astype(np.uint32).tobytes(), "little"))
        if descriptor.field(_BARRIER_OR_ITERATION, 2):
            raise Unsupported("a tensor copy that reports to an mbarrier, or iterates")
        if descriptor.field(0, 2):
            yield thread, descriptor


def _access(machine: Machine, addresses: Array, space: int, size: int, thread: int) -> Access:
    return Access(machine, addresses, space, size, np.full(len(addresses), thread))


def _count(machine: Machine) -> None:
    machine.pending.commit(Queue.TILE, np.flatnonzero(machine.threads.ballot(machine.active)))


@effect("llvm.amdgcn.tensor.load.to.lds", form=_FORM)
@effect("llvm.amdgcn.tensor.load.to.lds.d2", form=_SHORT_FORM)
def load_tile(_: Statement, machine: Machine, *values: Value) -> None:
    """What lies beyond the tensor reads as zeros. Each workgroup of a multicast asks for its own copy."""
    for thread, descriptor in _descriptors(machine, values[:-1]):
        (addresses, inside), size = descriptor.global_addresses(), descriptor.size
        data = np.zeros((len(addresses), size), np.uint8)
        data[inside] = _access(machine, addresses[inside], GLOBAL, size, thread).fetch(size)
        places = descriptor.shared_addresses(len(addresses), may_pad=True)
        _access(machine, places, SHARED, size, thread).copy_in(data, Queue.TILE)
    _count(machine)


@effect("llvm.amdgcn.tensor.store.from.lds", form=_FORM)
@effect("llvm.amdgcn.tensor.store.from.lds.d2", form=_SHORT_FORM)
def store_tile(_: Statement, machine: Machine, *values: Value) -> None:
    """What lies beyond the tensor is dropped."""
    for thread, descriptor in _descriptors(machine, values[:-1]):
        (addresses, inside), size = descriptor.global_addresses(), descriptor.size
        places = descriptor.shared_addresses(len(addresses), may_pad=False)
        source = _access(machine, places[inside], SHARED, size, thread)
        source.copy_out(_access(machine, addresses[inside], GLOBAL, size, thread), size, Queue.TILE)
    _count(machine)


@effect("llvm.amdgcn.s.wait.tensorcnt", form="i16")
def wait_for_tiles(_: Statement, machine: Machine, left: Value) -> None:
    machine.pending.wait(Queue.TILE, machine.active, immediate(left))
