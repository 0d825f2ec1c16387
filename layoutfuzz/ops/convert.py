"""Conversion between distributed layouts."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace

from layoutfuzz.layouts import Distributed
from layoutfuzz.program.edits import Edit
from layoutfuzz.program.features import Feature
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.traits import tensor_traits
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


@dataclass(frozen=True)
class Convert(Step, tag="convert"):
    operation = "convert"

    result: Result
    source: Name
    layout: Distributed

    def infer(self, scope: Scope) -> None:
        scope.define(self.result, replace(scope.tensor(self.source), layout=self.layout))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, "gl.convert_layout", self.source, self.layout)

    def evaluate(self, values: Values) -> None:
        values[self.result] = values[self.source]

    def counts(self, scope: Scope) -> bool:
        return scope.tensor(self.source).layout != self.layout

    def needs(self, scope: Scope) -> Feature | None:
        source, result = scope.tensor(self.source), scope.tensor(self.result)
        return Feature.CROSS_CTA_CONVERT if source.linear.block != result.linear.block else None

    def traits(self, scope: Scope) -> Iterator[str]:
        result = scope.tensor(self.result)
        yield from tensor_traits(result)
        # Each wider move implies the narrower ones, so that the shrinker may narrow it.
        moves = [None, "register", "lane", "warp", "block"]
        widest = moves.index(scope.tensor(self.source).linear.widest_move(result.linear))
        yield from (f"data moves between {level}s" for level in moves[2 : widest + 1])

    def describe(self, scope: Scope) -> str:
        return f"{super().describe(scope)} to {self.layout}"

    def is_idle(self, earlier: Sequence[Step], used: Set[str]) -> bool:
        return self.result not in used

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        yield Edit(names={self.result: self.source})
