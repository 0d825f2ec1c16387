"""Floating-point arithmetic, rounded to nearest by default. Approximate instructions are computed exactly."""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.ptx.rounding import DIRECTIONS, canonical, flushed, fused_f64, rounded, sum_to_odd
from layoutfuzz.emulator.ptx.table import FLOATS, Instruction, instruction


def flush(this: Instruction, values: Array) -> Array:
    return flushed(values) if "ftz" in this.modifiers else values


def _arithmetic(function: Callable[..., Array], *names: str, allow: tuple[str, ...] = ("ftz",)) -> None:
    def compute(this: Instruction, *sources: Array) -> Array:
        # Twice the digits and more, so that the one rounding which matters is the last.
        exact = function(*(flush(this, each).astype(np.float64) for each in sources))
        return canonical(flush(this, exact.astype(this.type.dtype)))

    instruction(*names, types=FLOATS, allow=allow)(compute)


_arithmetic(np.add, "add", allow=("rn", "ftz"))
_arithmetic(np.subtract, "sub", allow=("rn", "ftz"))
_arithmetic(np.multiply, "mul", allow=("rn", "ftz"))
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
_arithmetic(np.tanh, "tanh.approx", allow=())


@instruction("fma.rn", "mad.rn", types=FLOATS, allow=["ftz"])
def multiply_add(this: Instruction, *sources: Array) -> Array:
    a, b, c = (flush(this, each).astype(np.float64) for each in sources)
    if this.type.bits == 64:
        return fused_f64(a, b, c)
    return canonical(flush(this, rounded(sum_to_odd(a * b, c), this.type.dtype)))


@instruction("fma.rz", "fma.rm", "fma.rp", types=["f32"], allow=["ftz"])
def multiply_add_directed(this: Instruction, *sources: Array) -> Array:
    a, b, c = (flush(this, each).astype(np.float64) for each in sources)
    # Rounding down, a sum that cancels gives -0.
    exact = -sum_to_odd(-a * b, -c) if "rm" in this.modifiers else sum_to_odd(a * b, c)
    return canonical(flush(this, rounded(exact, this.type.dtype, this.choice(DIRECTIONS) or "")))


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
