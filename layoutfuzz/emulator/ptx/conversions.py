"""Conversions between number types."""

import numpy as np

from layoutfuzz.elements import Array, as_bits
from layoutfuzz.emulator.ptx.floats import canonical
from layoutfuzz.emulator.ptx.table import INTEGERS, Instruction, instruction

_WHOLE = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}
_SCALAR_FLOATS = ("f16", "bf16", "f32", "f64")


@instruction("cvt", types=INTEGERS, allow=["sat"], takes="S")
def convert_integer(this: Instruction, value: Array) -> Array:
    if "sat" in this.modifiers:
        limits, own = np.iinfo(this.type.dtype), np.iinfo(value.dtype)
        value = np.clip(value, max(limits.min, own.min), min(limits.max, own.max))
    return value.astype(this.type.dtype)


@instruction(*(f"cvt.{mode}" for mode in _WHOLE), types=[*INTEGERS, *_SCALAR_FLOATS], takes="S")
def round_to_whole(this: Instruction, value: Array) -> Array:
    whole = _WHOLE[this.choice(_WHOLE) or ""](value.astype(np.float64))
    if this.type.is_float:
        return canonical(whole.astype(this.type.dtype))
    # The result saturates, and a NaN becomes 0, or the top bit alone where either type has 64 bits.
    limits = np.iinfo(this.type.dtype)
    invalid = 1 << limits.bits - 1 if 64 in (limits.bits, this.types[1].bits) else 0
    inside = np.clip(np.nan_to_num(whole), limits.min, np.nextafter(float(limits.max + 1), 0)).astype(this.type.dtype)
    result = np.where(whole >= float(limits.max), limits.max, inside)
    return np.where(np.isnan(whole), invalid, as_bits(result)).view(this.type.dtype)


@instruction("cvt", types=[*INTEGERS, *_SCALAR_FLOATS], allow=["rn"], takes="S")
def convert_to_float(this: Instruction, value: Array) -> Array:
    return canonical(value.astype(this.type.dtype))


@instruction("cvt.rn", types=["f16x2", "bf16x2", "f32"], takes="S S")
def convert_pair(this: Instruction, upper: Array, lower: Array) -> Array:
    return canonical(np.stack([lower, upper], axis=1).astype(this.type.dtype).ravel())
