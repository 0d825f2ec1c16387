"""Atomics through a buffer resource, which AMD's backend picks for ordinary kernels."""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.llvm.access import ATOMIC_UPDATES, in_buffer
from layoutfuzz.emulator.llvm.table import Statement, effect
from layoutfuzz.emulator.llvm.values import Value, from_bytes, to_bytes
from layoutfuzz.emulator.machine import Machine

_PREFIX = "llvm.amdgcn.raw.ptr.buffer.atomic."
_AS_IN_ATOMICRMW = {"swap": "xchg", "smax": "max", "smin": "min"} | {
    name: name for name in ("add", "sub", "and", "or", "xor", "umax", "umin", "fadd", "fmax", "fmin")
}


def _atomic(
    this: Statement, machine: Machine, combine: Callable[..., Array], sources: list[Value], place: tuple[Value, ...]
) -> Value:
    """A thread whose offset lies beyond the buffer changes nothing, and gets 0."""
    kind = this.type
    access, word = in_buffer(machine, kind, *place[:3]), np.dtype(f"u{kind.size}")
    if not len(access.threads):
        return Value(np.zeros((1, kind.count), np.uint64))
    given = [access.defined(each, "an atomic update")[access.threads] for each in sources]

    def update(found: Array, among: Array) -> Array:
        updated = combine(from_bytes(found[:, None].view(np.uint8), kind), *(each[among] for each in given), kind)
        return to_bytes(updated, kind).view(word)[:, 0]

    old = machine.memory.atomic(access.addresses, word, update, access.name)
    return Value(access.spread(old[:, None].view(np.uint8), kind))


@effect(*(_PREFIX + name for name in _AS_IN_ATOMICRMW))
def update_in_buffer(this: Statement, machine: Machine, value: Value, *place: Value) -> Value:
    return _atomic(this, machine, ATOMIC_UPDATES[_AS_IN_ATOMICRMW[this.name.removeprefix(_PREFIX)]], [value], place)


@effect(_PREFIX + "cmpswap")
def compare_and_swap(this: Statement, machine: Machine, value: Value, expected: Value, *place: Value) -> Value:
    def swap(old: Array, new: Array, wanted: Array, _: object) -> Array:
        return np.where(old == wanted, new, old)

    return _atomic(this, machine, swap, [value, expected], place)
