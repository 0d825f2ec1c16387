"""Integer arithmetic, logic and bit fields."""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.ptx.table import Instruction, instruction

_NUMBERS = "<s,u><16,32,64>"
_BITS = "<pred,b16,b32,b64>"
_NARROW = ("s16", "u16", "s32", "u32")


def _plain(function: Callable[..., Array], *names: str) -> None:
    instruction(*names)(lambda _, *sources: function(*sources))


_plain(np.add, f"add.{_NUMBERS}", "add.<s,u>16x2")
_plain(np.subtract, f"sub.{_NUMBERS}")
_plain(np.multiply, f"mul.lo.{_NUMBERS}")
_plain(lambda a, b, c: a * b + c, f"mad.lo.{_NUMBERS}")
_plain(np.negative, "neg.s<16,32,64>")
_plain(np.abs, "abs.s<16,32,64>")
_plain(np.minimum, f"min.{_NUMBERS}", "min.<s,u>16x2")
_plain(np.maximum, f"max.{_NUMBERS}", "max.<s,u>16x2")
_plain(lambda a, b: np.minimum(a, b).clip(0), "min.relu.<s32,s16x2>")
_plain(lambda a, b: np.maximum(a, b).clip(0), "max.relu.<s32,s16x2>")
_plain(lambda a, b, c: np.maximum(a, b) - np.minimum(a, b) + c, f"sad.{_NUMBERS}")
_plain(np.bitwise_and, f"and.{_BITS}")
_plain(np.bitwise_or, f"or.{_BITS}")
_plain(np.bitwise_xor, f"xor.{_BITS}")
_plain(np.invert, f"not.{_BITS}")
_plain(lambda value: value, f"mov.{_BITS}", f"mov.{_NUMBERS}", "mov.<f32,f64,b128>")


def _widened(values: Array) -> Array:
    return values.astype(f"{values.dtype.kind}{2 * values.dtype.itemsize}")


@instruction("mul.wide", types=_NARROW, gives="W")
def multiply_wide(_: Instruction, a: Array, b: Array) -> Array:
    return np.asarray(_widened(a) * _widened(b))


@instruction("mad.wide", types=_NARROW, takes="T T W", gives="W")
def multiply_add_wide(this: Instruction, a: Array, b: Array, c: Array) -> Array:
    return np.asarray(multiply_wide(this, a, b) + c)


@instruction(f"mul.hi.{_NUMBERS}")
def multiply_high(this: Instruction, a: Array, b: Array) -> Array:
    product = a.astype(object) * b.astype(object) if this.type.bits == 64 else multiply_wide(this, a, b)
    return np.asarray(product >> this.type.bits).astype(a.dtype)


@instruction(f"mad.hi.{_NUMBERS}")
def multiply_add_high(this: Instruction, a: Array, b: Array, c: Array) -> Array:
    return np.asarray(multiply_high(this, a, b) + c)


@instruction(f"rem.{_NUMBERS}")
def remainder(_: Instruction, a: Array, b: Array) -> Array:
    return np.where(b == 0, ~b, np.fmod(a, b))


@instruction(f"div.{_NUMBERS}")
def divide(_: Instruction, a: Array, b: Array) -> Array:
    """Rounds towards zero. Dividing by zero sets every bit, of the remainder too."""
    return np.where(b == 0, ~b, (a - np.fmod(a, b)) // b)


@instruction("shl.b<16,32,64>", takes="T u32")
def shift_left(this: Instruction, value: Array, by: Array) -> Array:
    """NumPy, like PTX, lets a shift by the whole width or more take every bit out."""
    return np.asarray(value << np.minimum(by, this.type.bits).astype(value.dtype))


@instruction("shr.<b,s,u><16,32,64>", takes="T u32")
def shift_right(this: Instruction, value: Array, by: Array) -> Array:
    return np.asarray(value >> np.minimum(by, this.type.bits).astype(value.dtype))


@instruction("shf.<l,r>.<wrap,clamp>.b32")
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


@instruction("szext.<wrap,clamp>.<s,u>32", takes="T u32")
def extend(this: Instruction, value: Array, width: Array) -> Array:
    unused = (32 - (np.minimum(width, 32) if "clamp" in this.modifiers else width & 31)).astype(value.dtype)
    return np.asarray((value << unused) >> unused)


@instruction("bmsk.<wrap,clamp>.b32")
def make_mask(this: Instruction, *sources: Array) -> Array:
    start, length = (np.minimum(each, 32) if "clamp" in this.modifiers else each & 31 for each in sources)
    return np.asarray(_low_mask(length, start.dtype) << start)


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


# For each value of a selector's two lowest bits, the selectors that it stands for.
_BYTE_MODES = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


@instruction(*(f"prmt.b32.{mode}" for mode in _BYTE_MODES))
def permute_by_mode(this: Instruction, low: Array, high: Array, selector: Array) -> Array:
    selectors = np.array(_BYTE_MODES[this.choice(_BYTE_MODES) or ""], np.uint32)
    return permute_bytes(this, low, high, selectors[selector & 3])


@instruction("lop3", types=["b32"])
def look_up_bits(_: Instruction, a: Array, b: Array, c: Array, table: Array) -> Array:
    result = np.zeros_like(a)
    for row in range(8):
        if table[0] >> row & 1:
            result |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result


@instruction("dp4a.<s,u>32.<s,u>32", takes="T S u32")
def dot_bytes(_: Instruction, a: Array, b: Array, total: Array) -> Array:
    left, right = (each.view(f"{each.dtype.kind}1").astype(np.int32).reshape(-1, 4) for each in (a, b))
    return np.asarray(total + (left * right).sum(axis=1).astype(np.uint32))


@instruction("dp2a.<lo,hi>.<s,u>32.<s,u>32", takes="T S u32")
def dot_halves(this: Instruction, a: Array, b: Array, total: Array) -> Array:
    left = a.view(f"{a.dtype.kind}2").astype(np.int32).reshape(-1, 2)
    right = b.view(f"{b.dtype.kind}1").reshape(-1, 2, 2)[:, int("hi" in this.modifiers)]
    return np.asarray(total + (left * right).sum(axis=1).astype(np.uint32))


@instruction("selp.<b,s,u><16,32,64>", "selp.f<32,64>", takes="T T pred")
def select(_: Instruction, a: Array, b: Array, first: Array) -> Array:
    return np.where(first, a, b)
