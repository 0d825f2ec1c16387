"""Atomics, through a pointer or a buffer resource."""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.llvm.access import Access, in_buffer
from layoutfuzz.emulator.llvm.floats import larger, numbers, rounded, smaller
from layoutfuzz.emulator.llvm.integers import I1
from layoutfuzz.emulator.llvm.table import Statement, effect
from layoutfuzz.emulator.llvm.types import Type
from layoutfuzz.emulator.llvm.values import Value, computed, moved, side_by_side, signed
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ordering import Order


def _on_floats(combine: Callable[[Array, Array], Array]) -> Callable[[Array, Array, Type], Array]:
    return lambda old, new, kind: rounded(combine(numbers(old, kind), numbers(new, kind)), kind)


_UPDATES: dict[str, Callable[[Array, Array, Type], Array]] = {
    "xchg": lambda old, new, _: new,
    "add": lambda old, new, _: old + new,
    "sub": lambda old, new, _: old - new,
    "and": lambda old, new, _: old & new,
    "or": lambda old, new, _: old | new,
    "xor": lambda old, new, _: old ^ new,
    "umax": lambda old, new, _: np.maximum(old, new),
    "umin": lambda old, new, _: np.minimum(old, new),
    "max": lambda old, new, kind: np.maximum(signed(old, kind), signed(new, kind)),
    "min": lambda old, new, kind: np.minimum(signed(old, kind), signed(new, kind)),
    "fadd": _on_floats(np.add),
    "fmax": _on_floats(larger),
    "fmin": _on_floats(smaller),
}


@effect("atomicrmw", form="P I|F|P", flags=" ".join(_UPDATES))
def atomic(this: Statement, machine: Machine, pointer: Value, value: Value) -> Value:
    access, kind = Access.at(machine, pointer, this.source, this.alignment), this.operands[1].type
    found = access.update(_UPDATES[this.flags[0]], [value], kind, this.order)
    if access.is_shared and this.flags[0] == "xchg":
        access.mark_defined(access.places(kind.size), kind.size)
    return found


def _swap_if_equal(old: Array, new: Array, expected: Array, _: Type) -> Array:
    return np.where(old == expected, new, old)


@effect("cmpxchg", form="P I|P I|P")
def compare_and_swap(this: Statement, machine: Machine, pointer: Value, expected: Value, new: Value) -> Value:
    """Gives what it found, and whether that was expected."""
    access = Access.at(machine, pointer, this.source, this.alignment)
    found = access.update(_swap_if_equal, [new, expected], this.operands[1].type, this.order)
    return moved(side_by_side, found, computed(found.bits == expected.bits, I1, found))


_PREFIX = "llvm.amdgcn.raw.ptr.buffer.atomic."
_AS_IN_ATOMICRMW = {"swap": "xchg", "smax": "max", "smin": "min"} | {
    name: name for name in ("add", "sub", "and", "or", "xor", "umax", "umin", "fadd", "fmax", "fmin")
}


def _in_buffer(
    this: Statement, machine: Machine, combine: Callable[..., Array], sources: list[Value], place: tuple[Value, ...]
) -> Value:
    """A thread whose offset lies beyond the buffer changes nothing, and gets 0."""
    access = in_buffer(machine, this.type, *place[:3])
    if not len(access.threads):
        return Value(np.zeros((1, this.type.count), np.uint64))
    return access.update(combine, sources, this.type, Order.RELAXED)


@effect(*(_PREFIX + name for name in _AS_IN_ATOMICRMW), form="I|F p8 i32 i32 i32")
def update_in_buffer(this: Statement, machine: Machine, value: Value, *place: Value) -> Value:
    return _in_buffer(this, machine, _UPDATES[_AS_IN_ATOMICRMW[this.name.removeprefix(_PREFIX)]], [value], place)


@effect(_PREFIX + "cmpswap", form="I I p8 i32 i32 i32")
def swap_in_buffer(this: Statement, machine: Machine, value: Value, expected: Value, *place: Value) -> Value:
    return _in_buffer(this, machine, _swap_if_equal, [value, expected], place)
