"""The functions that reductions and scans combine with, in a kernel and in NumPy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Undefined, require
from layoutfuzz.program.data import Span
from layoutfuzz.program.edits import Edit
from layoutfuzz.program.language import BOTH
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.traits import axis_traits
from layoutfuzz.program.types import BlockType, TensorType, layout_of
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter

Operands = tuple[Array, ...]


class Combiner(StrEnum):
    """All are associative. Sums and XOR notice a lost or doubled operand; the last two also a swapped one."""

    SUM = "sum"
    MAX = "max"
    XOR = "xor"
    ARGMAX = "argmax"  # of (value, index); the lower index wins a tie
    TWIST = "twist"  # a - b if a is odd, else a + b
    AFFINE = "affine"  # composes maps x -> ±x + value, given as (sign's parity, value)

    @property
    def arity(self) -> int:
        return 2 if self in (Combiner.ARGMAX, Combiner.AFFINE) else 1

    @property
    def commutes(self) -> bool:
        return self not in (Combiner.TWIST, Combiner.AFFINE)

    @property
    def adds(self) -> bool:
        """Whether it can round or overflow."""
        return self is Combiner.SUM or not self.commutes

    def accepts(self, position: int, element: Element) -> bool:
        if element.is_integer:
            return True
        if element.is_float:
            return (self, position) in _TAKES_FLOATS
        if element is Element.BOOL:
            return self in (Combiner.MAX, Combiner.XOR)
        return element.is_fp8 and self is Combiner.XOR

    def helper(self, kernel: KernelWriter, element: Element) -> str:
        name, body = f"combine_{self}", _GLUON[self]
        if element.is_fp8:
            name, body = "combine_bits", _XOR_BITS
        return kernel.helper(name, ["a", "b"] if self.arity == 1 else ["a", "a2", "b", "b2"], body)

    def accumulate(self, operands: Operands, axis: int) -> Operands:
        """The inclusive scan, by doubling the stride."""
        running = tuple(np.moveaxis(operand, axis, 0).copy() for operand in operands)
        stride = 1
        while stride < len(running[0]):
            combined = _NUMPY[self](*(each[:-stride] for each in running), *(each[stride:] for each in running))
            for each, update in zip(running, combined, strict=True):
                each[stride:] = update
            stride *= 2
        return tuple(np.moveaxis(each, 0, axis) for each in running)


_TAKES_FLOATS = {(Combiner.SUM, 0), (Combiner.MAX, 0), (Combiner.ARGMAX, 0), (Combiner.AFFINE, 1)}

_GLUON = {
    Combiner.SUM: ["return a + b"],
    Combiner.MAX: ["return gl.maximum(a, b).to(a.dtype)"],
    Combiner.XOR: ["return a ^ b"],
    Combiner.ARGMAX: [
        "first = (a > b) | ((a == b) & (a2 < b2))",
        "return gl.where(first, a, b), gl.where(first, a2, b2)",
    ],
    Combiner.TWIST: ["return gl.where((a & 1) == 1, a - b, a + b)"],
    Combiner.AFFINE: ["return a + b, gl.where((b & 1) == 1, b2 - a2, b2 + a2)"],
}
_XOR_BITS = ["return (a.to(gl.uint8, bitcast=True) ^ b.to(gl.uint8, bitcast=True)).to(a.dtype, bitcast=True)"]


def _argmax(a: Array, a2: Array, b: Array, b2: Array) -> Operands:
    first = (a > b) | ((a == b) & (a2 < b2))
    return np.where(first, a, b), np.where(first, a2, b2)


_NUMPY: dict[Combiner, Callable[..., Operands]] = {
    Combiner.SUM: lambda a, b: (a + b,),
    Combiner.MAX: lambda a, b: (np.maximum(a, b),),
    Combiner.XOR: lambda a, b: (a ^ b,),
    Combiner.ARGMAX: _argmax,
    Combiner.TWIST: lambda a, b: (np.where(a & 1, a - b, a + b),),
    Combiner.AFFINE: lambda a, a2, b, b2: (a + b, np.where(b & 1, b2 - a2, b2 + a2)),
}


def must_not_overflow(element: Element, overflow_checks: bool) -> bool:
    """Integer sums wrap exactly, unless Triton checks them, which it does below 64 bits."""
    return element.is_float or (overflow_checks and element.bits < 64)


def exact_span(element: Element, length: int) -> Span:
    """The widest data of which `length` elements can be added in any order, with no rounding or overflow."""
    low, high = element.exact_range
    each = max(1, high // length)
    return Span(-each if low else 0, each, nonzero=high if length > high else None)


@dataclass(frozen=True)
class Combining(Step):
    """What a reduction and a scan have in common."""

    languages = BOTH

    results: tuple[Result, ...]
    sources: tuple[Name, ...]
    axis: int | None
    combiner: Combiner = Combiner.SUM

    @property
    def is_pure(self) -> bool:
        return True

    def checked_sources(self, scope: Scope) -> list[BlockType]:
        for key, names in (("results", self.results), ("sources", self.sources)):
            require(len(names) == self.combiner.arity, key, names, f"{self.combiner} has {self.combiner.arity}")
        first, *_ = tensors = [scope.block(name) for name in self.sources]
        for position, tensor in enumerate(tensors):
            alike = (tensor.shape, layout_of(tensor)) == (first.shape, layout_of(first))
            require(alike, "sources", self.sources, "they must have one shape and layout")
            accepted = self.combiner.accepts(position, tensor.element)
            require(accepted, "combiner", self.combiner, f"it cannot take {tensor.element}")
        rank = len(first.shape)
        require(self.axis in (None, *range(rank)), "axis", self.axis, f"the tensor has {rank} dimensions")
        return tensors

    def emit_call(self, kernel: KernelWriter, function: str, **options: object) -> None:
        combine = self.combiner.helper(kernel, kernel.scope.block(self.sources[0]).element)
        sources = self.sources[0] if len(self.sources) == 1 else f"({', '.join(self.sources)})"
        kernel.assign(self.results, function, sources, self.axis, combine, **options)

    def exact_operands(self, values: Values) -> Operands:
        """Refuses data whose result would depend on the order of combining, which is the compiler's to choose."""
        for name in self.sources:
            element = values.scope.block(name).element
            if element.is_float and not np.isfinite(values[name].astype(np.float64)).all():
                raise Undefined(f"combines {name}, which holds an infinity or a NaN", name)
            # Where the indices tie as well, the order decides which of two zeros wins.
            picks_floats = self.combiner is Combiner.ARGMAX and element.is_float and values.scope.arrays
            if picks_floats and not values[name].all():
                raise Undefined(f"picks among zeros of {name}, which may differ in sign", name)
            if self.combiner.adds and must_not_overflow(element, values.overflow_checks):
                (low, high), sizes = element.exact_range, np.abs(values[name].astype(np.float64))
                small = sizes.max() <= high and (sizes % 1 == 0).all() and sizes.sum(self.axis).max() <= high
                if not small or not (low or self.combiner.commutes):
                    raise Undefined(
                        f"adds up {name}, which could round or overflow; give its load a narrower span", name
                    )
        return tuple(values[name] for name in self.sources)

    def traits(self, scope: Scope) -> Iterator[str]:
        if isinstance(source := scope.block(self.sources[0]), TensorType):
            yield from axis_traits(source.linear, self.axis)
        if self.combiner is not Combiner.SUM:
            yield "a combiner other than sum"
        if self.combiner.arity > 1:
            yield "two operands"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        for combiner in (Combiner.SUM, Combiner.XOR, Combiner.MAX, Combiner.TWIST):
            for result, source in zip(self.results, self.sources, strict=True):
                yield replace(self, results=(result,), sources=(source,), combiner=combiner)

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        yield Edit(names=dict(zip(self.results, self.sources, strict=True)))

    def describe(self, scope: Scope) -> str:
        along = "" if len(scope.block(self.sources[0]).shape) == 1 else f" along axis {self.axis}"
        return f"{self.combiner} {super().describe(scope)}{' over all axes' if self.axis is None else along}"
