"""Values, and which of their bits are undefined.

Poison and undef are both followed bit by bit, in each element of each lane, so what a kernel discards costs nothing.
This is more lenient than LLVM, where one poison element spoils a whole bitcast: it reports what hardware could show.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.llvm.types import Type
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.errors import KernelFault

UNDEFINED = "use of poison or undef"


class Value(NamedTuple):
    """A row for each thread, or one for them all, and a column for each element, zero-extended to uint64."""

    bits: Array
    undefined: Array | None = None  # a mask in the shape of `bits`

    def unsure(self) -> Array:
        return np.zeros_like(self.bits) if self.undefined is None else self.undefined


def constant(*numbers: int) -> Value:
    return Value(np.array([numbers], np.uint64))


def poison(kind: Type) -> Value:
    return Value(np.zeros((1, kind.count), np.uint64), np.full((1, kind.count), kind.mask, np.uint64))


def masked(bits: Array, undefined: Array | None) -> Value:
    """Drops a mask that marks nothing, since values without one are much quicker."""
    if undefined is None or not undefined.any():
        return Value(bits)
    return Value(*np.broadcast_arrays(bits, undefined))


def moved(move: Callable[..., Array], *values: Value) -> Value:
    """`move` only copies bits about, or clears them, so their undefinedness goes the same way."""
    bits = move(*(value.bits for value in values))
    if all(value.undefined is None for value in values):
        return Value(bits)
    return masked(bits, move(*(value.unsure() for value in values)))


def chosen(where: Array, first: Value, second: Value) -> Value:
    def pick(one: Array, other: Array) -> Array:
        return np.where(where, one, other)

    return moved(pick, first, second)


def spoiled(result: Value, where: Array, kind: Type) -> Value:
    """`result`, with the elements `where` wholly undefined."""
    if not np.count_nonzero(where):
        return result
    return masked(result.bits, result.unsure() | where * np.uint64(kind.mask))


def left_open(machine: Machine, result: Value, where: Array, kind: Type) -> Value:
    """Triton leaves the elements `where` undefined. A user's kernel may store those, but a generated one has none."""
    return spoiled(result, where, kind) if machine.device.exact else result


def frozen(machine: Machine, value: Value, bits: Array) -> Value:
    """These undefined bits become arbitrary ones, which a second run with other garbage tells from meaningful ones."""
    if not bits.any():
        return value
    noise = machine.garbage.take(value.bits.size, np.uint64).reshape(value.bits.shape)
    return masked(value.bits & ~bits | noise & bits, value.unsure() & ~bits)


def any_undefined(vector: Value) -> Array:
    """A column that says which threads have an undefined element."""
    return np.asarray(vector.unsure().any(axis=1, keepdims=True))


def computed(bits: Array, kind: Type, *sources: Value) -> Value:
    """A result of which each bit may depend on every bit of the sources' elements."""
    result = Value(bits.astype(np.uint64, copy=False) & kind.mask)
    for source in sources:
        if source.undefined is not None:
            result = spoiled(result, source.undefined != 0, kind)
    return result


def signed(bits: Array, kind: Type) -> Array:
    return np.asarray((bits << (64 - kind.bits)).view(np.int64) >> (64 - kind.bits))


def rows(bits: Array, count: int) -> Array:
    return bits if len(bits) == count else np.repeat(bits, count, axis=0)


def side_by_side(*parts: Array) -> Array:
    count = max(map(len, parts))
    return np.concatenate([rows(part, count) for part in parts], axis=1)


def to_bytes(bits: Array, kind: Type) -> Array:
    """As memory holds it: little-endian, and elements that are no whole bytes packed with no gaps."""
    if kind.bits in (8, 16, 32, 64):
        return bits.astype(f"u{kind.bits // 8}", order="C").view(np.uint8)
    each = bits[:, :, None] >> np.arange(kind.bits, dtype=np.uint64) & 1
    return np.packbits(each.reshape(len(bits), -1).astype(np.uint8), axis=1, bitorder="little")


def from_bytes(data: Array, kind: Type) -> Array:
    if kind.bits in (8, 16, 32, 64):
        return np.ascontiguousarray(data).view(f"u{kind.bits // 8}").astype(np.uint64)
    each = np.unpackbits(data, axis=1, count=kind.bits * kind.count, bitorder="little").astype(np.uint64)
    return np.asarray((each.reshape(len(data), kind.count, -1) << np.arange(kind.bits, dtype=np.uint64)).sum(axis=2))


def recast(value: Value, source: Type, kind: Type) -> Value:
    """The same bits, as elements of another width."""
    return value if source.bits == kind.bits else moved(lambda bits: from_bytes(to_bytes(bits, source), kind), value)


def require_defined(machine: Machine, value: Value, reaches: str, among: Array | None = None) -> Array:
    """The bits for every thread, if those of the active ones, or of `among`, are all defined."""
    if value.undefined is not None:
        wrong = value.undefined.any(axis=1) & (machine.active if among is None else among)
        if wrong.any():
            raise KernelFault(
                "fault", UNDEFINED, f"it reaches {reaches} in {machine.threads.name(int(wrong.argmax()))}"
            )
    return rows(value.bits, machine.threads.count)


class Register:
    def write(self, machine: Machine, value: Value, threads: Array) -> None:
        """Other threads keep what they have, since they may be on another trip of a loop or past it."""
        if threads is not machine.everyone and (old := machine.registers.get(self)) is not None:
            value = chosen(threads[:, None], value, old)
        machine.registers[self] = value


@dataclass(frozen=True, slots=True)
class Operand:
    type: Type
    source: Register | Value

    def read(self, machine: Machine) -> Value:
        if isinstance(self.source, Value):
            return self.source
        value: Value = machine.registers[self.source]
        return value
