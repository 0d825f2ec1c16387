"""Counting how often each small number occurs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts import Distributed
from layoutfuzz.ops.global_memory import declare_mask, load_mask, mask_of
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

    def infer(self, scope: Scope) -> None:
        tensor = scope.tensor(self.source)
        suits = len(tensor.shape) == 1 and tensor.element.is_integer
        require(suits, "source", describe(tensor.shape, tensor.element), "it must be one dimension of integers")
        scope.define(self.result, TensorType(Element.I32, (self.bins,), self.layout))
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

    def plainer(self) -> Iterator[Step]:
        if self.masked:
            yield replace(self, masked=False)

    def describe(self, scope: Scope) -> str:
        return f"{'masked ' if self.masked else ''}{super().describe(scope)} into {self.bins} bins"
