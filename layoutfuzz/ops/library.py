"""The reductions, scans and sorts that come with the language."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Undefined, require
from layoutfuzz.layouts import Slice
from layoutfuzz.layouts.bases import is_power_of_two, without
from layoutfuzz.ops.elementwise import keeping_type
from layoutfuzz.program import numerics
from layoutfuzz.program.edits import Edit, Role
from layoutfuzz.program.language import BOTH, ONLY_TRITON, Language
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.types import BlockType, layout_of, numbers_type
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


@dataclass(frozen=True)
class _AlongAxis(Step):
    languages = ONLY_TRITON
    role = Role.PURE

    result: Result
    source: Name

    def checked_source(self, scope: Scope, axis: int | None) -> BlockType:
        source = scope.block(self.source)
        require(
            axis in (None, *range(len(source.shape))), "axis", axis, f"the tensor has {len(source.shape)} dimensions"
        )
        require(source.element.is_integer or source.element.is_float, "source", source, "it must hold numbers")
        return source

    def ordered(self, values: Values) -> Array:
        """NaNs have no place in an order."""
        held, is_float = values[self.source], values.scope.types[self.source].element.is_float
        if is_float and np.isnan(held := held.astype(np.float64)).any():
            raise Undefined("orders a NaN")
        return held

    def summable(self, values: Values, axis: int | None) -> Array:
        held, element = values[self.source], values.scope.types[self.source].element
        if element.is_float:
            held = held.astype(np.float64)
            numerics.require_exact_sum(element, held, np.abs(held).sum(axis))
        return held

    def give(self, values: Values, computed: Array) -> None:
        result = values.scope.numbers(self.result)
        values[self.result] = np.asarray(computed).astype(result.element.dtype).reshape(result.shape)

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        yield Edit(names={self.result: self.source})


class Folding(StrEnum):
    SUM = "sum"
    MAX = "max"
    MIN = "min"
    XOR = "xor_sum"
    OR = "reduce_or"
    ARGMAX = "argmax"
    ARGMIN = "argmin"

    @property
    def finds_place(self) -> bool:
        return self in (Folding.ARGMAX, Folding.ARGMIN)

    def accepts(self, element: Element, language: Language) -> bool:
        if self.finds_place and language is Language.GLUON:
            return False
        return element.is_integer or (element.is_float and self not in (Folding.XOR, Folding.OR))


_FOLDS: dict[Folding, np.ufunc] = {
    Folding.MAX: np.maximum,
    Folding.MIN: np.minimum,
    Folding.XOR: np.bitwise_xor,
    Folding.OR: np.bitwise_or,
}


@dataclass(frozen=True)
class Fold(_AlongAxis, tag="fold"):
    """Along `axis`, or over everything. Of equal extremes the first is found."""

    operation = "reduce"
    languages = BOTH

    axis: int | None
    folding: Folding = Folding.SUM
    keep_dims: bool = False

    def infer(self, scope: Scope) -> None:
        source = self.checked_source(scope, self.axis)
        suits = self.folding.accepts(source.element, scope.language) and not (
            self.folding.finds_place and self.axis is None
        )
        require(suits, "folding", self.folding, f"it cannot take {source} in this way")
        element, layout = Element.I32 if self.folding.finds_place else source.element, layout_of(source)
        require(not layout or self.axis is not None, "axis", self.axis, "in Gluon it must be given")
        if self.keep_dims:
            shape = tuple(1 if self.axis in (None, dim) else size for dim, size in enumerate(source.shape))
        else:
            shape = () if self.axis is None else without(source.shape, self.axis)
            layout = Slice(self.axis, layout) if layout and shape and self.axis is not None else None
        scope.define(self.result, numbers_type(element, shape, layout))

    def emit(self, kernel: KernelWriter) -> None:
        call = kernel.call(
            f"tl.{self.folding}", self.source, self.axis, **{"keep_dims": True} if self.keep_dims else {}
        )
        kernel.line(f"{self.result} = {keeping_type(kernel, call, kernel.scope.types[self.result].element)}")

    def evaluate(self, values: Values) -> None:
        if self.folding is Folding.SUM:
            self.give(values, self.summable(values, self.axis).sum(self.axis))
        elif self.folding.finds_place:
            self.give(values, getattr(self.ordered(values), self.folding)(self.axis))
        else:
            self.give(values, _FOLDS[self.folding].reduce(self.ordered(values), self.axis))

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.folding.finds_place:
            yield "two operands"

    def describe(self, scope: Scope) -> str:
        along = "over all axes" if self.axis is None else f"along axis {self.axis}"
        return f"{self.folding} of {scope.types[self.source]} {along}"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, folding=Folding.SUM)
        yield replace(self, keep_dims=False)


@dataclass(frozen=True)
class Cumulate(_AlongAxis, tag="cumulate"):
    operation = "scan"

    axis: int
    multiplies: bool = False
    reverse: bool = False

    def infer(self, scope: Scope) -> None:
        scope.define(self.result, self.checked_source(scope, self.axis))

    def emit(self, kernel: KernelWriter) -> None:
        function = "tl.cumprod" if self.multiplies else "tl.cumsum"
        call = kernel.call(function, self.source, self.axis, **{"reverse": True} if self.reverse else {})
        kernel.line(f"{self.result} = {keeping_type(kernel, call, kernel.scope.types[self.result].element)}")

    def evaluate(self, values: Values) -> None:
        flipped, element = (self.axis,) if self.reverse else (), values.scope.types[self.source].element
        held = values[self.source] if self.multiplies else self.summable(values, self.axis)
        if self.multiplies and element.is_float:
            held = held.astype(np.float64)
            numerics.require_exact_sum(element, held, np.maximum(np.abs(held), 1).prod(self.axis))
        running = (np.cumprod if self.multiplies else np.cumsum)(np.flip(held, flipped), self.axis)
        self.give(values, np.flip(running, flipped))

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.reverse:
            yield "reversal"

    def describe(self, scope: Scope) -> str:
        return f"{'cumprod' if self.multiplies else 'cumsum'} of {scope.types[self.source]} along axis {self.axis}"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, multiplies=False)
        yield replace(self, reverse=False)


@dataclass(frozen=True)
class Sort(_AlongAxis, tag="sort"):
    """Along the last axis. With `top`, only that many of the greatest."""

    operation = "sort"

    descending: bool = False
    top: int | None = None

    def infer(self, scope: Scope) -> None:
        source = self.checked_source(scope, None)
        if self.top is not None:
            suits = is_power_of_two(self.top) and 2 <= self.top <= source.shape[-1] and self.descending
            require(suits, "top", self.top, "it must be a power of two from 2 to the axis's length, and descending")
        scope.define(self.result, replace(source, shape=(*source.shape[:-1], self.top or source.shape[-1])))

    def emit(self, kernel: KernelWriter) -> None:
        if self.top:
            call = kernel.call("tl.topk", self.source, self.top)
            kernel.line(f"{self.result} = {keeping_type(kernel, call, kernel.scope.types[self.result].element)}")
        else:
            kernel.assign(self.result, "tl.sort", self.source, **{"descending": True} if self.descending else {})

    def evaluate(self, values: Values) -> None:
        ascending = np.sort(self.ordered(values))
        self.give(values, ascending[..., ::-1][..., : self.top] if self.descending else ascending)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, top=None)
        yield replace(self, top=None, descending=False)


@dataclass(frozen=True)
class Flip(_AlongAxis, tag="flip"):
    operation = "sort"
    keeps_zeros = True

    axis: int

    def infer(self, scope: Scope) -> None:
        scope.define(self.result, self.checked_source(scope, self.axis))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, "tl.flip", self.source, self.axis)

    def evaluate(self, values: Values) -> None:
        values[self.result] = np.flip(values[self.source], self.axis)


@dataclass(frozen=True)
class Take(_AlongAxis, tag="take"):
    """`tl.gather`, by indices that the program computes."""

    operation = "gather"
    keeps_zeros = True

    indices: Name
    axis: int

    def infer(self, scope: Scope) -> None:
        source, indices = self.checked_source(scope, self.axis), scope.block(self.indices)
        alike = len(indices.shape) == len(source.shape) and without(indices.shape, self.axis) == without(
            source.shape, self.axis
        )
        require(
            alike and indices.element.is_integer,
            "indices",
            indices,
            "they must be integers that differ in shape only along the axis",
        )
        scope.define(self.result, replace(source, shape=indices.shape))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, "tl.gather", self.source, self.indices, self.axis)

    def evaluate(self, values: Values) -> None:
        source, indices = values[self.source], values[self.indices]
        if indices.min() < 0 or indices.max() >= source.shape[self.axis]:
            raise Undefined("gathers from outside the axis", self.indices)
        values[self.result] = np.take_along_axis(source, indices.astype(np.intp), self.axis)

    def describe(self, scope: Scope) -> str:
        return f"gather of {scope.types[self.source]} along axis {self.axis}"


@dataclass(frozen=True)
class Count(_AlongAxis, tag="count"):
    """`tl.histogram`, of numbers and with a mask that the program computes."""

    operation = "histogram"

    shape: tuple[int, ...]  # the bins
    mask: Name | None = None

    def infer(self, scope: Scope) -> None:
        source = self.checked_source(scope, 0)
        suits = len(source.shape) == len(self.shape) == 1 and source.element is Element.I32
        require(suits, "source", source, "it must be one dimension of i32, as must the result")
        require(
            not self.mask or scope.mask(self.mask).shape == source.shape,
            "mask",
            self.mask,
            "it must have the source's shape",
        )
        scope.define(self.result, BlockType(Element.I32, self.shape))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, "tl.histogram", self.source, self.shape[0], *filter(None, [self.mask]))

    def evaluate(self, values: Values) -> None:
        numbers = values[self.source]
        if numbers.min() < 0 or numbers.max() >= self.shape[0]:
            raise Undefined("counts a number that has no bin", self.source)
        self.give(
            values, np.bincount(numbers[values[self.mask] != 0] if self.mask else numbers, minlength=self.shape[0])
        )

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.mask:
            yield "a mask"

    def describe(self, scope: Scope) -> str:
        return f"histogram of {scope.types[self.source]} into {self.shape[0]} bins"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, mask=None)
