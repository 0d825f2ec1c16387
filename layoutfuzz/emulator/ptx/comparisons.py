"""Comparisons that set predicates."""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.ptx.floats import flush
from layoutfuzz.emulator.ptx.table import Instruction, instruction

_ORDERED: dict[str, Callable[[Array, Array], Array]] = {
    "eq": np.equal,
    "ne": lambda a, b: (a < b) | (a > b),
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_UNSIGNED = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_UNORDERED = {f"{name}u": name for name in _ORDERED}
_TESTS = (*_ORDERED, *_UNSIGNED, *_UNORDERED, "num", "nan")
_COMBINE = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}


def _test(this: Instruction, a: Array, b: Array) -> Array:
    name = this.choice(_TESTS) or ""
    if not this.types[-1].is_float:
        return _ORDERED[_UNSIGNED.get(name, name)](a, b)
    a, b = flush(this, a), flush(this, b)
    unordered: Array = np.isnan(a) | np.isnan(b)
    if name in ("num", "nan"):
        return unordered if name == "nan" else ~unordered
    return _ORDERED[_UNORDERED[name]](a, b) | unordered if name in _UNORDERED else _ORDERED[name](a, b)


@instruction("setp", allow=[*_TESTS, *_COMBINE, "ftz"], takes="T T pred", gives="pred")
def set_predicate(this: Instruction, a: Array, b: Array, other: Array | None = None) -> tuple[Array, Array]:
    """The second predicate is the opposite of the first, or for a packed type the test of the upper halves."""
    holds = _test(this, a, b)
    first, second = (holds[0::2].copy(), holds[1::2].copy()) if this.type.count == 2 else (holds, ~holds)
    if other is None:
        return first, second
    combine = _COMBINE[this.choice(_COMBINE) or ""]
    return combine(first, other), combine(second, other)


_CLASSES: dict[str, Callable[[Array], Array]] = {
    "finite": np.isfinite,
    "infinite": np.isinf,
    "number": lambda value: ~np.isnan(value),
    "notanumber": np.isnan,
}


@instruction("testp", types=["f32", "f64"], allow=_CLASSES, gives="pred")
def classify(this: Instruction, value: Array) -> Array:
    return _CLASSES[this.choice(_CLASSES) or ""](value)
