"""Changes of a tensor's shape. None moves data between threads, so the new layout follows from the old."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts import Linear, Shape, Slice
from layoutfuzz.layouts.base import Resize
from layoutfuzz.layouts.bases import check_order, check_sizes, inserted, with_size
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.types import TensorType, shape_of
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


@dataclass(frozen=True)
class _Reshaping(Step):
    operation = "reshape"

    def traits(self, scope: Scope) -> Iterable[str]:
        return (self.tag,)


def _relabel(kernel: KernelWriter, name: str, expression: str) -> None:
    """Triton infers a layout and so do we. This gives the result ours, and is refused if the two differ."""
    kernel.assign(name, "gl.convert_layout", expression, kernel.scope.tensor(name).layout, assert_trivial=True)


def _define(scope: Scope, name: str, element: Element, layout: Linear) -> None:
    scope.define(name, TensorType(element, layout.shape, layout))


@dataclass(frozen=True)
class Reshape(_Reshaping, tag="reshape"):
    result: Result
    source: Name
    shape: Shape

    def infer(self, scope: Scope) -> None:
        source = scope.tensor(self.source)
        check_sizes("shape", self.shape, len(self.shape))
        require(prod(self.shape) == source.size, "shape", self.shape, f"it must hold {source.size} elements")
        _define(scope, self.result, source.element, source.linear.reshaped(self.shape))

    def emit(self, kernel: KernelWriter) -> None:
        _relabel(kernel, self.result, kernel.call("gl.reshape", self.source, self.shape))

    def evaluate(self, values: Values) -> None:
        values[self.result] = values[self.source].reshape(self.shape)

    def refitted(self, old: Scope, new: Scope, how: Resize) -> Self:
        return replace(self, shape=with_size(self.shape, prod(shape_of(new.lookup(self.source)))))


@dataclass(frozen=True)
class Permute(_Reshaping, tag="permute"):
    result: Result
    source: Name
    order: tuple[int, ...]

    def infer(self, scope: Scope) -> None:
        source = scope.tensor(self.source)
        check_order(self.order, len(source.shape))
        _define(scope, self.result, source.element, source.linear.mapped(self._permuted, self._permuted(source.shape)))

    def _permuted(self, items: Shape) -> Shape:
        return tuple(items[dim] for dim in self.order)

    def emit(self, kernel: KernelWriter) -> None:
        _relabel(kernel, self.result, kernel.call("gl.permute", self.source, self.order))

    def evaluate(self, values: Values) -> None:
        values[self.result] = values[self.source].transpose(self.order)


@dataclass(frozen=True)
class Join(_Reshaping, tag="join"):
    """Two tensors side by side along a new last dimension."""

    result: Result
    first: Name
    second: Name

    def infer(self, scope: Scope) -> None:
        source = scope.tensor(self.first)
        require(scope.tensor(self.second) == source, "second", self.second, f"it must have the type of {self.first}")
        wider = source.linear.mapped(lambda basis: (*basis, 0), (*source.shape, 1))
        side = (*(0 for _ in source.shape), 1)
        _define(
            scope,
            self.result,
            source.element,
            replace(wider, register=(side, *wider.register), shape=(*source.shape, 2)),
        )

    def emit(self, kernel: KernelWriter) -> None:
        _relabel(kernel, self.result, f"gl.join({self.first}, {self.second})")

    def evaluate(self, values: Values) -> None:
        values[self.result] = np.stack([values[self.first], values[self.second]], -1)


@dataclass(frozen=True)
class Split(_Reshaping, tag="split"):
    """The inverse of `Join`."""

    results: tuple[Result, ...]
    source: Name

    @staticmethod
    def allows(tensor: TensorType) -> bool:
        """inferSplitOpEncoding wants each pair within one thread."""
        paired = len(tensor.shape) > 1 and tensor.shape[-1] == 2
        return paired and any(basis[-1] for basis in tensor.linear.register)

    def infer(self, scope: Scope) -> None:
        source = scope.tensor(self.source)
        require(len(self.results) == 2, "results", self.results, "there must be 2")
        require(self.allows(source), "source", source, "its last dimension must be 2 registers")
        half = source.linear.linear((*source.shape[:-1], 1)).mapped(lambda basis: basis[:-1], source.shape[:-1])
        for result in self.results:
            _define(scope, result, source.element, half)

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.results, "gl.split", self.source)
        for result in self.results:
            _relabel(kernel, result, result)

    def evaluate(self, values: Values) -> None:
        for side, result in enumerate(self.results):
            values[result] = values[self.source][..., side]


@dataclass(frozen=True)
class ExpandDims(_Reshaping, tag="expand-dims"):
    """Puts back, with size 1, the dimension that the source's slice layout lacks."""

    result: Result
    source: Name

    def infer(self, scope: Scope) -> None:
        source = scope.tensor(self.source)
        if not isinstance(source.layout, Slice):
            raise Invalid(f"is {source}; its layout must be a slice", "source")
        shape = inserted(source.shape, source.layout.dim, 1)
        scope.define(self.result, TensorType(source.element, shape, source.layout.parent))

    def emit(self, kernel: KernelWriter) -> None:
        layout = kernel.scope.tensor(self.source).layout
        assert isinstance(layout, Slice)
        kernel.assign(self.result, "gl.expand_dims", self.source, layout.dim)

    def evaluate(self, values: Values) -> None:
        values[self.result] = values[self.source].reshape(values.scope.tensor(self.result).shape)

    def counts(self, scope: Scope) -> bool:
        # Restoring a reduced axis is part of testing the reduction.
        return scope.definitions[self.source].operation != "reduce"


@dataclass(frozen=True)
class Broadcast(_Reshaping, tag="broadcast"):
    """Repeats each dimension of size 1 up to `shape`; the layout does not change."""

    result: Result
    source: Name
    shape: Shape

    def infer(self, scope: Scope) -> None:
        source = scope.tensor(self.source)
        scope.define(self.result, replace(source, shape=self.shape))
        fits = all(old in (1, new) for old, new in zip(source.shape, self.shape, strict=True))
        require(fits, "shape", self.shape, f"it may differ from {list(source.shape)} only where that is 1")

    def emit(self, kernel: KernelWriter) -> None:
        # Gluon broadcasts one tensor only against another.
        model = kernel.call("gl.full", self.shape, 0, Element.I32, kernel.scope.tensor(self.source).layout)
        # A name for the second result would have to keep one type across branches and loops.
        kernel.line(f"{self.result} = {kernel.call('gl.broadcast', self.source, model)}[0]")

    def evaluate(self, values: Values) -> None:
        values[self.result] = np.broadcast_to(values[self.source], self.shape)
