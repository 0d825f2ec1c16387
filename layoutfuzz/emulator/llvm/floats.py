"""Floating-point operations that IEEE 754 defines exactly. Each rounds to nearest, and keeps denormals."""

import operator
from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array, as_bits
from layoutfuzz.emulator.llvm.integers import I1
from layoutfuzz.emulator.llvm.table import Statement, instruction
from layoutfuzz.emulator.llvm.types import Type
from layoutfuzz.emulator.llvm.values import Value, any_undefined, computed, moved, signed, spoiled

_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "fadd": np.add,
    "fsub": np.subtract,
    "fmul": np.multiply,
    "fdiv": np.divide,
    "frem": np.fmod,
    "llvm.maxnum": np.fmax,
    "llvm.minnum": np.fmin,
    "llvm.maximumnum": np.fmax,
    "llvm.minimumnum": np.fmin,
    "llvm.maximum": np.maximum,
    "llvm.minimum": np.minimum,
    "llvm.sqrt": np.sqrt,
    "llvm.floor": np.floor,
    "llvm.ceil": np.ceil,
    "llvm.trunc": np.trunc,
    "llvm.rint": np.rint,
    "llvm.copysign": np.copysign,
    "fpext": np.positive,
    "fptrunc": np.positive,
}
_REDUCTIONS = {"fmax": np.fmax, "fmin": np.fmin, "fmaximum": np.maximum, "fminimum": np.minimum}


def numbers(bits: Array, kind: Type) -> Array:
    """As doubles, in which one operation on a narrower type and a rounding back give that type's own result."""
    return bits.astype(f"u{kind.bits // 8}").view(kind.dtype).astype(np.float64)


def rounded(values: Array, kind: Type) -> Array:
    return as_bits(values.astype(kind.dtype))


@instruction(*_FUNCTIONS)
def apply(this: Statement, *values: Value) -> Value:
    result = _FUNCTIONS[this.name](*(numbers(value.bits, this.source) for value in values))
    return computed(rounded(result, this.type), this.type, *values)


@instruction("llvm.fma", "llvm.fmuladd")
def multiply_and_add(this: Statement, *values: Value) -> Value:
    first, second, addend = (numbers(value.bits, this.type).astype(np.longdouble) for value in values)
    return computed(rounded((first * second + addend).astype(np.float64), this.type), this.type, *values)


@instruction("fneg")
def negate(this: Statement, value: Value) -> Value:
    return Value(value.bits ^ 1 << this.type.bits - 1, value.undefined)


@instruction("llvm.fabs")
def magnitude(this: Statement, value: Value) -> Value:
    return moved(lambda bits: bits & this.type.mask >> 1, value)


@instruction("fcmp")
def compare(this: Statement, first: Value, second: Value) -> Value:
    """A predicate that starts with `u` also holds where either side is a NaN, and one with `o` never does."""
    (predicate,), left, right = this.flags, numbers(first.bits, this.source), numbers(second.bits, this.source)
    unordered = np.isnan(left) | np.isnan(right)
    holds = predicate == "ord" if predicate in ("ord", "uno") else getattr(operator, predicate[1:])(left, right)
    return computed(np.where(unordered, predicate[0] == "u", holds), I1, first, second)


@instruction("sitofp", "uitofp")
def from_integer(this: Statement, value: Value) -> Value:
    whole = signed(value.bits, this.source) if this.name == "sitofp" else value.bits
    return computed(rounded(whole, this.type), this.type, value)


@instruction("fptosi", "fptoui")
def to_integer(this: Statement, value: Value) -> Value:
    kind, whole = this.type, np.trunc(numbers(value.bits, this.source))
    low = -(2.0 ** (kind.bits - 1)) if this.name == "fptosi" else 0.0
    result = computed(whole.astype(np.int64 if low else np.uint64), kind, value)
    return spoiled(result, ~((whole >= low) & (whole < low + 2.0**kind.bits)), kind)


@instruction(*(f"llvm.vector.reduce.{name}" for name in _REDUCTIONS))
def reduce(this: Statement, vector: Value) -> Value:
    result = _REDUCTIONS[this.name.rpartition(".")[2]].reduce(numbers(vector.bits, this.type), axis=1, keepdims=True)
    return spoiled(computed(rounded(result, this.type), this.type), any_undefined(vector), this.type)


@instruction("llvm.vector.reduce.fadd")
def add_up(this: Statement, total: Value, vector: Value) -> Value:
    """From the first element to the last, rounding each time."""
    for column in numbers(vector.bits, this.type).T:
        total = computed(rounded(numbers(total.bits, this.type) + column[:, None], this.type), this.type, total)
    return spoiled(total, any_undefined(vector), this.type)
