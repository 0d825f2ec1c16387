"""Loads, stores and atomics."""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.memory import CTA_WINDOW, Update
from layoutfuzz.emulator.ptx.operands import (
    U32,
    U64,
    UNSIGNED,
    Address,
    Operand,
    Private,
    Type,
    Vector,
)
from layoutfuzz.emulator.ptx.table import INTEGERS, Instruction, effect, instruction
from layoutfuzz.errors import Unsupported

SHARED_WINDOW = 0x7E << 40  # where shared memory appears among generic addresses
SHARED_SPACES = ("shared", "shared::cta", "shared::cluster")
# These order accesses or steer caches, and change nothing in a machine that does one access at a time.
_ORDERS = ("weak", "relaxed", "acquire", "release", "acq_rel", "sc", "volatile", "cta", "cluster", "gpu", "sys")
_CACHES = ("nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1::evict_first", "L1::evict_last", "L1::no_allocate")
_MODIFIERS = (*_ORDERS, *_CACHES, *SHARED_SPACES, "global", "const", "v2", "v4", "v8")


def parts(operand: Operand) -> tuple[Operand, ...]:
    return operand.parts if isinstance(operand, Vector) else (operand,)


def gather_bytes(machine: Machine, operand: Operand, kind: Type) -> Array:
    """A row of bytes for each thread."""
    columns = [part.read(machine, kind).view(UNSIGNED[kind.size]) for part in parts(operand)]
    return np.stack(columns, axis=1).view(np.uint8)


def scatter_bytes(machine: Machine, operand: Operand, kind: Type, threads: Array, rows: Array) -> None:
    columns = np.zeros((len(parts(operand)), machine.threads.count), UNSIGNED[kind.size])
    columns[:, threads] = np.ascontiguousarray(rows).view(columns.dtype).T
    for part, column in zip(parts(operand), columns, strict=True):
        part.write(machine, column.view(kind.dtype), kind)


class Access:
    """The active threads' addresses, and the memory that they lie in."""

    def __init__(self, this: Instruction, machine: Machine, address: Operand, threads: Array | None = None) -> None:
        self.machine = machine
        self.threads = machine.active_threads() if threads is None else threads
        space = this.choice((*SHARED_SPACES, "global", "const"))
        self.is_shared = space in SHARED_SPACES
        self.addresses = address.read(machine, U32 if self.is_shared else U64)[self.threads]
        machine.note(this, self.addresses)
        if space is None and (self.addresses >> 32 == SHARED_WINDOW >> 32).all():
            self.is_shared, self.addresses = True, self.addresses - SHARED_WINDOW
        self._any_cta = space in (None, "shared::cluster")

    def name(self, row: int) -> str:
        return self.machine.threads.name(self.threads[row])

    def shared_starts(self, size: int) -> Array:
        return self.machine.shared.locate(self.addresses, size, self.threads, any_cta=self._any_cta)

    def load(self, size: int) -> Array:
        if self.is_shared:
            return self.machine.shared.read(self.shared_starts(size)[:, None] + np.arange(size), self.threads)
        return self.machine.memory.load(self.addresses, size, self.name)

    def store(self, rows: Array) -> None:
        size = rows.shape[1]
        if self.is_shared:
            self.machine.shared.write(self.shared_starts(size)[:, None] + np.arange(size), self.threads, rows)
        else:
            self.machine.memory.store(self.addresses, rows, self.name)

    def atomic(self, kind: Type, update: Update) -> Array:
        if self.is_shared:
            return self.machine.shared.atomic(self.shared_starts(kind.size), self.threads, kind.dtype, update)
        return self.machine.memory.atomic(self.addresses, kind.dtype, update, self.name)


@effect("ld", allow=_MODIFIERS)
def load(this: Instruction, machine: Machine) -> None:
    target, address = this.operands
    access = Access(this, machine, address)
    scatter_bytes(machine, target, this.type, access.threads, access.load(this.type.size * len(parts(target))))


@effect("st", allow=_MODIFIERS)
def store(this: Instruction, machine: Machine) -> None:
    address, source = this.operands
    access = Access(this, machine, address)
    access.store(gather_bytes(machine, source, this.type)[access.threads])


def _parameter_bytes(machine: Machine, address: Operand, size: int) -> Array:
    if not isinstance(address, Address) or not isinstance(address.base, Private):
        raise Unsupported("a PTX parameter reached through a register")
    return address.base.bytes(machine)[:, address.offset : address.offset + size]


@effect("ld.param", "ld.param::entry", "ld.param::func", allow=["v2", "v4"])
def load_parameter(this: Instruction, machine: Machine) -> None:
    target, address = this.operands
    rows = _parameter_bytes(machine, address, this.type.size * len(parts(target)))
    scatter_bytes(machine, target, this.type, machine.threads.index, rows)


@effect("st.param", "st.param::func", allow=["v2", "v4"])
def store_parameter(this: Instruction, machine: Machine) -> None:
    address, source = this.operands
    rows = gather_bytes(machine, source, this.type)
    _parameter_bytes(machine, address, rows.shape[1])[machine.active] = rows[machine.active]


_UPDATES: dict[str, Callable[..., Array]] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "exch": lambda _, new: new,
    "cas": lambda old, expected, new: np.where(old == expected, new, old),
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
}


@effect(
    "atom",
    "red",
    types=[*INTEGERS, "f16", "bf16", "f32", "f64"],
    allow=[*_ORDERS, *SHARED_SPACES, "global", "noftz", *_UPDATES],
)
def atomic(this: Instruction, machine: Machine) -> None:
    returns = not isinstance(this.operands[0], Address)
    address, *sources = this.operands[returns:]
    access, combine = Access(this, machine, address), _UPDATES[this.choice(_UPDATES) or ""]
    values = [source.read(machine, this.type)[access.threads] for source in sources]
    old = access.atomic(this.type, lambda found, rows: combine(found, *(each[rows] for each in values)))
    if returns:
        scatter_bytes(machine, this.operands[0], this.type, access.threads, old[:, None].view(np.uint8))


@instruction("cvta", types=["u64"], allow=["to", "global", "const", *SHARED_SPACES])
def convert_address(this: Instruction, address: Array) -> Array:
    if not this.choice(SHARED_SPACES):
        return address
    return address - SHARED_WINDOW if "to" in this.modifiers else address + SHARED_WINDOW


@instruction("mapa", types=["u32", "u64"], allow=["shared::cluster"], takes="T u32")
def map_to_peer(_: Instruction, address: Array, rank: Array) -> Array:
    """The same place in the shared memory of the CTA `rank`."""
    own = address.astype(np.uint32)
    return np.asarray(address - own + own % CTA_WINDOW + rank * CTA_WINDOW)


@effect("fence", "membar", allow=[*_ORDERS, "gl"])
def fence(this: Instruction, machine: Machine) -> None:
    """Alone, a fence orders nothing between threads."""
