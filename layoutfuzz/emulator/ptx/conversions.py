"""Conversions between number types."""

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array, as_bits
from layoutfuzz.emulator.ptx.operands import TYPES, Type
from layoutfuzz.emulator.ptx.rounding import DIRECTIONS, canonical, clamped, flushed, rounded
from layoutfuzz.emulator.ptx.table import Instruction, instruction

TF32_BITS = 0xFFFFE000
_E2M1 = TYPES["e2m1"].dtype
_WHOLE = {f"{name}i": function for name, function in DIRECTIONS.items()}
_INTEGER = "<s,u><8,16,32,64>"
_ROUNDED = "<rn,rz,rm,rp>"
_TO_WHOLE = "<rni,rzi,rmi,rpi>"


def _flush(this: Instruction, values: Array, kind: Type) -> Array:
    """Here `.ftz` touches f32 alone, whichever side that is on, and hardware ignores it on the way to f16."""
    applies = "ftz" in this.modifiers and kind.name == "f32" and this.type.name != "f16"
    return flushed(values) if applies else values


def _in_pairs(value: Array, lower: Array | None) -> Array:
    """Two sources make a packed result, the first its upper half."""
    return value if lower is None else np.stack([lower, value], axis=1).ravel()


def nibbles(data: Array) -> Array:
    """The two e2m1 numbers in each byte of the last axis, the lower first."""
    return np.stack([data & 15, data >> 4], axis=-1).reshape(*data.shape[:-1], -1).view(_E2M1)


@instruction(f"cvt<,.sat>.{_INTEGER}.{_INTEGER}", takes="S")
def convert_integer(this: Instruction, value: Array) -> Array:
    if "sat" in this.modifiers:
        limits, own = np.iinfo(this.type.dtype), np.iinfo(value.dtype)
        value = np.clip(value, max(limits.min, own.min), min(limits.max, own.max))
    return value.astype(this.type.dtype)


@instruction(
    f"cvt.{_TO_WHOLE}.{_INTEGER}.<f16,f32,f64,ftz.f32>",
    f"cvt.{_TO_WHOLE}.<s,u><16,32,64>.bf16",
    f"cvt.{_TO_WHOLE}.<f16.f16,bf16.bf16,f32.f32,f64.f64,ftz.f32.f32>",
    takes="S",
)
def round_to_whole(this: Instruction, value: Array) -> Array:
    whole = _WHOLE[this.choice(_WHOLE) or ""](_flush(this, value, this.types[1]).astype(np.float64))
    if this.type.is_float:
        return canonical(whole.astype(this.type.dtype))
    # The result saturates, and a NaN becomes 0, or the top bit alone where either type has 64 bits.
    limits = np.iinfo(this.type.dtype)
    invalid = 1 << limits.bits - 1 if 64 in (limits.bits, this.types[1].bits) else 0
    inside = np.clip(np.nan_to_num(whole), limits.min, np.nextafter(float(limits.max + 1), 0)).astype(this.type.dtype)
    result = np.where(whole >= float(limits.max), limits.max, inside)
    return np.where(np.isnan(whole), invalid, as_bits(result)).view(this.type.dtype)


@instruction(f"cvt.{_ROUNDED}.<f16,f32,f64>.{_INTEGER}", f"cvt.{_ROUNDED}.bf16.<s,u><16,32,64>", takes="S")
def convert_from_integer(this: Instruction, value: Array) -> Array:
    # A long double holds every 64-bit integer.
    exact = value.astype(np.longdouble if value.itemsize == 8 else np.float64)
    return rounded(exact, this.type.dtype, this.choice(DIRECTIONS) or "")


@instruction("cvt.f32.bf16", takes="u16")
def shift_to_f32(_: Instruction, bits: Array) -> Array:
    """A mere shift, which keeps a NaN's bits."""
    return (bits.astype(np.uint32) << 16).view(np.float32)


@instruction(
    "cvt.<f32.f16,f64.f16,f64.bf16,f64.f32,ftz.f32.f16,ftz.f32.bf16,ftz.f64.f32>",
    "cvt.<ftz,sat,ftz.sat>.f32.f32",
    "cvt<,.rn,.rz,.rm,.rp>.<f16.bf16,bf16.f16>",
    f"cvt.{_ROUNDED}.<f16,bf16>.<f32,ftz.f32,f64>",
    f"cvt.{_ROUNDED}<,.ftz>.f32.f64",
    "cvt.<rn,rz><,.relu><,.satfinite>.<f16,bf16,f16x2,bf16x2>.f32",
    "cvt.rn.satfinite<,.relu>.<e4m3x2,e5m2x2>.<f32,f16x2>",
    "cvt.rn<,.relu>.f16x2.<e4m3x2,e5m2x2>",
    "cvt.rn.satfinite<,.relu>.<e4m3x2,e5m2x2>.bf16x2",
    "cvt.rn.bf16x2.<e4m3x2,e5m2x2,ue8m0x2>",
    takes="S S",
)
def convert_float(this: Instruction, value: Array, lower: Array | None = None) -> Array:
    exact = _flush(this, _in_pairs(value, lower), this.types[1])
    exact = clamped(exact.astype(np.float32) if exact.itemsize < 4 else exact, this.modifiers)
    if "satfinite" in this.modifiers:
        largest = float(ml_dtypes.finfo(this.type.dtype).max)
        exact = np.clip(exact, -largest, largest)
    result = _flush(this, rounded(exact, this.type.dtype, this.choice(DIRECTIONS) or "rn"), this.type)
    # A NaN from f64 keeps its sign and payload.
    return result if this.types[1].bits == 64 else canonical(result)


def to_tf32(bits: Array, direction: str = "rn") -> Array:
    """`rna` takes ties away from zero."""
    value = bits.view(np.float32)
    if direction == "rna":
        return np.asarray(np.where(np.isfinite(value), bits + 0x1000, bits) & TF32_BITS)
    nearest = bits + 0xFFF + (bits >> 13 & 1) if direction == "rn" else bits
    return np.asarray(np.where(np.isnan(value), 0x7FFFFFFF, nearest) & TF32_BITS)


@instruction("cvt.<rna,rn,rz>.tf32.f32", takes="u32", gives="u32")
def convert_to_tf32(this: Instruction, bits: Array) -> Array:
    return to_tf32(bits, this.choice(("rna", "rn", "rz")) or "")


@instruction("cvt.rn<,.relu>.<f16x2,bf16x2>.e2m1x2", takes="S")
def convert_from_fp4(this: Instruction, pairs: Array) -> Array:
    return clamped(nibbles(pairs).astype(np.float32), this.modifiers).astype(this.type.dtype)


@instruction("cvt.rn.satfinite<,.relu>.e2m1x2.<f32,f16x2,bf16x2>", takes="S S")
def convert_to_fp4(this: Instruction, value: Array, lower: Array | None = None) -> Array:
    """The type has no NaN, so that becomes the largest number."""
    exact = clamped(_in_pairs(value, lower).astype(np.float32), this.modifiers)
    codes = np.where(np.isnan(exact), 6, exact.clip(-6, 6)).astype(_E2M1).view(np.uint8)
    return np.asarray(codes[0::2] | codes[1::2] << 4)


@instruction("cvt.<rz,rp><,.satfinite>.ue8m0x2.<f32,bf16x2>", takes="S S")
def convert_to_scale(this: Instruction, value: Array, lower: Array | None = None) -> Array:
    """A power of two, by its biased exponent. 255 is NaN, and also stands for what is too large."""
    size = np.abs(_in_pairs(value, lower).astype(np.float32))
    codes = as_bits(size) >> 23
    if "rp" in this.modifiers:
        codes = codes + (size > np.ldexp(1.0, codes.astype(np.int32) - 127))
    codes = np.minimum(codes, 254 if "satfinite" in this.modifiers else 255)
    return np.where(np.isnan(size), 255, codes).astype(np.uint8).view(this.type.dtype)
