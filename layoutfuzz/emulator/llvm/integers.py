"""Integer arithmetic, comparisons and casts. A broken promise, such as `nsw` or `disjoint`, gives poison."""

import operator
from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.llvm.table import Statement, effect, immediate, instruction
from layoutfuzz.emulator.llvm.types import Type, integer
from layoutfuzz.emulator.llvm.values import (
    Value,
    any_undefined,
    computed,
    left_open,
    masked,
    moved,
    side_by_side,
    signed,
    spoiled,
)
from layoutfuzz.emulator.machine import Machine

I1 = integer(1)
_ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
PREDICATES = "eq ne ugt uge ult ule sgt sge slt sle samesign"
ORDERS = {name: getattr(operator, name) for name in ("eq", "ne", "gt", "ge", "lt", "le")}
_EXTREMES: dict[str, np.ufunc] = {"max": np.maximum, "min": np.minimum}
_REDUCTIONS = {"add": np.add, "mul": np.multiply, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


def _as(sign: str, bits: Array, kind: Type) -> Array:
    return signed(bits, kind) if sign == "s" else bits


def _overflows(name: str, sign: str, first: Array, second: Array, kind: Type) -> Array:
    left, right = _as(sign, first, kind), _as(sign, second, kind)
    if kind.bits > 32:
        left, right = left.astype(object), right.astype(object)
    exact, low = _ARITHMETIC[name](left, right), -(kind.mask + 1) // 2 * (sign == "s")
    return np.asarray((exact < low) | (exact > low + kind.mask), bool)


@instruction(*_ARITHMETIC, form="I I", flags="nuw nsw")
def arithmetic(this: Statement, first: Value, second: Value) -> Value:
    kind = this.type
    result = Value(_ARITHMETIC[this.name](first.bits, second.bits) & kind.mask)
    if first.undefined is not None or second.undefined is not None:
        # A carry takes an undefined bit upwards only.
        unsure: Array = first.unsure() | second.unsure()
        result = masked(result.bits, (unsure | -unsure) & kind.mask)
    for flag in this.flags:
        result = spoiled(result, _overflows(this.name, flag[1], first.bits, second.bits, kind), kind)
    return result


@instruction(*(f"llvm.{sign}{name}.with.overflow" for sign in "su" for name in _ARITHMETIC), form="I I -> struct")
def arithmetic_with_overflow(this: Statement, first: Value, second: Value) -> Value:
    sign, name = this.name[5], this.name[6:9]
    result = computed(_ARITHMETIC[name](first.bits, second.bits), this.source, first, second)
    overflows = _overflows(name, sign, first.bits, second.bits, this.source)
    return moved(side_by_side, result, computed(overflows, I1, first, second))


@instruction("llvm.uadd.sat", "llvm.usub.sat", form="I I")
def saturate(this: Statement, first: Value, second: Value) -> Value:
    if this.name == "llvm.usub.sat":
        return computed(first.bits - np.minimum(first.bits, second.bits), this.type, first, second)
    return computed(first.bits + np.minimum(this.type.mask - first.bits, second.bits), this.type, first, second)


@instruction("llvm.sadd.sat", "llvm.ssub.sat", form="I I")
def saturate_signed(this: Statement, first: Value, second: Value) -> Value:
    """A result overflows towards the sign of the first operand."""
    kind, name = this.type, this.name[6:9]
    end = (kind.mask >> 1) + (first.bits >> kind.bits - 1)
    overflows = _overflows(name, "s", first.bits, second.bits, kind)
    return computed(np.where(overflows, end, _ARITHMETIC[name](first.bits, second.bits)), kind, first, second)


@effect("udiv", "sdiv", "urem", "srem", form="I I", flags="exact")
def divide(this: Statement, machine: Machine, first: Value, second: Value) -> Value:
    """The quotient rounds towards zero."""
    kind = this.type
    dividend, divisor = _as(this.name[0], first.bits, kind), _as(this.name[0], second.bits, kind)
    remainder = np.fmod(dividend, divisor)
    result = computed(remainder if "rem" in this.name else (dividend - remainder) // divisor, kind, first, second)
    return spoiled(left_open(machine, result, divisor == 0, kind), (remainder != 0) & ("exact" in this.flags), kind)


@instruction("and", form="I I")
def both(_: Statement, first: Value, second: Value) -> Value:
    bits = first.bits & second.bits
    if first.undefined is None and second.undefined is None:
        return Value(bits)
    one, other = first.unsure(), second.unsure()
    return masked(bits, (one | other) & (first.bits | one) & (second.bits | other))


@instruction("or", form="I I", flags="disjoint")
def either(this: Statement, first: Value, second: Value) -> Value:
    result, common = Value(first.bits | second.bits), first.bits & second.bits
    if first.undefined is not None or second.undefined is not None:
        one, other = first.unsure(), second.unsure()
        result = masked(result.bits, (one | other) & (~first.bits | one) & (~second.bits | other))
        common = common & ~(one | other)
    return spoiled(result, common != 0, this.type) if this.flags else result


@instruction("xor", form="I I")
def differ(_: Statement, first: Value, second: Value) -> Value:
    if first.undefined is None and second.undefined is None:
        return Value(first.bits ^ second.bits)
    return masked(first.bits ^ second.bits, first.unsure() | second.unsure())


_SHIFTS: dict[str, Callable[[Array, Array, Type], Array]] = {
    "shl": lambda bits, by, kind: (bits << by) & kind.mask,
    "lshr": lambda bits, by, kind: bits >> by,
    "ashr": lambda bits, by, kind: (signed(bits, kind) >> by.view(np.int64)).view(np.uint64) & kind.mask,
}
_UNDOING = {"nuw": "lshr", "nsw": "ashr", "exact": "shl"}  # each flag promises that this shift gives the value back


@effect("shl", form="I I", flags="nuw nsw")
@effect("lshr", "ashr", form="I I", flags="exact")
def shift(this: Statement, machine: Machine, value: Value, distance: Value) -> Value:
    """By the whole width or more the result is open. Hardware heeds only the distance's low bits."""
    kind = this.type
    by = distance.bits % kind.bits
    result = moved(lambda bits: _SHIFTS[this.name](bits, by, kind), value)
    shifted, is_open = result.bits, by != distance.bits
    for flag in this.flags:
        result = spoiled(result, (_SHIFTS[_UNDOING[flag]](shifted, by, kind) != value.bits) & ~is_open, kind)
    if distance.undefined is not None:
        result = spoiled(result, distance.undefined != 0, kind)
    return left_open(machine, result, is_open, kind)


@instruction("llvm.fshl", "llvm.fshr", form="I I I")
def funnel(this: Statement, high: Value, low: Value, distance: Value) -> Value:
    kind, by = this.type, distance.bits % this.type.bits
    left = by if this.name == "llvm.fshl" else kind.bits - by
    result = moved(lambda upper, lower: (upper << left | lower >> (kind.bits - left)) & kind.mask, high, low)
    return spoiled(result, distance.unsure() != 0, kind)


@instruction("icmp", form="I|P I|P", flags=PREDICATES)
def compare(this: Statement, first: Value, second: Value) -> Value:
    kind, predicate = this.source, this.flags[-1]
    holds = ORDERS[predicate[-2:]](_as(predicate[0], first.bits, kind), _as(predicate[0], second.bits, kind))
    result = computed(holds, I1, first, second)
    if "samesign" in this.flags:
        return spoiled(result, (first.bits ^ second.bits) >> (kind.bits - 1) != 0, I1)
    return result


@instruction("llvm.scmp", "llvm.ucmp", form="I I -> I")
def compare_three_ways(this: Statement, first: Value, second: Value) -> Value:
    left, right = (_as(this.name[5], each.bits, this.source) for each in (first, second))
    return computed((left > right).astype(np.int64) - (left < right), this.type, first, second)


@instruction("llvm.smax", "llvm.smin", "llvm.umax", "llvm.umin", form="I I")
def extreme(this: Statement, first: Value, second: Value) -> Value:
    sign, kind = this.name[5], this.type
    return computed(
        _EXTREMES[this.name[6:]](_as(sign, first.bits, kind), _as(sign, second.bits, kind)), kind, first, second
    )


@instruction(*(f"llvm.vector.reduce.{name}" for name in (*_REDUCTIONS, "smax", "smin", "umax", "umin")), form="I -> I")
def reduce(this: Statement, vector: Value) -> Value:
    name = this.name.rpartition(".")[2]
    combine = _REDUCTIONS.get(name) or _EXTREMES[name[1:]]
    result = computed(combine.reduce(_as(name[0], vector.bits, this.type), axis=1, keepdims=True), this.type)
    return spoiled(result, any_undefined(vector), this.type)


@instruction("llvm.abs", form="I i1")
def absolute(this: Statement, value: Value, lowest_is_poison: Value) -> Value:
    result = computed(np.abs(signed(value.bits, this.type)), this.type, value)
    return spoiled(result, (value.bits == 1 << this.type.bits - 1) & bool(immediate(lowest_is_poison)), this.type)


@instruction("llvm.ctpop", form="I")
def count_ones(this: Statement, value: Value) -> Value:
    return computed(np.bitwise_count(value.bits), this.type, value)


@instruction("llvm.cttz", "llvm.ctlz", form="I i1")
def count_zeros(this: Statement, value: Value, zero_is_poison: Value) -> Value:
    bits = value.bits if this.name == "llvm.cttz" else _reversed(value.bits, this.type, 1)
    result = computed(np.bitwise_count(~bits & (bits - 1) & this.type.mask), this.type, value)
    return spoiled(result, (bits == 0) & bool(immediate(zero_is_poison)), this.type)


def _reversed(bits: Array, kind: Type, unit: int) -> Array:
    places = np.arange(0, kind.bits, unit, dtype=np.uint64)
    return np.asarray(((bits[:, :, None] >> places & (1 << unit) - 1) << places[::-1]).sum(axis=2))


@instruction("llvm.bitreverse", "llvm.bswap", form="I")
def reverse(this: Statement, value: Value) -> Value:
    return moved(lambda bits: _reversed(bits, this.type, 8 if this.name == "llvm.bswap" else 1), value)


@instruction("trunc", form="I -> I", flags="nuw nsw")
@instruction("zext", form="I -> I", flags="nneg")
@instruction("ptrtoint", "ptrtoaddr", form="P -> I")
@instruction("inttoptr", form="I -> P")
def resize(this: Statement, value: Value) -> Value:
    source, kind = this.source, this.type
    result = moved(lambda bits: bits & kind.mask, value) if kind.bits < source.bits else value
    for flag in this.flags:
        # Each promises that a cast of the other signedness, or the cast back, loses nothing.
        before, after = _as("u" if flag == "nuw" else "s", value.bits, source), _as(flag[1], result.bits, kind)
        result = spoiled(result, before != after, kind)
    return result


@instruction("sext", form="I -> I")
def extend(this: Statement, value: Value) -> Value:
    return moved(lambda bits: signed(bits, this.source).view(np.uint64) & this.type.mask, value)


@instruction("addrspacecast", form="p0|p1|p4 -> p0|p1|p4")
def change_space(_: Statement, address: Value) -> Value:
    return address


@instruction("getelementptr", form="P I -> struct", flags="nuw")
@instruction("getelementptr", form="P I I? -> I|F|P", flags="nuw")
def offset(this: Statement, base: Value, *indices: Value) -> Value:
    """The first index counts in whole values of the type, and a second in its elements."""
    address = base.bits
    for index, operand, counted in zip(indices, this.operands[1:], (this.type, this.type.scalar), strict=False):
        address = address + signed(index.bits, operand.type).view(np.uint64) * counted.stride
    return computed(address, this.source, base, *indices)
