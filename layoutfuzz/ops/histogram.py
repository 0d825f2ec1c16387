"""Counting how often each small number occurs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts import Distributed, Shape
from layoutfuzz.ops.global_memory import declare_mask, load_mask, mask_of
from layoutfuzz.program.data import Span
from layoutfuzz.program.edits import Demand
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.types import TensorType, describe
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


@dataclass(frozen=True)
class Histogram(Step, tag="histogram"):
    operation = "histogram"

    result: Result
    source: Name
    bins: int
    layout: Distributed
    masked: bool = False

    @property
    def shape(self) -> Shape:
        return (self.bins,)

    def infer(self, scope: Scope) -> None:
        tensor = scope.tensor(self.source)
        suits = len(tensor.shape) == 1 and tensor.element.is_integer
        require(suits, "source", describe(tensor.shape, tensor.element), "it must be one dimension of integers")
        scope.define(self.result, TensorType(Element.I32, self.shape, self.layout))
        if self.masked:
            declare_mask(scope, self.result, tensor.shape)

    def emit(self, kernel: KernelWriter) -> None:
        # Triton fails on an explicit `mask=None`.
        mask = [load_mask(kernel, self.result, kernel.scope.tensor(self.source))] if self.masked else []
        kernel.assign(self.result, "gl.histogram", self.source, self.bins, *mask, layout=self.layout)

    def evaluate(self, values: Values) -> None:
        numbers = values[self.source]
        if numbers.min() < 0 or numbers.max() >= self.bins:
            raise Invalid(f"counts {self.source}, which must lie from 0 to {self.bins - 1}; give its load that span")
        counted = numbers[mask_of(values, self.result)] if self.masked else numbers
        values[self.result] = np.bincount(counted.astype(np.int64), minlength=self.bins).astype(np.int32)

    def traits(self, scope: Scope) -> Iterator[str]:
        if any(scope.tensor(self.source).linear.flat("block")):
            yield "axis across CTAs"
        if self.masked:
            yield "a mask"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.masked:
            yield replace(self, masked=False)

    def describe(self, scope: Scope) -> str:
        return f"{'masked ' if self.masked else ''}{super().describe(scope)} into {self.bins} bins"

    def demands(self, scope: Scope) -> dict[str, Demand]:
        return {self.source: Demand(span=Span(0, self.bins - 1))}

    def meeting(self, demand: Demand) -> Self:
        return replace(self, bins=demand.shape[0]) if demand.shape else self
