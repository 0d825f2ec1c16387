"""Comparisons, which set predicates or make numbers."""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.ptx.floats import flush
from layoutfuzz.emulator.ptx.rounding import flushed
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
_OF_FLOATS = f"<{','.join([*_ORDERED, *_UNORDERED, 'num', 'nan'])}>"
_OF_INTEGERS = f"<{','.join(_ORDERED)}>"
_COMBINED = "<,.and,.or,.xor>"


def _test(this: Instruction, a: Array, b: Array) -> Array:
    name = this.choice(_TESTS) or ""
    if not this.types[-1].is_float:
        return np.asarray(a != b) if name == "ne" else _ORDERED[_UNSIGNED.get(name, name)](a, b)
    a, b = flush(this, a), flush(this, b)
    unordered: Array = np.isnan(a) | np.isnan(b)
    if name in ("num", "nan"):
        return unordered if name == "nan" else ~unordered
    return _ORDERED[_UNORDERED[name]](a, b) | unordered if name in _UNORDERED else _ORDERED[name](a, b)


@instruction(
    f"setp.{_OF_FLOATS}{_COMBINED}<,.ftz>.<f16,f16x2,f32>",
    f"setp.{_OF_FLOATS}{_COMBINED}.<bf16,bf16x2,f64>",
    f"setp.{_OF_INTEGERS}{_COMBINED}.<s,u><16,32,64>",
    f"setp.<lo,ls,hi,hs>{_COMBINED}.u<16,32,64>",
    f"setp.<eq,ne>{_COMBINED}.b<16,32,64>",
    takes="T T pred",
    gives="pred",
)
def set_predicate(this: Instruction, a: Array, b: Array, other: Array | None = None) -> tuple[Array, Array]:
    """The second predicate is the opposite of the first, or for a packed type the test of the upper halves."""
    holds = _test(this, a, b)
    first, second = (holds[0::2].copy(), holds[1::2].copy()) if this.type.count == 2 else (holds, ~holds)
    if other is None:
        return first, second
    combine = _COMBINE[this.choice(_COMBINE) or ""]
    return combine(first, other), combine(second, other)


@instruction(
    f"set.{_OF_FLOATS}.<u32,s32,f32>.f<32,64>",
    f"set.{_OF_FLOATS}.<f16.f16,bf16.f16,f16x2.f16x2,bf16x2.bf16x2,u32.f16x2,u32.bf16x2>",
    f"set.{_OF_INTEGERS}.<u32,s32,f32>.<s,u><16,32,64>",
    takes="S S",
)
def set_number(this: Instruction, a: Array, b: Array) -> Array:
    """True is 1.0 in a float, and every bit in an integer, or in its half of one."""
    holds = _test(this, a, b)
    if this.type.is_float:
        return holds.astype(this.type.dtype)
    return (-holds.astype(f"i{4 // this.types[1].count}")).view(this.type.dtype)


_CLASSES: dict[str, Callable[[Array], Array]] = {
    "finite": np.isfinite,
    "infinite": np.isinf,
    "number": lambda value: ~np.isnan(value),
    "notanumber": np.isnan,
    "normal": lambda value: np.isfinite(value) & (flushed(value) == value),  # zero too, says the manual
    "subnormal": lambda value: np.isfinite(value) & (flushed(value) != value),
}


@instruction(*(f"testp.{name}.f<32,64>" for name in _CLASSES), gives="pred")
def classify(this: Instruction, value: Array) -> Array:
    return _CLASSES[this.choice(_CLASSES) or ""](value)
