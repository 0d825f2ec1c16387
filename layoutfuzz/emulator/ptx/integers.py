"""Integer arithmetic, logic and bit fields."""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.ptx.table import ANY, INTEGERS, Instruction, instruction

_LOGICAL = INTEGERS | {"pred"}
_NARROW = ("s16", "u16", "s32", "u32")


def _plain(name: str, function: Callable[..., Array], types: frozenset[str] = INTEGERS) -> None:
    instruction(name, types=types)(lambda _, *sources: function(*sources))


_plain("add", np.add)
_plain("sub", np.subtract)
_plain("mul.lo", np.multiply)
_plain("mad.lo", lambda a, b, c: a * b + c)
_plain("neg", np.negative)
_plain("abs", np.abs)
_plain("min", np.minimum)
_plain("max", np.maximum)
_plain("and", np.bitwise_and, _LOGICAL)
_plain("or", np.bitwise_or, _LOGICAL)
_plain("xor", np.bitwise_xor, _LOGICAL)
_plain("not", np.invert, _LOGICAL)
_plain("mov", lambda value: value, ANY)


def _widened(values: Array) -> Array:
    return values.astype(f"{values.dtype.kind}{2 * values.dtype.itemsize}")


@instruction("mul.wide", types=_NARROW, gives="W")
def multiply_wide(_: Instruction, a: Array, b: Array) -> Array:
    return np.asarray(_widened(a) * _widened(b))


@instruction("mad.wide", types=_NARROW, takes="T T W", gives="W")
def multiply_add_wide(this: Instruction, a: Array, b: Array, c: Array) -> Array:
    return np.asarray(multiply_wide(this, a, b) + c)


@instruction("mul.hi", types=INTEGERS)
def multiply_high(this: Instruction, a: Array, b: Array) -> Array:
    product = a.astype(object) * b.astype(object) if this.type.bits == 64 else multiply_wide(this, a, b)
    return np.asarray(product >> this.type.bits).astype(a.dtype)


@instruction("mad.hi", types=INTEGERS)
def multiply_add_high(this: Instruction, a: Array, b: Array, c: Array) -> Array:
    return np.asarray(multiply_high(this, a, b) + c)


@instruction("rem", types=INTEGERS)
def remainder(_: Instruction, a: Array, b: Array) -> Array:
    return np.where(b == 0, ~b, np.fmod(a, b))


@instruction("div", types=INTEGERS)
def divide(_: Instruction, a: Array, b: Array) -> Array:
    """Rounds towards zero. Dividing by zero sets every bit, of the remainder too."""
    return np.where(b == 0, ~b, (a - np.fmod(a, b)) // b)


@instruction("shl", types=INTEGERS, takes="T u32")
def shift_left(this: Instruction, value: Array, by: Array) -> Array:
    """NumPy, like PTX, lets a shift by the whole width or more take every bit out."""
    return np.asarray(value << np.minimum(by, this.type.bits).astype(value.dtype))


@instruction("shr", types=INTEGERS, takes="T u32")
def shift_right(this: Instruction, value: Array, by: Array) -> Array:
    return np.asarray(value >> np.minimum(by, this.type.bits).astype(value.dtype))


@instruction("shf.l", "shf.r", types=["b32"], allow=["wrap", "clamp"])
def funnel_shift(this: Instruction, low: Array, high: Array, by: Array) -> Array:
    by = np.minimum(by, 32) if "clamp" in this.modifiers else by & 31
    both = _widened(high) << 32 | low
    return np.asarray((both << by) >> 32 if "l" in this.modifiers else both >> by)


def _low_mask(length: Array, dtype: np.dtype[np.generic]) -> Array:
    return np.asarray(~(~np.zeros(1, dtype) << length.astype(dtype)))


def _within_width(this: Instruction, bits: Array) -> Array:
    """The manual keeps the lowest byte of a position or a length, but hardware does so only for 32-bit types."""
    return np.asarray(np.minimum(bits & 255 if this.type.bits == 32 else bits, this.type.bits))


@instruction("bfe", types=["u32", "s32", "u64", "s64"], takes="T u32 u32")
def extract_field(this: Instruction, value: Array, start: Array, length: Array) -> Array:
    """A signed field is filled with its highest bit, which past the end of the value is the sign."""
    start, length = _within_width(this, start), _within_width(this, length)
    shifted = value >> start.astype(value.dtype)
    unused = (this.type.bits - length).astype(value.dtype)
    return np.asarray((shifted << unused) >> unused)


@instruction("bfi", types=["b32", "b64"], takes="T T u32 u32")
def insert_field(this: Instruction, field: Array, into: Array, start: Array, length: Array) -> Array:
    start = _within_width(this, start).astype(into.dtype)
    mask = _low_mask(_within_width(this, length), into.dtype) << start
    return np.asarray(into & ~mask | (field << start) & mask)


@instruction("popc", types=["b32", "b64"], gives="u32")
def count_ones(_: Instruction, value: Array) -> Array:
    return np.asarray(np.bitwise_count(value))


@instruction("clz", types=["b32", "b64"], gives="u32")
def count_leading_zeros(this: Instruction, value: Array) -> Array:
    for bit in range(6):
        value = value | value >> (1 << bit)
    return np.asarray(this.type.bits - np.bitwise_count(value))


@instruction("bfind", types=["u32", "s32", "u64", "s64"], allow=["shiftamt"], gives="s32")
def find_highest_bit(this: Instruction, value: Array) -> Array:
    """The highest bit that differs from the sign, or -1."""
    zeros = count_leading_zeros(this, np.where(value < 0, ~value, value)).astype(np.int32)
    return np.where(zeros == this.type.bits, -1, zeros if "shiftamt" in this.modifiers else this.type.bits - 1 - zeros)


@instruction("brev", types=["b32", "b64"])
def reverse_bits(_: Instruction, value: Array) -> Array:
    return np.packbits(np.unpackbits(value.byteswap().view(np.uint8)), bitorder="little").view(value.dtype)


@instruction("prmt", types=["b32"])
def permute_bytes(_: Instruction, low: Array, high: Array, selectors: Array) -> Array:
    """Each nibble picks one of the 8 bytes; its highest bit asks for that byte's sign instead."""
    nibbles = selectors[:, None] >> np.array([0, 4, 8, 12], np.uint32)
    picked = ((_widened(high) << 32 | low)[:, None] >> 8 * (nibbles & 7)).astype(np.int8)
    return np.asarray(np.where(nibbles & 8, picked >> 7, picked)).view(np.uint32).ravel()


@instruction("lop3", types=["b32"])
def look_up_bits(_: Instruction, a: Array, b: Array, c: Array, table: Array) -> Array:
    result = np.zeros_like(a)
    for row in range(8):
        if table[0] >> row & 1:
            result |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result


@instruction("dp4a", types=["u32", "s32"], takes="T S u32")
def dot_bytes(_: Instruction, a: Array, b: Array, total: Array) -> Array:
    left, right = (each.view(f"{each.dtype.kind}1").astype(np.int32).reshape(-1, 4) for each in (a, b))
    return np.asarray(total + (left * right).sum(axis=1).astype(np.uint32))


@instruction("dp2a.lo", "dp2a.hi", types=["u32", "s32"], takes="T S u32")
def dot_halves(this: Instruction, a: Array, b: Array, total: Array) -> Array:
    left = a.view(f"{a.dtype.kind}2").astype(np.int32).reshape(-1, 2)
    right = b.view(f"{b.dtype.kind}1").reshape(-1, 2, 2)[:, int("hi" in this.modifiers)]
    return np.asarray(total + (left * right).sum(axis=1).astype(np.uint32))


@instruction("selp", takes="T T pred")
def select(_: Instruction, a: Array, b: Array, first: Array) -> Array:
    return np.where(first, a, b)
