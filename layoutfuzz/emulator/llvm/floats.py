"""Floating-point operations. They round once, to nearest; approximate ones are computed exactly."""

import math
import operator
from collections.abc import Callable
from functools import cache, reduce

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array, as_bits
from layoutfuzz.emulator.llvm.integers import I1
from layoutfuzz.emulator.llvm.table import Statement, effect, immediate, instruction
from layoutfuzz.emulator.llvm.types import Type
from layoutfuzz.emulator.llvm.values import (
    Register,
    Value,
    any_undefined,
    computed,
    constant,
    frozen,
    left_open,
    moved,
    side_by_side,
    signed,
    spoiled,
)
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.rounding import fused_f64, sum_to_odd
from layoutfuzz.emulator.ptx.rounding import rounded as rounded_once
from layoutfuzz.errors import Unsupported

_FP16_OVFL = Register()  # the bit of a wave's mode that makes f16 and fp8 saturate
_FP16_OVFL_FIELD = 1 | 23 << 6  # as `s_setreg` names it: bit 23 of register 1
_LEAST_F32 = float(np.finfo(np.float32).tiny)


def _ordering_zeros(pick: Callable[..., Array], signs: Callable[..., Array]) -> Callable[[Array, Array], Array]:
    """-0 is less than +0. NumPy takes whichever comes first."""

    def extreme(first: Array, second: Array) -> Array:
        either: Array = signs(as_bits(first), as_bits(second)).view(np.float64)
        return np.where(first == second, either, pick(first, second))

    return extreme


# The first two prefer a number to a NaN.
larger, smaller = _ordering_zeros(np.fmax, np.bitwise_and), _ordering_zeros(np.fmin, np.bitwise_or)
_maximum, _minimum = _ordering_zeros(np.maximum, np.bitwise_and), _ordering_zeros(np.minimum, np.bitwise_or)


def _median(a: Array, b: Array, c: Array) -> Array:
    low = smaller(a, b)
    return np.where(np.isnan(a) | np.isnan(b) | np.isnan(c), smaller(low, c), larger(low, smaller(larger(a, b), c)))


_UNARY: dict[str, Callable[..., Array]] = {
    "llvm.canonicalize": lambda value: value * 1,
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
    "llvm.exp10": lambda value: 10**value,
    "llvm.log": np.log,
    "llvm.log2": np.log2,
    "llvm.log10": np.log10,
    "llvm.sin": np.sin,
    "llvm.cos": np.cos,
    "llvm.amdgcn.tanh": np.tanh,
    "llvm.amdgcn.frexp.mant": lambda value: np.frexp(value)[0],
}
_BINARY: dict[str, Callable[..., Array]] = {
    "fadd": np.add,
    "fsub": np.subtract,
    "fmul": np.multiply,
    "fdiv": np.divide,
    "frem": np.fmod,
    "llvm.maxnum": larger,
    "llvm.minnum": smaller,
    "llvm.maximumnum": larger,
    "llvm.minimumnum": smaller,
    "llvm.maximum": _maximum,
    "llvm.minimum": _minimum,
}
_FUNCTIONS: dict[str, Callable[..., Array]] = {
    **_UNARY,
    **_BINARY,
    "llvm.amdgcn.fmed3": _median,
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
_REDUCTIONS = {"fmax": larger, "fmin": smaller, "fmaximum": _maximum, "fminimum": _minimum}


def numbers(bits: Array, kind: Type) -> Array:
    """As doubles, in which one operation on a narrower type and a rounding back give that type's own result."""
    return bits.astype(f"u{kind.bits // 8}").view(kind.dtype).astype(np.float64)


def rounded(exact: Array, kind: Type) -> Array:
    """NumPy's own cast to bf16 goes through f32, and so rounds twice."""
    return as_bits(rounded_once(exact, kind.dtype) if kind.name == "bfloat" else exact.astype(kind.dtype))


def without_denormals(values: Array) -> Array:
    """Those of f32, or of bf16, which has the same range."""
    return np.where(np.abs(values) < _LEAST_F32, np.copysign(0, values), values)


def _flushed(values: Array, kind: Type) -> Array:
    return without_denormals(values) if kind.bits == 32 else values


def _operands(this: Statement, *values: Value) -> list[Array]:
    found = [numbers(value.bits, this.source) for value in values]
    return [_flushed(each, this.source) for each in found] if this.environment.flushes_f32 else found


def _result(this: Statement, machine: Machine, exact: Array, *sources: Value) -> Value:
    kind = this.type
    if this.environment.flushes_f32:
        exact = _flushed(exact, kind)
    if kind.name == "half" and _FP16_OVFL in machine.registers:
        largest = float(np.finfo(np.float16).max)
        exact = np.where(saturates(machine) & np.isfinite(exact), np.clip(exact, -largest, largest), exact)
    return computed(rounded(exact, kind), kind, *sources)


def saturates(machine: Machine) -> Array:
    """A column that says for which threads an f16 or fp8 that overflows becomes the largest number."""
    return np.asarray(machine.registers.get(_FP16_OVFL, constant(0)).bits != 0)


@effect("llvm.amdgcn.s.setreg", form="i32 i32")
def set_mode(_: Statement, machine: Machine, field: Value, value: Value) -> None:
    if immediate(field) != _FP16_OVFL_FIELD:
        raise Unsupported(f"`s_setreg` of the field {immediate(field):#x}")
    machine.registers.setdefault(_FP16_OVFL, constant(0))
    _FP16_OVFL.write(machine, Value(value.bits & 1), machine.active)


@effect(*_UNARY, form="F")
@effect(*_BINARY, form="F F")
@effect("llvm.amdgcn.fmed3", form="F F F")
@effect("fpext", "fptrunc", form="F -> F")
def apply(this: Statement, machine: Machine, *values: Value) -> Value:
    settled = [_settled(machine, each, this.source) for each in values]
    return _result(this, machine, _FUNCTIONS[this.name](*_operands(this, *settled)), *settled)


def _settled(machine: Machine, value: Value, kind: Type) -> Value:
    """Casts from fp8 scale a float of which a few bits are undefined, and keep only what those cannot reach."""
    if value.undefined is None:
        return value
    return frozen(machine, value, np.where(value.undefined == kind.mask, 0, value.undefined))


@effect(*(f"llvm.amdgcn.{name}" for name in _NATIVE), form="F")
def apply_native(this: Statement, machine: Machine, value: Value) -> Value:
    """The hardware's own instructions, whose logarithm is to base 2. In f32 they take and give no denormals."""
    result = _NATIVE[this.name.rpartition(".")[2]](_flushed(numbers(value.bits, this.type), this.type))
    return _result(this, machine, _flushed(result, this.type), value)


@effect("llvm.fma", "llvm.fmuladd", form="F F F")
def multiply_and_add(this: Statement, machine: Machine, *values: Value) -> Value:
    first, second, addend = _operands(this, *values)
    exact = fused_f64(first, second, addend) if this.type.bits == 64 else sum_to_odd(first * second, addend)
    return _result(this, machine, exact, *values)


@effect("llvm.ldexp", form="F I")
def scale(this: Statement, machine: Machine, value: Value, exponent: Value) -> Value:
    exact = np.ldexp(_operands(this, value)[0], signed(exponent.bits, this.operands[1].type))
    return _result(this, machine, exact, value, exponent)


@instruction("llvm.frexp", form="F -> struct")
def split(this: Statement, value: Value) -> Value:
    fraction, exponent = np.frexp(_operands(this, value)[0])
    parts = zip((rounded(fraction, this.source), exponent), this.type.members, strict=True)
    return moved(side_by_side, *(computed(bits, kind, value) for bits, kind in parts))


@cache
def _two_over_pi(bits: int) -> int:
    """Its first bits after the point, by Machin's formula."""
    one = 1 << bits + 64

    def arctangent_of_inverse(base: int) -> int:
        return sum((-1) ** (odd // 2) * (one // base**odd // odd) for odd in range(1, bits, 2))

    return (one << bits + 1) // (16 * arctangent_of_inverse(5) - 4 * arctangent_of_inverse(239))


@instruction("llvm.amdgcn.trig.preop", form="f64 i32")
def piece_of_two_over_pi(this: Statement, value: Value, piece: Value) -> Value:
    """53 bits of 2/pi, from where they begin to matter for the sine of `value`."""
    known = 1201

    def pick(exponent: int, number: int) -> float:
        skipped = 53 * number + max(exponent - 1077, 0)
        bits = _two_over_pi(known) << skipped >> known - 53 & (1 << 53) - 1
        return math.ldexp(bits, 128 * (exponent >= 1968) - 53 - skipped)

    exact = np.array(np.frompyfunc(pick, 2, 1)(value.bits >> 52 & 0x7FF, piece.bits & 31), np.float64)
    return computed(as_bits(exact), this.type, value, piece)


@instruction("llvm.amdgcn.cvt.pkrtz", form="f32 f32 -> v2f16")
def pack_towards_zero(this: Statement, low: Value, high: Value) -> Value:
    both = moved(side_by_side, low, high)
    return computed(as_bits(rounded_once(numbers(both.bits, this.source), this.type.dtype, "rz")), this.type, both)


@instruction("fneg", form="F")
def negate(this: Statement, value: Value) -> Value:
    return Value(value.bits ^ 1 << this.type.bits - 1, value.undefined)


@instruction("llvm.fabs", form="F")
def magnitude(this: Statement, value: Value) -> Value:
    return moved(lambda bits: bits & this.type.mask >> 1, value)


@instruction("llvm.copysign", form="F F")
def copy_sign(this: Statement, value: Value, sign: Value) -> Value:
    top = 1 << this.type.bits - 1
    return moved(lambda size, other: size & top - 1 | other & top, value, sign)


@instruction("fcmp", form="F F", flags="oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno")
def compare(this: Statement, *values: Value) -> Value:
    """A predicate that starts with `u` also holds where either side is a NaN, and one with `o` never does."""
    (predicate,), (left, right) = this.flags, _operands(this, *values)
    unordered = np.isnan(left) | np.isnan(right)
    holds = predicate == "ord" if predicate in ("ord", "uno") else getattr(operator, predicate[1:])(left, right)
    return computed(np.where(unordered, predicate[0] == "u", holds), I1, *values)


@instruction("llvm.is.fpclass", "llvm.amdgcn.class", form="F i32 -> I")
def classify(this: Statement, value: Value, classes: Value) -> Value:
    """The mask's bits are the signalling and the quiet NaNs, then 8 classes in order from -inf to +inf."""
    number, limits = numbers(value.bits, this.source), ml_dtypes.finfo(this.source.dtype)
    size = np.sum([number != 0, np.abs(number) >= float(limits.tiny), np.isinf(number)], axis=0)
    quiet = value.bits >> limits.nmant - 1 & 1
    bit = np.where(np.isnan(number), quiet, np.where(np.signbit(number), 5 - size, 6 + size)).astype(np.uint64)
    return computed(classes.bits >> bit & 1, I1, value, classes)


@effect("sitofp", form="I -> F")
@effect("uitofp", form="I -> F", flags="nneg")
def from_integer(this: Statement, machine: Machine, value: Value) -> Value:
    whole = signed(value.bits, this.source) if this.name == "sitofp" else value.bits
    if this.source.bits > 53 and this.type.bits < 64:
        low = whole & 0xFFFFFFFF
        exact = sum_to_odd((whole - low).astype(np.float64), low.astype(np.float64))
    else:
        exact = whole.astype(np.float64)
    result = _result(this, machine, exact, value)
    return spoiled(result, signed(value.bits, this.source) < 0, this.type) if this.flags else result


def _saturated(this: Statement, value: Value, width: int) -> tuple[Array, Array]:
    """The integer of this width, and whether it fits. If not, it is the nearest end, and a NaN is 0."""
    whole, mask = np.trunc(numbers(value.bits, this.source)), (1 << width) - 1
    low = -(1 << width - 1) if "fptosi" in this.name else 0
    fits = (whole >= float(low)) & (whole < float(low + mask + 1))
    end = np.where(whole < 0, np.uint64(low & mask), (whole > 0) * np.uint64(low + mask))
    return np.where(fits, whole.astype(np.int64 if low else np.uint64).view(np.uint64), end), fits


@instruction("llvm.fptosi.sat", "llvm.fptoui.sat", form="F -> I")
def to_nearest_integer(this: Statement, value: Value) -> Value:
    return computed(_saturated(this, value, this.type.bits)[0], this.type, value)


@effect("fptosi", "fptoui", form="F -> I")
def to_integer(this: Statement, machine: Machine, value: Value) -> Value:
    """Beyond the type's range the result is open. Hardware saturates to a whole register."""
    kind = this.type
    bits, fits = _saturated(this, value, kind.bits)
    if kind.bits < 32 and not fits.all():
        bits, _ = _saturated(this, value, 32)
    return left_open(machine, computed(bits, kind, value), ~fits, kind)


@instruction(*(f"llvm.vector.reduce.{name}" for name in _REDUCTIONS), form="F -> F")
def pick_from(this: Statement, vector: Value) -> Value:
    result = reduce(_REDUCTIONS[this.name.rpartition(".")[2]], _operands(this, vector)[0].T)[:, None]
    return spoiled(computed(rounded(result, this.type), this.type), any_undefined(vector), this.type)


@effect("llvm.vector.reduce.fadd", "llvm.vector.reduce.fmul", form="F F")
def accumulate(this: Statement, machine: Machine, total: Value, vector: Value) -> Value:
    """From the first element to the last, rounding each time."""
    for column in _operands(this, vector)[0].T:
        exact = _BINARY[this.name.rpartition(".")[2]](*_operands(this, total), column[:, None])
        total = _result(this, machine, exact, total)
    return spoiled(total, any_undefined(vector), this.type)
