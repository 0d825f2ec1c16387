"""Floating-point arithmetic, rounded to nearest. Approximate instructions are computed exactly."""

from collections.abc import Callable

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array, as_bits
from layoutfuzz.emulator.ptx.table import FLOATS, Instruction, instruction


def flush(this: Instruction, values: Array) -> Array:
    """`.ftz` turns denormal numbers into zeros of their sign."""
    if "ftz" not in this.modifiers:
        return values
    return np.where(
        np.abs(values) < ml_dtypes.finfo(values.dtype).tiny, np.copysign(np.zeros_like(values), values), values
    )


def canonical(values: Array) -> Array:
    """Below 64 bits, arithmetic gives one NaN only: every bit set but the sign."""
    if values.dtype.itemsize == 8 or not (invalid := np.isnan(values)).any():
        return values
    bits = as_bits(values)
    return np.where(invalid, np.iinfo(bits.dtype).max >> 1, bits).view(values.dtype)


def _arithmetic(function: Callable[..., Array], *names: str, allow: tuple[str, ...] = ("rn",)) -> None:
    def compute(this: Instruction, *sources: Array) -> Array:
        # Twice the digits and more, so that the one rounding which matters is the last.
        wide = np.longdouble if this.type.bits == 64 and len(sources) == 3 else np.float64
        exact = function(*(flush(this, each).astype(wide) for each in sources))
        return canonical(flush(this, exact.astype(this.type.dtype)))

    instruction(*names, types=FLOATS, allow=("ftz", *allow))(compute)


_arithmetic(np.add, "add")
_arithmetic(np.subtract, "sub")
_arithmetic(np.multiply, "mul")
_arithmetic(lambda a, b, c: a * b + c, "fma.rn", "mad.rn")
_arithmetic(np.negative, "neg")
_arithmetic(np.abs, "abs")
_arithmetic(np.divide, "div.rn", "div.full", "div.approx")
_arithmetic(np.reciprocal, "rcp.rn", "rcp.approx")
_arithmetic(np.sqrt, "sqrt.rn", "sqrt.approx")
_arithmetic(lambda value: 1 / np.sqrt(value), "rsqrt.approx")
_arithmetic(np.exp2, "ex2.approx")
_arithmetic(np.log2, "lg2.approx")
_arithmetic(np.sin, "sin.approx")
_arithmetic(np.cos, "cos.approx")
_arithmetic(np.tanh, "tanh.approx")


def greatest(values: list[Array], sign: int, keeps_nan: bool) -> Array:
    """The maximum, or with a `sign` of -1 the minimum. A NaN loses unless it is kept, and -0 is below +0."""
    result, *others = (sign * each.astype(np.float64) for each in values)
    for other in others:
        result = np.where(
            result == other,
            np.where(np.signbit(result), other, result),
            (np.maximum if keeps_nan else np.fmax)(result, other),
        )
    return canonical((sign * result).astype(values[0].dtype))


@instruction("max", types=FLOATS, allow=["ftz", "NaN"])
def maximum(this: Instruction, *sources: Array) -> Array:
    return greatest([flush(this, each) for each in sources], 1, "NaN" in this.modifiers)


@instruction("min", types=FLOATS, allow=["ftz", "NaN"])
def minimum(this: Instruction, *sources: Array) -> Array:
    return greatest([flush(this, each) for each in sources], -1, "NaN" in this.modifiers)


@instruction("copysign", types=["f32", "f64"])
def copy_sign(_: Instruction, sign: Array, size: Array) -> Array:
    return np.asarray(np.copysign(size, sign))
