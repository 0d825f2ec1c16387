"""Atomics through a buffer resource, which AMD's backend picks for ordinary kernels."""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.llvm.access import ATOMIC_UPDATES, in_buffer, swap_if_equal
from layoutfuzz.emulator.llvm.table import Statement, effect
from layoutfuzz.emulator.llvm.values import Value
from layoutfuzz.emulator.machine import Machine

_PREFIX = "llvm.amdgcn.raw.ptr.buffer.atomic."
_AS_IN_ATOMICRMW = {"swap": "xchg", "smax": "max", "smin": "min"} | {
    name: name for name in ("add", "sub", "and", "or", "xor", "umax", "umin", "fadd", "fmax", "fmin")
}


def _atomic(
    this: Statement, machine: Machine, combine: Callable[..., Array], sources: list[Value], place: tuple[Value, ...]
) -> Value:
    """A thread whose offset lies beyond the buffer changes nothing, and gets 0."""
    access = in_buffer(machine, this.type, *place[:3])
    if not len(access.threads):
        return Value(np.zeros((1, this.type.count), np.uint64))
    return access.update(combine, sources, this.type)


@effect(*(_PREFIX + name for name in _AS_IN_ATOMICRMW))
def update_in_buffer(this: Statement, machine: Machine, value: Value, *place: Value) -> Value:
    return _atomic(this, machine, ATOMIC_UPDATES[_AS_IN_ATOMICRMW[this.name.removeprefix(_PREFIX)]], [value], place)


@effect(_PREFIX + "cmpswap")
def compare_and_swap(this: Statement, machine: Machine, value: Value, expected: Value, *place: Value) -> Value:
    return _atomic(this, machine, swap_if_equal, [value, expected], place)
