"""Loads, stores and atomics."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Self

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.memory import CTA_WINDOW
from layoutfuzz.emulator.ordering import Order
from layoutfuzz.emulator.ptx.floats import greatest
from layoutfuzz.emulator.ptx.local import LOCAL_WINDOW, load_local, store_local
from layoutfuzz.emulator.ptx.operands import U32, U64, UNSIGNED, Address, Operand, Type, Vector
from layoutfuzz.emulator.ptx.rounding import canonical, flushed
from layoutfuzz.emulator.ptx.table import STORED, Instruction, effect, instruction
from layoutfuzz.emulator.races import Update

SHARED_WINDOW = 0x7E << 40  # where shared memory appears among generic addresses
SHARED_SPACES = ("shared", "shared::cta", "shared::cluster")
# Kernels spin on a volatile or uncached load, and publish by a store that is written through. Hardware obliges.
_ORDERS = {
    "relaxed": Order.RELAXED,
    **dict.fromkeys(("acquire", "volatile", "cv"), Order.ACQUIRE),
    **dict.fromkeys(("release", "wt"), Order.RELEASE),
    **dict.fromkeys(("acq_rel", "sc"), Order.BOTH),
}
_SCOPES = ("cta", "cluster", "gpu", "sys")
_EVICTIONS = (*(f"L1::evict_{when}" for when in ("first", "last", "normal", "unchanged")), "L1::no_allocate")
_PLAIN = ("weak", "relaxed", "volatile", *_SCOPES, "cg", "cs", *_EVICTIONS, "L2::cache_hint")
PREFETCHES = ("L2::64B", "L2::128B", "L2::256B")
_PLACES = (*SHARED_SPACES, "global", "v2", "v4", "v8")


def _order(this: Instruction) -> Order:
    order = _ORDERS.get(this.choice(_ORDERS) or "", Order.PLAIN)
    return order | Order.NARROW if this.choice(("cta", "cluster")) else order


def parts(operand: Operand) -> tuple[Operand, ...]:
    return operand.parts if isinstance(operand, Vector) else (operand,)


def gather_bytes(machine: Machine, operand: Operand, kind: Type) -> Array:
    """A row of bytes for each thread."""
    columns = [part.read(machine, kind).view(UNSIGNED[kind.size]) for part in parts(operand)]
    return np.ascontiguousarray(np.array(columns).T).view(np.uint8)


def scatter_bytes(machine: Machine, operand: Operand, kind: Type, threads: Array, rows: Array) -> None:
    columns = np.zeros((len(parts(operand)), machine.threads.count), UNSIGNED[kind.size])
    among = slice(None) if threads is machine.threads.index else threads
    columns[:, among] = np.ascontiguousarray(rows).view(columns.dtype).T
    for part, column in zip(parts(operand), columns, strict=True):
        part.write(machine, column.view(kind.dtype), kind)


class Access:
    """The active threads' addresses, and the memory that they lie in."""

    def __init__(
        self,
        this: Instruction,
        machine: Machine,
        address: Operand,
        threads: Array | None = None,
        space: str | None = None,
    ) -> None:
        self.machine = machine
        self.threads = machine.active_threads() if threads is None else threads
        space = space or this.choice((*SHARED_SPACES, "global", "local"))
        self.is_shared, self._is_local = space in SHARED_SPACES, space == "local"
        self.addresses = address.read(machine, U32 if self.is_shared or self._is_local else U64)[self.threads]
        machine.note(this, self.addresses)
        if space is None and (self.addresses >> 32 == SHARED_WINDOW >> 32).all():
            self.is_shared, self.addresses = True, self.addresses - SHARED_WINDOW
        elif space is None and (self.addresses >> 32 == LOCAL_WINDOW >> 32).all():
            self._is_local, self.addresses = True, self.addresses - LOCAL_WINDOW
        self._any_cta = space in (None, "shared::cluster")

    def in_cta(self, rank: int) -> Self:
        """The same places in the shared memory of another CTA."""
        moved = copy(self)
        moved.addresses = self.addresses % CTA_WINDOW + rank * CTA_WINDOW
        return moved

    def name(self, row: int) -> str:
        return self.machine.threads.name(self.threads[row])

    def shared_starts(self, size: int, alignment: int = 0) -> Array:
        return self.machine.shared.locate(self.addresses, size, self.threads, alignment, self._any_cta)

    def load(self, size: int, order: Order = Order.PLAIN) -> Array:
        if self.is_shared:
            return self.machine.shared.read(self.shared_starts(size)[:, None], self.threads, size=size, order=order)
        if self._is_local:
            return load_local(self.machine, self.threads, self.addresses, size)
        return self.machine.memory.load(self.addresses, size, self.threads, order=order)

    def load_part(self, size: int, used: Sequence[int]) -> Array:
        """The other bytes may lie past the end, or be another thread's to write: nothing depends on them."""
        if self._is_local:
            return self.load(size)
        rows = self.machine.garbage.take(len(self.threads) * size, np.uint8).reshape(-1, size)
        if self.is_shared:
            starts = self.shared_starts(used[-1] + 1, alignment=size)
            rows[:, used] = self.machine.shared.read(starts[:, None] + used, self.threads)
        else:
            rows[:, used] = self.machine.memory.load(self.addresses, used[-1] + 1, self.threads, alignment=size)[
                :, used
            ]
        return rows

    def store(self, rows: Array, order: Order = Order.PLAIN) -> None:
        size = rows.shape[1]
        if self.is_shared:
            self.machine.shared.write(self.shared_starts(size)[:, None], self.threads, rows, size=size, order=order)
        elif self._is_local:
            store_local(self.machine, self.threads, self.addresses, rows)
        else:
            self.machine.memory.store(self.addresses, rows, self.threads, order=order)

    def atomic(self, dtype: np.dtype[np.generic], updates: Sequence[Update], order: Order) -> Array:
        """Each element of a vector or a packed pair is an atomic of its own, but the whole must be aligned."""
        size, machine = dtype.itemsize, self.machine
        if self.is_shared:
            starts = self.shared_starts(size * len(updates))
            old = [
                machine.shared.atomic(starts + size * at, self.threads, dtype, f, order) for at, f in enumerate(updates)
            ]
        else:
            machine.memory.check(self.addresses, size * len(updates), self.threads)
            old = [
                machine.memory.atomic(self.addresses + size * at, dtype, f, self.threads, order)
                for at, f in enumerate(updates)
            ]
        return np.stack(old, axis=1).view(np.uint8)


@effect("ld", types=STORED, allow=[*_PLAIN, *_PLACES, "local", "acquire", "nc", "ca", "lu", "cv", *PREFETCHES])
def load(this: Instruction, machine: Machine) -> None:
    target, address, *_policy = this.operands
    access, size = Access(this, machine, address), this.type.size * len(parts(target))
    rows = access.load_part(size, this.used_bytes) if this.used_bytes else access.load(size, _order(this))
    if this.needs_no_fence:
        machine.pending.needs_no_fence()
    scatter_bytes(machine, target, this.type, access.threads, rows)


@effect("st", types=STORED, allow=[*_PLAIN, *_PLACES, "local", "release", "wb", "wt"])
def store(this: Instruction, machine: Machine) -> None:
    address, source, *_policy = this.operands
    access = Access(this, machine, address)
    order = Order.RELEASE if "volatile" in this.modifiers else _order(this)
    access.store(gather_bytes(machine, source, this.type)[access.threads], order)


_UPDATES: dict[str, Callable[..., Array]] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "exch": lambda _, new: new,
    "cas": lambda old, expected, new: np.asarray(np.where(old == expected, new, old)),
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
}
_ATOMIC = ("relaxed", "release", *_SCOPES, *_PLACES)
_REDUCTIONS = (
    "add.<u32,s32,u64,f32,f64>",
    "<add,min,max>.noftz.<f16,bf16,f16x2,bf16x2>",
    "<min,max>.<s,u><32,64>",
    "<and,or,xor>.b<32,64>",
    "<inc,dec>.u32",
)


def combiner(name: str, kind: Type, flushes: bool) -> Callable[..., Array]:
    """What an atomic makes of the old value and its sources. With `flushes`, a sum of f32 has no denormals."""
    if not kind.is_float:
        return _UPDATES[name]
    if name != "add":
        return lambda old, new: greatest([old, new], 1 if name == "max" else -1, keeps_nan=False)
    if kind.name == "f32" and flushes:
        return lambda old, new: canonical(flushed(flushed(old) + flushed(new)))
    return lambda old, new: canonical(old + new)


def _update(combine: Callable[..., Array], *values: Array) -> Update:
    return lambda old, rows: combine(old, *(each[rows] for each in values))


@effect(
    *(f"atom.{form}" for form in (*_REDUCTIONS, "exch.b<32,64>", "cas.b<16,32,64>")),
    allow=[*_ATOMIC, "acquire", "acq_rel"],
)
@effect(*(f"red.{form}" for form in _REDUCTIONS), allow=_ATOMIC)
def atomic(this: Instruction, machine: Machine) -> None:
    returns = not isinstance(this.operands[0], Address)
    address, *sources = this.operands[returns:]
    access, dtype = Access(this, machine, address), this.type.dtype
    columns = [gather_bytes(machine, source, this.type)[access.threads].view(dtype).T for source in sources]
    combine = combiner(this.choice(_UPDATES) or "", this.type, flushes=not access.is_shared)
    updates = [_update(combine, *values) for values in zip(*columns, strict=True)]
    old = access.atomic(dtype, updates, _order(this) or Order.RELAXED)
    if returns:
        scatter_bytes(machine, this.operands[0], this.type, access.threads, old)


@instruction("cvta", types=["u64"], allow=["to", "global", *SHARED_SPACES])
def convert_address(this: Instruction, address: Array) -> Array:
    if not this.choice(SHARED_SPACES):
        return address
    return address - SHARED_WINDOW if "to" in this.modifiers else address + SHARED_WINDOW


@instruction("mapa", types=["u32", "u64"], allow=["shared::cluster"], takes="T u32")
def map_to_peer(_: Instruction, address: Array, rank: Array) -> Array:
    """The same place in the shared memory of the CTA `rank`."""
    own = address.astype(np.uint32)
    return np.asarray(address - own + own % CTA_WINDOW + rank * CTA_WINDOW)


@effect("fence", allow=["sc", "acq_rel", "acquire", "release", *_SCOPES])
@effect("membar", allow=["cta", "gl", "sys"])
def fence(this: Instruction, machine: Machine) -> None:
    """Alone, a fence orders nothing between threads. It makes releases and acquires of relaxed atomics."""
    machine.ordering.fence(machine.active_threads(), _ORDERS[this.choice(_ORDERS) or "acq_rel"])
