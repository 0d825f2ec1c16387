"""Floating-point arithmetic, rounded to nearest by default. Approximate instructions are computed exactly."""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array, as_bits
from layoutfuzz.emulator.ptx.rounding import (
    canonical,
    clamped,
    directed,
    flushed,
    fused_f64,
    rounded,
    sum_to_odd,
)
from layoutfuzz.emulator.ptx.table import Instruction, instruction

_DIRECTED = ("rz", "rm", "rp")
_ROUNDED = "<rn,rz,rm,rp>"
_MAYBE_ROUNDED = "<,.rn,.rz,.rm,.rp>"
_HALVES = "<f16,f16x2,bf16,bf16x2,ftz.f16,ftz.f16x2>"
_WIDE = "<f32,ftz.f32,f64>"


def flush(this: Instruction, values: Array) -> Array:
    return flushed(values) if "ftz" in this.modifiers else values


def _finish(this: Instruction, result: Array) -> Array:
    return canonical(clamped(flush(this, result.astype(this.type.dtype, copy=False)), this.modifiers))


def _widened(values: Array) -> Array:
    """f32 has over twice the digits of a half, so that the one rounding which matters is the last."""
    return values.astype(np.float32) if values.itemsize < 4 else values


def _exact(function: Callable[..., Array], *names: str, takes: str = "") -> None:
    def compute(this: Instruction, *sources: Array) -> Array:
        values = [_widened(flush(this, each)) for each in sources]
        if direction := this.choice(_DIRECTED):
            with directed(direction):
                return _finish(this, function(*values))
        return _finish(this, function(*values))

    instruction(*names, takes=takes)(compute)


def _approximate(function: Callable[..., Array], *names: str) -> None:
    """In f64, so that the result does not depend on which of NumPy's vector routines the host runs."""

    def compute(this: Instruction, source: Array) -> Array:
        return _finish(this, function(flush(this, source).astype(np.float64)))

    instruction(*names)(compute)


for _stem, _function in (("add", np.add), ("sub", np.subtract), ("mul", np.multiply)):
    _exact(_function, f"{_stem}<,.rn>.{_HALVES}", f"{_stem}{_MAYBE_ROUNDED}.{_WIDE}")
    _exact(_function, f"{_stem}<,.rn><,.ftz>.sat.<f16,f16x2,f32>", f"{_stem}{_MAYBE_ROUNDED}<,.ftz>.f32x2")
_exact(np.add, f"add{_MAYBE_ROUNDED}<,.sat>.f32.<f16,bf16>", takes="S T")
_exact(np.subtract, f"sub{_MAYBE_ROUNDED}<,.sat>.f32.<f16,bf16>", takes="S T")
_exact(np.negative, f"neg.{_HALVES}", f"neg.{_WIDE}")
_exact(np.abs, f"abs.{_HALVES}", f"abs.{_WIDE}")
_exact(np.divide, f"div.{_ROUNDED}.{_WIDE}", "div.<full,approx><,.ftz>.f32")
_exact(np.reciprocal, f"rcp.{_ROUNDED}.{_WIDE}", "rcp.approx.<f32,ftz.f32,ftz.f64>")
_exact(np.sqrt, f"sqrt.{_ROUNDED}.{_WIDE}", "sqrt.approx<,.ftz>.f32")
_approximate(lambda value: 1 / np.sqrt(value), "rsqrt.approx<,.ftz>.f<32,64>")
_approximate(np.exp2, "ex2.approx.<f32,ftz.f32,f16,f16x2,ftz.bf16,ftz.bf16x2>")
_approximate(np.log2, "lg2.approx<,.ftz>.f32")
_approximate(np.sin, "sin.approx<,.ftz>.f32")
_approximate(np.cos, "cos.approx<,.ftz>.f32")
_approximate(np.tanh, "tanh.approx.<f32,f16,f16x2,bf16,bf16x2>")


@instruction(f"fma.rn<,.relu>.{_HALVES}", f"fma.{_ROUNDED}.{_WIDE}", f"mad.rn.{_WIDE}")
@instruction("fma.rn<,.ftz>.sat.<f16,f16x2,f32>", f"fma.{_ROUNDED}<,.ftz>.f32x2")
@instruction(f"fma.{_ROUNDED}<,.sat>.f32.<f16,bf16>", takes="S S T")
def multiply_add(this: Instruction, *sources: Array) -> Array:
    a, b, c = (flush(this, each).astype(np.float64) for each in sources)
    if direction := this.choice(_DIRECTED):
        # Two roundings in one direction are as good as one.
        with directed(direction):
            return _finish(this, fused_f64(a, b, c) if this.type.bits == 64 else a * b + c)
    if this.type.bits == 64:
        return fused_f64(a, b, c)
    total = sum_to_odd(a * b, c)
    return _finish(this, total if this.type.bits == 32 else rounded(total, this.type.dtype))


def greatest(values: list[Array], sign: int, keeps_nan: bool) -> Array:
    """The maximum, or with a `sign` of -1 the minimum. A NaN loses unless it is kept, and -0 is below +0."""
    result, *others = map(_widened, values)
    beats, of_equals = (np.greater, np.bitwise_and) if sign > 0 else (np.less, np.bitwise_or)
    for other in others:
        wins = beats(other, result) | np.isnan(other if keeps_nan else result)
        tied = of_equals(as_bits(result), as_bits(other)).view(result.dtype)
        result = np.where(wins, other, np.where(result == other, tied, result))
    return canonical(result.astype(values[0].dtype, copy=False))


@instruction(
    *(f"{stem}<,.NaN><,.xorsign.abs>.{kind}" for stem in ("min", "max") for kind in (_HALVES, "<f32,ftz.f32>"))
)
@instruction("min.f64", "max.f64", "min<,.ftz><,.NaN>.abs.f32", "max<,.ftz><,.NaN>.abs.f32")
def extreme(this: Instruction, *sources: Array) -> Array:
    """Of two sources or three. With `.xorsign`, a result that is a number has the sign of their product."""
    values = [flush(this, np.abs(each) if "abs" in this.modifiers else each) for each in sources]
    result = greatest(values, 1 if this.definition.name.startswith("max") else -1, "NaN" in this.modifiers)
    if "xorsign" in this.modifiers:
        return canonical(np.where(np.signbit(sources[0]) ^ np.signbit(sources[1]), -result, result))
    return result


@instruction("copysign.f<32,64>")
def copy_sign(_: Instruction, sign: Array, size: Array) -> Array:
    return np.asarray(np.copysign(size, sign))
