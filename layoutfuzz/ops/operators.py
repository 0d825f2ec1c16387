"""The operators and functions that work element by element: one row each, with its spelling and its meaning."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Undefined
from layoutfuzz.program import numerics
from layoutfuzz.program.language import BOTH, ONLY_TRITON, Language


class Operator(StrEnum):
    ADD = "+"
    SUBTRACT = "-"
    MULTIPLY = "*"
    AND = "&"
    OR = "|"
    XOR = "^"
    LESS = "<"
    GREATER = ">"
    AT_MOST = "<="
    AT_LEAST = ">="
    EQUAL = "=="
    UNEQUAL = "!="
    DIVIDE = "//"
    REMAINDER = "%"
    LEFT = "<<"
    RIGHT = ">>"
    NEGATE = "negate"
    INVERT = "invert"
    MINIMUM = "minimum"
    MAXIMUM = "maximum"
    ABS = "abs"
    RATIO = "/"
    CEILING_DIVIDE = "cdiv"
    HIGH_PRODUCT = "umulhi"
    CLAMP = "clamp"
    NAN_MINIMUM = "nan-minimum"
    NAN_MAXIMUM = "nan-maximum"
    FMA = "fma"
    FLOOR = "floor"
    CEIL = "ceil"
    ROUNDED_RATIO = "div_rn"
    ROUNDED_ROOT = "sqrt_rn"

    @property
    def rule(self) -> "Rule":
        return _RULES[self]


@dataclass(frozen=True)
class Rule:
    """Integers wrap, as the arith dialect says. A float function sees float64, and must give what its type holds."""

    spelling: str
    integers: Callable[..., Array] | None = None
    floats: Callable[..., Array] | None = None
    booleans: bool = False  # whether `integers` serves for them too
    widths: tuple[int, ...] = (8, 16, 32, 64)
    compares: bool = False
    keeps_zeros: bool = False  # whether the sign of a zero result is defined
    promotes: bool = False  # whether some release widens a narrow operand
    languages: frozenset[Language] = BOTH

    @property
    def arity(self) -> int:
        return self.spelling.count("{")

    @property
    def is_function(self) -> bool:
        return "(" in self.spelling

    @property
    def is_infix(self) -> bool:
        return self.arity == 2 and not self.is_function

    def accepts(self, element: Element) -> bool:
        if element is Element.BOOL:
            return self.booleans
        return element.bits in self.widths and bool(
            (element.is_integer and self.integers) or (element.is_float and self.floats)
        )


class BadOperand(Exception):
    """The operand at `position` makes the result undefined."""

    def __init__(self, problem: str, position: int) -> None:
        self.problem, self.position = problem, position


def _remainder(a: Array, b: Array) -> Array:
    if not b.all():
        raise BadOperand("divides by zero", 1)
    if a.dtype.kind == "i" and ((a == np.iinfo(a.dtype).min) & (b == -1)).any():
        raise BadOperand("divides the least integer by -1", 1)
    return np.fmod(a, b)


def _quotient(a: Array, b: Array) -> Array:
    """Towards zero, as in C."""
    return np.asarray((a - _remainder(a, b)) // b)


def _shifting(shift: np.ufunc) -> Callable[[Array, Array], Array]:
    def checked(a: Array, b: Array) -> Array:
        if b.min() < 0 or b.max() >= 8 * a.itemsize:
            raise BadOperand("shifts by more than the type has bits", 1)
        return np.asarray(shift(a, b))

    return checked


def _high_product(a: Array, b: Array) -> Array:
    unsigned = f"u{a.itemsize}"
    product = a.astype(unsigned).astype(object) * b.astype(unsigned).astype(object)
    return np.array(product >> 8 * a.itemsize, unsigned)


def _single(*operands: Array) -> None:
    """The product of two such numbers is exact in float64."""
    if not all(numerics.holds(Element.FP32, each) for each in operands):
        raise Undefined("computes with more digits than the reference can check")


def _sum(a: Array, b: Array) -> Array:
    total = a + b
    if (np.isfinite(a) & np.isfinite(b) & ((total - a != b) | (total - b != a))).any():
        raise Undefined("rounds")
    return total


def _product(a: Array, b: Array) -> Array:
    _single(a, b)
    return a * b


def _fma(a: Array, b: Array, c: Array) -> Array:
    return _sum(_product(a, b), c)


def _normal(a: Array, position: int) -> Array:
    """Approximate instructions and the device libraries flush subnormals to zero."""
    if ((a != 0) & (np.abs(a) < 2.0**-100)).any() or (np.isfinite(a) & (np.abs(a) > 2.0**100)).any():
        raise BadOperand("takes a number that the GPU may flush", position)
    return a


def _ratio(a: Array, b: Array) -> Array:
    """Division is approximate, except by a power of two."""
    if not (np.abs(np.frexp(b)[0]) == 0.5).all() or np.abs(np.log2(np.abs(b))).max() > 16:
        raise BadOperand("divides by other than a small power of two", 1)
    return _normal(a, 0) / b


def _float_remainder(a: Array, b: Array) -> Array:
    if not (numerics.are_whole(a) and numerics.are_whole(b)) or max(np.abs(a).max(), np.abs(b).max()) > 2048:
        raise Undefined("takes a remainder that could round")
    return _remainder(a, b)


def _clamp(x: Array, low: Array, high: Array) -> Array:
    if np.isnan(x).any() or not (low <= high).all():
        raise Undefined("clamps a NaN, or to an empty range")
    return np.clip(x, low, high)


def _to_fp32(numbers: Array) -> Array:
    return _normal(numerics.rounded(Element.FP32, numbers), 0)


def _comparison(symbol: str, function: np.ufunc, *, booleans: bool = False) -> Rule:
    return Rule(f"{{}} {symbol} {{}}", function, function, booleans, compares=True)


_WIDE = (32, 64)
_WITH_NAN = "propagate_nan=tl.PropagateNan.ALL"
_RULES = {
    Operator.ADD: Rule("{} + {}", np.add, _sum, keeps_zeros=True),
    Operator.SUBTRACT: Rule("{} - {}", np.subtract, lambda a, b: _sum(a, -b), keeps_zeros=True),
    Operator.MULTIPLY: Rule("{} * {}", np.multiply, _product, keeps_zeros=True),
    Operator.AND: Rule("{} & {}", np.bitwise_and, booleans=True),
    Operator.OR: Rule("{} | {}", np.bitwise_or, booleans=True),
    Operator.XOR: Rule("{} ^ {}", np.bitwise_xor, booleans=True),
    Operator.LESS: _comparison("<", np.less),
    Operator.GREATER: _comparison(">", np.greater),
    Operator.AT_MOST: _comparison("<=", np.less_equal),
    Operator.AT_LEAST: _comparison(">=", np.greater_equal),
    Operator.EQUAL: _comparison("==", np.equal, booleans=True),
    Operator.UNEQUAL: _comparison("!=", np.not_equal, booleans=True),
    Operator.DIVIDE: Rule("{} // {}", _quotient),
    Operator.REMAINDER: Rule("{} % {}", _remainder, _float_remainder, promotes=True),
    Operator.LEFT: Rule("{} << {}", _shifting(np.left_shift)),
    Operator.RIGHT: Rule("{} >> {}", _shifting(np.right_shift)),
    Operator.NEGATE: Rule("-{}", np.negative, np.negative, keeps_zeros=True),
    Operator.INVERT: Rule("~{}", np.invert, booleans=True),
    Operator.MINIMUM: Rule("tl.minimum({}, {})", np.minimum, np.fmin, promotes=True),
    Operator.MAXIMUM: Rule("tl.maximum({}, {})", np.maximum, np.fmax, promotes=True),
    Operator.ABS: Rule("tl.abs({})", np.abs, np.abs, keeps_zeros=True),
    Operator.RATIO: Rule("{} / {}", floats=_ratio, promotes=True),
    Operator.CEILING_DIVIDE: Rule(
        "tl.cdiv({}, {})", lambda a, b: _quotient(a + b - b.dtype.type(1), b), widths=_WIDE, languages=ONLY_TRITON
    ),
    Operator.HIGH_PRODUCT: Rule("tl.umulhi({}, {})", _high_product, widths=_WIDE),
    Operator.CLAMP: Rule("tl.clamp({}, {}, {})", floats=_clamp, promotes=True, languages=ONLY_TRITON),
    Operator.NAN_MINIMUM: Rule(
        f"tl.minimum({{}}, {{}}, {_WITH_NAN})", floats=np.minimum, promotes=True, languages=ONLY_TRITON
    ),
    Operator.NAN_MAXIMUM: Rule(
        f"tl.maximum({{}}, {{}}, {_WITH_NAN})", floats=np.maximum, promotes=True, languages=ONLY_TRITON
    ),
    Operator.FMA: Rule("tl.fma({}, {}, {})", floats=_fma, keeps_zeros=True, promotes=True),
    Operator.FLOOR: Rule("tl.floor({})", floats=lambda a: np.floor(_normal(a, 0)), widths=_WIDE, keeps_zeros=True),
    Operator.CEIL: Rule("tl.ceil({})", floats=lambda a: np.ceil(_normal(a, 0)), widths=_WIDE, keeps_zeros=True),
    # IEEE 754 says how these two round. Rounding first to float64 cannot change that.
    Operator.ROUNDED_RATIO: Rule(
        "tl.div_rn({}, {})", floats=lambda a, b: _to_fp32(_normal(a, 0) / _divisor(b)), widths=(32,)
    ),
    Operator.ROUNDED_ROOT: Rule("tl.sqrt_rn({})", floats=lambda a: _to_fp32(np.sqrt(_normal(a, 0))), widths=(32,)),
}


def _divisor(b: Array) -> Array:
    if not b.all():
        raise BadOperand("divides by zero", 1)
    return _normal(b, 1)
