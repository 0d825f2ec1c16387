"""Changes of a tensor's shape. In Gluon none moves data between threads, so the new layout follows from the old."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts import Linear, Shape, Slice
from layoutfuzz.layouts.base import Resize
from layoutfuzz.layouts.bases import check_order, check_sizes, inserted, with_size
from layoutfuzz.program.edits import Edit
from layoutfuzz.program.language import BOTH, Language
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.types import BlockType, TensorType, layout_of, numbers_type, shape_of
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


@dataclass(frozen=True)
class _Reshaping(Step):
    operation = "reshape"
    languages = BOTH
    keeps_zeros = True

    @property
    def is_pure(self) -> bool:
        return True

    def traits(self, scope: Scope) -> Iterable[str]:
        return (self.tag,)

    def bypasses(self, scope: Scope) -> Iterable[Edit]:
        """In a computed program, broadcasting often makes up for the other shape."""
        return [Edit(names=dict.fromkeys(self.defined, name)) for name in self.operands if scope.arrays]


def _relabel(kernel: KernelWriter, name: str, expression: str) -> None:
    """Triton infers a layout and so do we. This gives the result ours, and is refused if the two differ."""
    if layout := layout_of(kernel.scope.block(name)):
        kernel.assign(name, "gl.convert_layout", expression, layout, assert_trivial=True)
    elif expression != name:
        kernel.line(f"{name} = {expression}")


def _define(scope: Scope, name: str, source: BlockType, shape: Shape, derive: Callable[[Linear], Linear]) -> None:
    scope.define(
        name, numbers_type(source.element, shape, derive(source.linear) if isinstance(source, TensorType) else None)
    )


@dataclass(frozen=True)
class Reshape(_Reshaping, tag="reshape"):
    result: Result
    source: Name
    shape: Shape

    def infer(self, scope: Scope) -> None:
        source = scope.block(self.source)
        check_sizes("shape", self.shape, len(self.shape))
        require(prod(self.shape) == source.size, "shape", self.shape, f"it must hold {source.size} elements")
        _define(scope, self.result, source, self.shape, lambda linear: linear.reshaped(self.shape))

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
        source = scope.block(self.source)
        check_order(self.order, len(source.shape))
        shape = self._permuted(source.shape)
        _define(scope, self.result, source, shape, lambda linear: linear.mapped(self._permuted, shape))

    def _permuted(self, items: Shape) -> Shape:
        return tuple(items[dim] for dim in self.order)

    def emit(self, kernel: KernelWriter) -> None:
        transposes = self.order == (1, 0) and kernel.scope.language is Language.TRITON
        call = f"tl.trans({self.source})" if transposes else kernel.call("gl.permute", self.source, self.order)
        _relabel(kernel, self.result, call)

    def evaluate(self, values: Values) -> None:
        values[self.result] = values[self.source].transpose(self.order)


@dataclass(frozen=True)
class Join(_Reshaping, tag="join"):
    """Two tensors side by side along a new last dimension."""

    result: Result
    first: Name
    second: Name

    def infer(self, scope: Scope) -> None:
        source = scope.block(self.first)
        require(scope.block(self.second) == source, "second", self.second, f"it must have the type of {self.first}")
        _define(scope, self.result, source, (*source.shape, 2), self._joined)

    @staticmethod
    def _joined(linear: Linear) -> Linear:
        wider = linear.mapped(lambda basis: (*basis, 0), (*linear.shape, 1))
        side = (*(0 for _ in linear.shape), 1)
        return replace(wider, register=(side, *wider.register), shape=(*linear.shape, 2))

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
    def allows(tensor: BlockType) -> bool:
        """inferSplitOpEncoding wants each pair within one thread."""
        paired = len(tensor.shape) > 1 and tensor.shape[-1] == 2
        return paired and (not isinstance(tensor, TensorType) or any(basis[-1] for basis in tensor.linear.register))

    def infer(self, scope: Scope) -> None:
        source = scope.block(self.source)
        require(len(self.results) == 2, "results", self.results, "there must be 2")
        require(self.allows(source), "source", source, "its last dimension must be 2 registers")
        half = source.shape[:-1]
        for result in self.results:
            _define(scope, result, source, half, lambda old: old.linear((*half, 1)).mapped(lambda at: at[:-1], half))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.results, "gl.split", self.source)
        for result in self.results:
            _relabel(kernel, result, result)

    def evaluate(self, values: Values) -> None:
        for side, result in enumerate(self.results):
            values[result] = values[self.source][..., side]


@dataclass(frozen=True)
class ExpandDims(_Reshaping, tag="expand-dims"):
    """Adds a dimension of size 1: at `axis`, or in Gluon the one that the source's slice layout lacks."""

    result: Result
    source: Name
    axis: int | None = None

    def infer(self, scope: Scope) -> None:
        source = scope.block(self.source)
        if not isinstance(source, TensorType):
            require(self.axis in range(len(source.shape) + 1), "axis", self.axis, "the result has no such dimension")
            scope.define(self.result, replace(source, shape=inserted(source.shape, self._place(source), 1)))
        elif isinstance(source.layout, Slice):
            shape = inserted(source.shape, source.layout.dim, 1)
            scope.define(self.result, TensorType(source.element, shape, source.layout.parent))
        else:
            raise Invalid(f"is {source}; its layout must be a slice", "source")

    @property
    def added_dimension(self) -> int | None:
        return self.axis

    def _place(self, source: BlockType) -> int:
        layout = layout_of(source)
        return layout.dim if isinstance(layout, Slice) else self.axis or 0

    def emit(self, kernel: KernelWriter) -> None:
        source = kernel.scope.block(self.source)
        if self.axis is None:
            kernel.assign(self.result, "gl.expand_dims", self.source, self._place(source))
        else:
            slices = ("None" if dim == self._place(source) else ":" for dim in range(len(source.shape) + 1))
            kernel.line(f"{self.result} = {self.source}[{', '.join(slices)}]")

    def evaluate(self, values: Values) -> None:
        values[self.result] = values[self.source].reshape(values.scope.block(self.result).shape)

    def counts(self, scope: Scope) -> bool:
        # Restoring a reduced axis is part of testing the reduction, and every index of two dimensions has one.
        return self.axis is None and scope.definitions[self.source].operation != "reduce"

    def traits(self, scope: Scope) -> Iterable[str]:
        return super().traits(scope) if self.axis is None else ()


@dataclass(frozen=True)
class Broadcast(_Reshaping, tag="broadcast"):
    """Repeats each dimension of size 1 up to `shape`; the layout does not change."""

    result: Result
    source: Name
    shape: Shape

    def infer(self, scope: Scope) -> None:
        source = scope.block(self.source)
        scope.define(self.result, replace(source, shape=self.shape))
        fits = len(source.shape) == len(self.shape) and all(
            old in (1, new) for old, new in zip(source.shape, self.shape, strict=True)
        )
        require(fits, "shape", self.shape, f"it may differ from {list(source.shape)} only where that is 1")

    def emit(self, kernel: KernelWriter) -> None:
        if kernel.scope.language is Language.TRITON:
            kernel.assign(self.result, "tl.broadcast_to", self.source, self.shape)
            return
        # Gluon broadcasts one tensor only against another.
        model = kernel.call("gl.full", self.shape, 0, Element.I32, kernel.scope.tensor(self.source).layout)
        # A name for the second result would have to keep one type across branches and loops.
        kernel.line(f"{self.result} = {kernel.call('gl.broadcast', self.source, model)}[0]")

    def evaluate(self, values: Values) -> None:
        values[self.result] = np.broadcast_to(values[self.source], self.shape)
