"""Conversions between number types."""

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array, as_bits
from layoutfuzz.emulator.ptx.operands import TYPES, Type
from layoutfuzz.emulator.ptx.rounding import DIRECTIONS, canonical, flushed, rounded
from layoutfuzz.emulator.ptx.table import FLOATS, FP8, INTEGERS, Instruction, instruction

_WHOLE = {f"{name}i": function for name, function in DIRECTIONS.items()}


def _flush(this: Instruction, values: Array, kind: Type) -> Array:
    """Here `.ftz` touches f32 alone, whichever side that is on."""
    return flushed(values) if "ftz" in this.modifiers and kind is TYPES["f32"] else values


@instruction("cvt", types=INTEGERS, allow=["sat"], takes="S")
def convert_integer(this: Instruction, value: Array) -> Array:
    if "sat" in this.modifiers:
        limits, own = np.iinfo(this.type.dtype), np.iinfo(value.dtype)
        value = np.clip(value, max(limits.min, own.min), min(limits.max, own.max))
    return value.astype(this.type.dtype)


@instruction(*(f"cvt.{mode}" for mode in _WHOLE), types=INTEGERS | FLOATS, allow=["ftz"], takes="S")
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


@instruction("cvt", types=INTEGERS | FLOATS | FP8, allow=[*DIRECTIONS, "ftz", "satfinite"], takes="S S")
def convert_to_float(this: Instruction, value: Array, lower: Array | None = None) -> Array:
    """Two sources make a packed result, the first its upper half."""
    if (this.type.name, this.types[1].name) == ("f32", "bf16") and "ftz" not in this.modifiers:
        return (as_bits(value).astype(np.uint32) << 16).view(np.float32)  # a mere shift, which keeps a NaN's bits
    if lower is not None:
        value = np.stack([lower, value], axis=1).ravel()
    # A long double holds every 64-bit integer.
    exact = _flush(this, value, this.types[1]).astype(np.float64 if this.types[1].is_float else np.longdouble)
    if "satfinite" in this.modifiers:
        largest = float(ml_dtypes.finfo(this.type.dtype).max)
        exact = np.clip(exact, -largest, largest)
    result = _flush(this, rounded(exact, this.type.dtype, this.choice(DIRECTIONS) or "rn"), this.type)
    # A NaN from f64 keeps its sign and payload.
    return result if this.types[1].bits == 64 else canonical(result)


@instruction("cvt.sat", types=["f32"], allow=["ftz"], takes="S")
def saturate(this: Instruction, value: Array) -> Array:
    """Clamps to [0, 1]. A NaN becomes +0."""
    value = _flush(this, value, this.type)
    return np.where(value > 0, np.minimum(value, 1), 0).astype(this.type.dtype)
