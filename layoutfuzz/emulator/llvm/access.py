"""Loads and stores: through pointers, through buffer resources, and transposed.

An address is held to the alignment that its instruction states. Hardware may forgive a misaligned one, but LLVM
does not: it picks instructions and folds address bits on the strength of that promise.
"""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.global_memory import GlobalMemory
from layoutfuzz.emulator.llvm import hostcall
from layoutfuzz.emulator.llvm.lanes import require_whole_waves
from layoutfuzz.emulator.llvm.table import Statement, effect, immediate, instruction, note
from layoutfuzz.emulator.llvm.types import GLOBAL, SHARED, Type
from layoutfuzz.emulator.llvm.values import (
    UNDEFINED,
    Value,
    from_bytes,
    masked,
    moved,
    require_defined,
    rows,
    side_by_side,
    to_bytes,
)
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.memory import CTA_WINDOW
from layoutfuzz.emulator.ordering import Order
from layoutfuzz.emulator.pending import Queue
from layoutfuzz.emulator.races import gather, scatter
from layoutfuzz.errors import KernelFault, Unsupported

_SHADOW = "undefined bits of shared memory"  # its key among the machine's registers
_DWORD = 4
DROPPED = 0x7FFFFFFF  # hardware drops a shared write out of range, and Triton switches lanes off with this address
_UNCACHED = (1 << 31, 0x11)  # in a cache policy: volatile, or both `sc0` and `sc1`


class Access:
    """An address for each of `threads`, and the memory that they lie in."""

    def __init__(self, machine: Machine, addresses: Array, space: int, alignment: int, threads: Array) -> None:
        self.machine, self.threads, self.alignment, self.is_shared = machine, threads, alignment, space == SHARED
        self.addresses = addresses.astype(np.int64)
        note(machine, self.addresses)

    @classmethod
    def at(cls, machine: Machine, pointer: Value, kind: Type, alignment: int) -> "Access":
        addresses = require_defined(machine, pointer, "an address")[:, 0]
        threads = machine.active_threads()
        return cls(machine, addresses[threads], kind.space, alignment, threads)

    @property
    def memory(self) -> GlobalMemory | hostcall.HostBuffers:
        is_hosts = len(self.addresses) and self.addresses[0] >> 48 == hostcall.BUFFER >> 48
        return hostcall.HostBuffers.of(self.machine) if is_hosts else self.machine.memory

    def name(self, row: int) -> str:
        return self.machine.threads.name(self.threads[row])

    def places(self, size: int) -> Array:
        """A column of where each access starts in shared memory."""
        addresses = self.addresses + self.machine.threads.cta[self.threads] * CTA_WINDOW
        return self.machine.shared.locate(addresses, size, self.threads, self.alignment)[:, None]

    def spread(self, data: Array, kind: Type) -> Array:
        """Threads that take no part get 0."""
        bits = np.zeros((self.machine.threads.count, kind.count), np.uint64)
        bits[self.threads] = from_bytes(data, kind)
        return bits

    def fetch(self, size: int, order: Order = Order.PLAIN) -> Array:
        """A row of bytes from global memory for each address."""
        if not len(self.addresses):
            return np.empty((0, size), np.uint8)
        return self.memory.load(self.addresses, size, self.threads, self.alignment, order)

    def copy_in(self, data: Array, queue: Queue) -> None:
        """Writes a row of bytes to each shared address, asynchronously."""
        if len(self.addresses):
            size = data.shape[1]
            self.mark_defined(places := self.places(size), size)
            self.machine.shared.copy_in(places, self.threads, data, queue, size)

    def copy_out(self, target: "Access", size: int, queue: Queue) -> None:
        """From shared to global memory, asynchronously."""
        if not len(self.addresses):
            return
        machine, places = self.machine, self.places(size)
        if (
            _SHADOW in machine.registers
            and (wrong := gather(machine.registers[_SHADOW], places, size).any(axis=1)).any()
        ):
            raise KernelFault("fault", UNDEFINED, f"it reaches global memory in {self.name(int(wrong.argmax()))}")
        data = machine.shared.read(places, self.threads, size=size)
        machine.pending.launch(places, self.threads, False, queue, size)
        machine.memory.store(target.addresses, data, target.threads, target.alignment)

    def load(self, kind: Type, order: Order = Order.PLAIN) -> Value:
        machine = self.machine
        if not self.is_shared:
            return Value(self.spread(self.fetch(kind.size, order), kind))
        places = self.places(kind.size)
        return self.with_shadow(machine.shared.read(places, self.threads, size=kind.size, order=order), places, kind)

    def with_shadow(self, data: Array, places: Array, kind: Type) -> Value:
        shadow = self.machine.registers.get(_SHADOW)
        undefined = None if shadow is None else self.spread(gather(shadow, places, kind.size), kind)
        return masked(self.spread(data, kind), undefined)

    def mark_defined(self, places: Array, size: int) -> None:
        if _SHADOW in self.machine.registers:
            scatter(self.machine.registers[_SHADOW], places, size, np.zeros(size, np.uint8))

    def own(self, bits: Array, kind: Type) -> Array:
        return to_bytes(rows(bits, self.machine.threads.count)[self.threads], kind)

    def defined(self, value: Value, reaches: str) -> Array:
        among = np.isin(self.machine.threads.index, self.threads) if value.undefined is not None else None
        return require_defined(self.machine, value, reaches, among)

    def store(self, value: Value, kind: Type, order: Order = Order.PLAIN) -> None:
        machine = self.machine
        if not self.is_shared:
            data = self.own(self.defined(value, "global memory"), kind)
            self.memory.store(self.addresses, data, self.threads, self.alignment, order)
            return
        places = self.places(kind.size)
        machine.shared.write(places, self.threads, self.own(value.bits, kind), size=kind.size, order=order)
        if value.undefined is not None and _SHADOW not in machine.registers:
            machine.registers[_SHADOW] = np.zeros_like(machine.shared.data)
        if _SHADOW in machine.registers:
            scatter(machine.registers[_SHADOW], places, kind.size, self.own(value.unsure(), kind))

    def update(self, combine: Callable[..., Array], sources: list[Value], kind: Type, order: Order) -> Value:
        """An atomic. `combine` takes what a thread finds, its `sources` and the type. Gives what each found."""
        machine, word = self.machine, np.dtype(f"u{kind.size}")
        given = [self.defined(each, "an atomic update")[self.threads] for each in sources]

        def update(found: Array, among: Array) -> Array:
            updated = combine(from_bytes(found[:, None].view(np.uint8), kind), *(each[among] for each in given), kind)
            return to_bytes(updated, kind).view(word)[:, 0]

        if self.is_shared:
            places = self.places(kind.size)
            old = machine.shared.atomic(places[:, 0], self.threads, word, update, order)
            return self.with_shadow(old[:, None].view(np.uint8), places, kind)
        old = self.memory.atomic(self.addresses, word, update, self.threads, order)
        return Value(self.spread(old[:, None].view(np.uint8), kind))


@effect("load", form="P -> T")
def load(this: Statement, machine: Machine, pointer: Value) -> Value:
    order = Order.ACQUIRE if this.is_volatile else this.order
    return Access.at(machine, pointer, this.source, this.alignment).load(this.type, order)


@effect(*(f"llvm.amdgcn.cluster.load.b{bits}" for bits in (32, 64, 128)), form="p1 i32 i32 -> I")
def load_together(this: Statement, machine: Machine, pointer: Value, *_: Value) -> Value:
    """Each workgroup of a multicast asks for its own copy, so it reads as a plain load does."""
    return Access.at(machine, pointer, this.source, _DWORD).load(this.type)


@effect("store", form="T P")
def store(this: Statement, machine: Machine, value: Value, pointer: Value) -> None:
    order = Order.RELEASE if this.is_volatile else this.order
    access = Access.at(machine, pointer, this.operands[1].type, this.alignment)
    if access.is_shared and not (kept := access.addresses != DROPPED).all():
        access = Access(machine, access.addresses[kept], SHARED, this.alignment, access.threads[kept])
    if len(access.threads):
        access.store(value, this.source, order)


@instruction("llvm.amdgcn.make.buffer.rsrc", form="p0|p1|p4 i16 i32|i64 i32 -> p8")
def make_buffer(_: Statement, base: Value, stride: Value, length: Value, flags: Value) -> Value:
    # Bits 14 and 15 of the stride switch swizzling on; a raw access ignores the stride itself.
    if (stride.bits >> 15).any():
        raise Unsupported("a swizzled buffer resource")
    return moved(side_by_side, base, length)


def in_buffer(machine: Machine, kind: Type, resource: Value, offset: Value, scalar_offset: Value) -> Access:
    """Only threads whose offset lies within the buffer's length take part."""
    base, length = require_defined(machine, resource, "an address").T
    start, extra = (require_defined(machine, each, "an address")[:, 0] for each in (offset, scalar_offset))
    inside = start < length
    if (inside & (start + extra + kind.size > length) & machine.active).any():
        raise Unsupported("a buffer access that lies partly beyond the buffer's length")
    threads = np.flatnonzero(inside & machine.active)
    return Access(machine, (base + start + extra)[threads], GLOBAL, min(kind.size, _DWORD), threads)


def _is_volatile(policy: Value) -> bool:
    """Kernels spin on a load that passes the caches by, and publish by such a store. Hardware obliges."""
    return any(immediate(policy) & bits == bits for bits in _UNCACHED)


@effect("llvm.amdgcn.raw.ptr.buffer.load", form="p8 i32 i32 i32 -> T")
def load_from_buffer(this: Statement, machine: Machine, resource: Value, offset: Value, *rest: Value) -> Value:
    access = in_buffer(machine, this.type, resource, offset, rest[0])
    order = Order.ACQUIRE if _is_volatile(rest[1]) else Order.PLAIN
    return access.load(this.type, order) if len(access.threads) else Value(np.zeros((1, this.type.count), np.uint64))


@effect("llvm.amdgcn.raw.ptr.buffer.store", form="T p8 i32 i32 i32")
def store_to_buffer(this: Statement, machine: Machine, value: Value, resource: Value, *rest: Value) -> None:
    access = in_buffer(machine, this.source, resource, *rest[:2])
    if len(access.threads):
        access.store(value, this.source, Order.RELEASE if _is_volatile(rest[2]) else Order.PLAIN)


# The width of an element, and the lane whose load supplies element `n` of a lane's result.
_TRANSPOSED: dict[str, tuple[int, Callable[[Array, Array], Array]]] = {
    "llvm.amdgcn.ds.read.tr16.b64": (16, lambda lane, n: lane & ~15 | n << 2 | lane >> 2 & 3),
    "llvm.amdgcn.ds.read.tr8.b64": (8, lambda lane, n: lane & ~15 | n << 1 | lane >> 3 & 1),
    "llvm.amdgcn.ds.load.tr16.b128": (16, lambda lane, n: lane & ~7 | n),
    "llvm.amdgcn.ds.load.tr8.b64": (8, lambda lane, n: lane & ~15 | n >> 2 << 3 | (lane >> 3 & 1) << 2 | n & 3),
}


@effect(*_TRANSPOSED, form="p3 -> I|F")
def load_transposed(this: Statement, machine: Machine, pointer: Value) -> Value:
    """Each lane loads a run of elements, and a lane's result is the same element of several lanes' runs."""
    require_whole_waves(this, machine)
    (bits, supplier), threads = _TRANSPOSED[this.name], machine.threads
    run = Type(f"i{bits}", bits, this.type.size * 8 // bits)
    lane = threads.lane[:, None]
    sources = threads.index[:, None] - lane + supplier(lane, np.arange(run.count))
    loaded = Access.at(machine, pointer, this.source, run.size).load(run)
    return moved(lambda each: from_bytes(to_bytes(each[sources, lane % run.count], run), this.type), loaded)
