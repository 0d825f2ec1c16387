"""PTX's types, and the things that an instruction reads and writes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.errors import Unsupported


@dataclass(frozen=True, eq=False)
class Type:
    name: str
    dtype: np.dtype[Any]  # of one element
    count: int = 1  # of elements in one register

    @cached_property
    def size(self) -> int:
        return self.dtype.itemsize * self.count

    @cached_property
    def bits(self) -> int:
        return 8 * self.dtype.itemsize

    @cached_property
    def is_float(self) -> bool:
        return self.name.startswith(("f", "bf", "tf", "e", "ue"))

    @cached_property
    def is_signed(self) -> bool:
        return self.name[0] == "s"


_SCALARS: dict[str, Any] = {"pred": np.bool_, "bf16": ml_dtypes.bfloat16}
_SCALARS |= {f"f{bits}": f"f{bits // 8}" for bits in (16, 32, 64)}
_SCALARS |= {f"{kind}{bits}": f"{code}{bits // 8}" for kind, code in ("bu", "uu", "si") for bits in (8, 16, 32, 64)}
_SCALARS |= {"tf32": "f4", "e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2}
_SCALARS |= {"e2m1": ml_dtypes.float4_e2m1fn, "ue8m0": ml_dtypes.float8_e8m0fnu, "ue4m3": ml_dtypes.float8_e4m3fn}
_PAIRED = ("f16", "bf16", "f32", "s16", "u16", "e4m3", "e5m2", "ue8m0")
TYPES = {name: Type(name, np.dtype(dtype)) for name, dtype in _SCALARS.items()}
TYPES |= {f"{name}x2": Type(f"{name}x2", TYPES[name].dtype, 2) for name in _PAIRED}
TYPES["e2m1x2"] = Type("e2m1x2", np.dtype(np.uint8))  # NumPy has no type of half a byte
TYPES["b128"] = Type("b128", np.dtype("V16"))  # which is only moved
PRED, U32, U64 = TYPES["pred"], TYPES["u32"], TYPES["u64"]
UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)} | {16: TYPES["b128"].dtype}


class Operand:
    def read(self, machine: Machine, kind: Type) -> Array:
        """One element for each thread, or two in a row for a packed type. The array must not be changed."""
        raise Unsupported(f"reading a PTX operand of the kind {type(self).__name__}")

    def write(self, machine: Machine, value: Array, kind: Type) -> None:
        raise Unsupported(f"writing a PTX operand of the kind {type(self).__name__}")


class Sink(Operand):
    def write(self, machine: Machine, value: Array, kind: Type) -> None:
        """`_` discards a result."""


class Register(Operand):
    """Holds bits, as whatever type of its width they last had. It may be wider than an instruction's type."""

    def __init__(self, kind: Type) -> None:
        self.dtype = PRED.dtype if kind is PRED else UNSIGNED[kind.size]
        self._size = kind.size

    def fits(self, kind: Type) -> bool:
        return kind.dtype.itemsize == self._size and kind.count == 1

    def read(self, machine: Machine, kind: Type) -> Array:
        bits: Array | None = machine.registers.get(self)
        if bits is None:
            bits = machine.garbage.take(machine.threads.count, self.dtype)
        elif machine.unwritten and self in machine.unwritten:
            machine.garbage.used |= bool((machine.unwritten[self] & machine.active).any())
        if bits.dtype is kind.dtype and kind.count == 1:
            return bits
        return (bits if self._size == kind.size else bits.view(self.dtype).astype(UNSIGNED[kind.size])).view(kind.dtype)

    def write(self, machine: Machine, value: Array, kind: Type) -> None:
        if value.dtype is not kind.dtype or kind.dtype.itemsize != self._size:
            value = self._fitted(value, kind)
        if machine.active is not machine.everyone:
            value = self._merged(machine, value.view(self.dtype))
        elif machine.unwritten:
            machine.unwritten.pop(self, None)
        machine.registers[self] = value

    def _fitted(self, value: Array, kind: Type) -> Array:
        if value.dtype is self.dtype:
            return value.astype(kind.dtype).astype(self.dtype) if kind.size < self._size else value
        value = np.ascontiguousarray(value, kind.dtype)
        extends_sign = kind.is_signed and kind.count == 1
        return (value if extends_sign else value.view(UNSIGNED[kind.size])).astype(self.dtype, copy=False)

    def _merged(self, machine: Machine, value: Array) -> Array:
        """Threads that are not active keep what they have."""
        if (old := machine.registers.get(self)) is None:
            old, machine.unwritten[self] = machine.garbage.values(len(value), self.dtype), ~machine.active
        elif self in machine.unwritten and (left := machine.unwritten.pop(self) & ~machine.active).any():
            machine.unwritten[self] = left
        return np.where(machine.active, value, old.view(self.dtype))


@dataclass(frozen=True)
class Immediate(Operand):
    bits: int
    float_size: int = 0  # of a float literal, which takes the precision of its instruction

    def read(self, machine: Machine, kind: Type) -> Array:
        return _filled(machine.threads.count, kind.name, self.bits, self.float_size)


@lru_cache(maxsize=4096)
def _filled(count: int, name: str, bits: int, float_size: int) -> Array:
    kind = TYPES[name]
    if kind is PRED:
        return np.full(count, bits != 0)
    if float_size not in (0, kind.size):
        return np.full(count, bits, UNSIGNED[float_size]).view(f"f{float_size}").astype(kind.dtype)
    return np.full(count, bits % (1 << 8 * kind.size), UNSIGNED[kind.size]).view(kind.dtype)


@lru_cache(maxsize=4096)
def immediate(text: str) -> Immediate | None:
    if found := re.fullmatch(r"(-?)(0[xX][0-9a-fA-F]+|0[bB][01]+|0|[1-9]\d*)U?", text):
        return Immediate(int(found[1] + found[2], 0))
    if re.fullmatch(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}", text):
        return Immediate(int(text[2:], 16), len(text[2:]) // 2)
    if re.fullmatch(r"-?\d+\.\d*([eE][-+]?\d+)?", text):
        return Immediate(int(np.array(float(text)).view(np.uint64)), 8)
    return None


@dataclass(frozen=True)
class Computed(Operand):
    """A special register, or the address of a variable."""

    compute: Callable[[Machine], Array | int]

    def read(self, machine: Machine, kind: Type) -> Array:
        return np.full(machine.threads.count, self.compute(machine)).astype(kind.dtype)


@dataclass(frozen=True)
class Negated(Operand):
    predicate: Operand

    def read(self, machine: Machine, kind: Type) -> Array:
        return ~self.predicate.read(machine, PRED)


@dataclass(frozen=True)
class Vector(Operand):
    """`{a, b}`. As a single value it is its parts side by side, the first lowest."""

    parts: tuple[Operand, ...]

    def _part(self, kind: Type) -> Type:
        return TYPES[f"b{8 * kind.size // len(self.parts)}"]

    def read(self, machine: Machine, kind: Type) -> Array:
        if len(self.parts) == 1:
            return self.parts[0].read(machine, kind)
        return np.stack([part.read(machine, self._part(kind)) for part in self.parts], axis=1).view(kind.dtype).ravel()

    def write(self, machine: Machine, value: Array, kind: Type) -> None:
        columns = np.ascontiguousarray(value).view(self._part(kind).dtype).reshape(-1, len(self.parts))
        for index, part in enumerate(self.parts):
            part.write(machine, columns[:, index].copy(), self._part(kind))


@dataclass(frozen=True)
class Pair(Operand):
    """`d|p`: a result, and a predicate beside it."""

    first: Operand
    second: Operand


class Private(Operand):
    """A parameter: bytes that each thread has to itself."""

    def __init__(self, size: int) -> None:
        self.size = size

    def bytes(self, machine: Machine) -> Array:
        if self not in machine.registers:
            machine.registers[self] = machine.garbage.fill(machine.threads.count * self.size).reshape(-1, self.size)
        held: Array = machine.registers[self]
        return held


@dataclass(frozen=True)
class Address(Operand):
    base: Operand
    offset: int

    def read(self, machine: Machine, kind: Type) -> Array:
        """Wraps at the width of `kind`, as hardware does."""
        base = self.base.read(machine, kind)
        return base + Immediate(self.offset).read(machine, kind) if self.offset else base


class Label(Operand):
    target = -1  # the number of an operation, once the label has been met


@dataclass(frozen=True)
class Tensor(Operand):
    """`[map, {x, y}]`: a tensor map, and coordinates in its tensor, the contiguous one first."""

    tensor_map: Operand
    coordinates: Vector
