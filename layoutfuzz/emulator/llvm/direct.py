"""Copies between global and shared memory that pass through no register, and the waits for them.

Hardware counts ordinary accesses among those outstanding too, which can only make a wait cover more. LLVM may move
those, so here a wait covers only what it would without them.
"""

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.llvm.access import DROPPED, Access, in_buffer
from layoutfuzz.emulator.llvm.table import Statement, effect, immediate
from layoutfuzz.emulator.llvm.types import GLOBAL, SHARED, Type
from layoutfuzz.emulator.llvm.values import Value, require_defined, rows
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.pending import Queue
from layoutfuzz.errors import Unsupported

_SIZES = (4, 16)
_LANE_BITS = (8, 32, 64, 128)


def _checked_size(size: Value, offset: Value) -> int:
    if immediate(size) not in _SIZES or immediate(offset):
        raise Unsupported("a direct-to-shared load with an offset, or of other than 4 or 16 bytes")
    return immediate(size)


def _deposit(this: Statement, machine: Machine, target: Value, source: Access, size: int) -> None:
    """The first active lane names a run for the whole wave. A lane whose source is out of range writes zeros."""
    threads, is_marked = machine.threads, ".async." in this.name
    data: Array = np.zeros((threads.count, size), np.uint8)
    data[source.threads] = source.fetch(size)
    named = rows(require_defined(machine, target, "an address"), threads.count)[:, 0].astype(np.int64)
    starts = threads.read_lanes(named, np.repeat(threads.by_warp(machine.active).argmax(axis=1), threads.lanes))
    writers = np.flatnonzero(machine.active & (starts != DROPPED))
    access = Access(machine, (starts + threads.lane * size)[writers], SHARED, min(size, 4), writers)
    access.copy_in(data[writers], Queue.COPY if is_marked else Queue.DIRECT)
    if not is_marked:
        _count(machine)


def _count(machine: Machine) -> None:
    """The counter is the wave's, whichever lanes took part."""
    machine.pending.commit(Queue.DIRECT, np.flatnonzero(machine.threads.ballot(machine.active)))


@effect("llvm.amdgcn.global.load.lds", "llvm.amdgcn.global.load.async.lds", form="p1 p3 i32 i32 i32")
def load_from_pointers(this: Statement, machine: Machine, pointer: Value, target: Value, *rest: Value) -> None:
    size = _checked_size(*rest[:2])
    _deposit(this, machine, target, Access.at(machine, pointer, this.source, min(size, 4)), size)


@effect(
    "llvm.amdgcn.raw.ptr.buffer.load.lds", "llvm.amdgcn.raw.ptr.buffer.load.async.lds", form="p8 p3 i32 i32 i32 i32 i32"
)
def load_from_buffer(this: Statement, machine: Machine, resource: Value, target: Value, *rest: Value) -> None:
    size = _checked_size(rest[0], rest[3])
    _deposit(this, machine, target, in_buffer(machine, Type("i8", 8, size), resource, *rest[1:3]), size)


def _by_lane(
    this: Statement, machine: Machine, pointer: Value, shared: Value, offset: Value
) -> tuple[Access, Access, int]:
    """On gfx1250 each lane names its own shared address. Gives the global access, the shared one and the size."""
    if immediate(offset):
        raise Unsupported(f"{this.name} with an offset")
    size = int(this.name.rpartition(".b")[2]) // 8
    far, near = (require_defined(machine, each, "an address")[:, 0] for each in (pointer, shared))
    threads, alignment = np.flatnonzero(machine.active & (near != DROPPED)), min(size, 4)
    return (
        Access(machine, far[threads], GLOBAL, alignment, threads),
        Access(machine, near[threads], SHARED, alignment, threads),
        size,
    )


@effect(*(f"llvm.amdgcn.global.load.async.to.lds.b{bits}" for bits in _LANE_BITS), form="p1 p3 i32 i32")
@effect(*(f"llvm.amdgcn.cluster.load.async.to.lds.b{bits}" for bits in _LANE_BITS), form="p1 p3 i32 i32 i32")
def load_by_lane(this: Statement, machine: Machine, *values: Value) -> None:
    """Each workgroup of a multicast asks for its own copy."""
    source, target, size = _by_lane(this, machine, *values[:3])
    target.copy_in(source.fetch(size), Queue.DIRECT)
    _count(machine)


@effect(*(f"llvm.amdgcn.global.store.async.from.lds.b{bits}" for bits in _LANE_BITS), form="p1 p3 i32 i32")
def store_by_lane(this: Statement, machine: Machine, *values: Value) -> None:
    target, source, size = _by_lane(this, machine, *values[:3])
    source.copy_out(target, size, Queue.DIRECT)
    _count(machine)


@effect("llvm.amdgcn.s.wait.asynccnt", form="i16")
def wait_for_copies(_: Statement, machine: Machine, left: Value) -> None:
    machine.pending.wait(Queue.DIRECT, machine.active, immediate(left))


@effect("llvm.amdgcn.s.waitcnt", form="i32")
def wait_for_count(_: Statement, machine: Machine, counts: Value) -> None:
    """On gfx9 the count of vector memory operations lies in bits 0 to 3, 14 and 15."""
    if machine.pending.open:
        bits = immediate(counts)
        machine.pending.wait(Queue.DIRECT, machine.active, bits & 0xF | bits >> 10 & 0x30)


@effect("llvm.amdgcn.asyncmark", form="")
def mark(_: Statement, machine: Machine) -> None:
    machine.pending.commit(Queue.COPY, machine.active_threads())


@effect("llvm.amdgcn.wait.asyncmark", form="i16")
def wait_for_mark(_: Statement, machine: Machine, left: Value) -> None:
    machine.pending.wait(Queue.COPY, machine.active, immediate(left))
