"""Floating-point operations. They round to nearest and keep denormals; approximate ones are computed exactly."""

import operator
from collections.abc import Callable

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array, as_bits
from layoutfuzz.emulator.llvm.integers import I1
from layoutfuzz.emulator.llvm.table import Statement, instruction
from layoutfuzz.emulator.llvm.types import Type
from layoutfuzz.emulator.llvm.values import Value, any_undefined, computed, moved, side_by_side, signed, spoiled
from layoutfuzz.emulator.ptx.rounding import fused_f64, sum_to_odd
from layoutfuzz.emulator.ptx.rounding import rounded as rounded_once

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
    "llvm.roundeven": np.rint,
    "llvm.nearbyint": np.rint,
    "llvm.round": lambda value: np.trunc(value + np.copysign(np.nextafter(0.5, 0), value)),
    "llvm.exp": np.exp,
    "llvm.exp2": np.exp2,
    "llvm.log": np.log,
    "llvm.log2": np.log2,
    "llvm.log10": np.log10,
    "llvm.amdgcn.fmed3": lambda a, b, c: np.where(
        np.isnan(a) | np.isnan(b) | np.isnan(c), np.fmin(np.fmin(a, b), c), np.clip(c, np.fmin(a, b), np.fmax(a, b))
    ),
    "llvm.copysign": np.copysign,
    "fpext": np.positive,
    "fptrunc": np.positive,
}
_NATIVE: dict[str, Callable[[Array], Array]] = {
    "exp2": np.exp2,
    "log": np.log2,
    "sqrt": np.sqrt,
    "rcp": np.reciprocal,
    "rsq": lambda value: 1 / np.sqrt(value),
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


@instruction(*(f"llvm.amdgcn.{name}" for name in _NATIVE))
def apply_native(this: Statement, value: Value) -> Value:
    """The hardware's own instructions, whose logarithm is to base 2. In f32 they take and give no denormals."""
    least = np.finfo(np.float32).tiny if this.type.bits == 32 else 0

    def flushed(values: Array) -> Array:
        return np.where(np.abs(values) < least, np.copysign(0, values), values)

    result = flushed(_NATIVE[this.name.rpartition(".")[2]](flushed(numbers(value.bits, this.type))))
    return computed(rounded(result, this.type), this.type, value)


@instruction("llvm.fma", "llvm.fmuladd")
def multiply_and_add(this: Statement, *values: Value) -> Value:
    first, second, addend = (numbers(value.bits, this.type) for value in values)
    exact = fused_f64(first, second, addend) if this.type.bits == 64 else sum_to_odd(first * second, addend)
    return computed(as_bits(rounded_once(exact, this.type.dtype)), this.type, *values)


@instruction("llvm.ldexp")
def scale(this: Statement, value: Value, exponent: Value) -> Value:
    result = np.ldexp(numbers(value.bits, this.type), signed(exponent.bits, this.operands[1].type))
    return computed(rounded(result, this.type), this.type, value, exponent)


@instruction("llvm.frexp")
def split(this: Statement, value: Value) -> Value:
    fraction, exponent = np.frexp(numbers(value.bits, this.source))
    parts = zip((rounded(fraction, this.source), exponent), this.type.members, strict=True)
    return moved(side_by_side, *(computed(bits, kind, value) for bits, kind in parts))


@instruction("llvm.amdgcn.cvt.pkrtz")
def pack_towards_zero(this: Statement, low: Value, high: Value) -> Value:
    both = moved(side_by_side, low, high)
    return computed(as_bits(rounded_once(numbers(both.bits, this.source), this.type.dtype, "rz")), this.type, both)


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


@instruction("llvm.is.fpclass")
def classify(this: Statement, value: Value, classes: Value) -> Value:
    """The mask's bits are the signalling and the quiet NaNs, then 8 classes in order from -inf to +inf."""
    number, limits = numbers(value.bits, this.source), ml_dtypes.finfo(this.source.dtype)
    size = np.sum([number != 0, np.abs(number) >= float(limits.tiny), np.isinf(number)], axis=0)
    quiet = value.bits >> limits.nmant - 1 & 1
    bit = np.where(np.isnan(number), quiet, np.where(np.signbit(number), 5 - size, 6 + size)).astype(np.uint64)
    return computed(classes.bits >> bit & 1, I1, value)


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
