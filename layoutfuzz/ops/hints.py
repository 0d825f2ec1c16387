"""Promises to the compiler. Each takes its numbers from the reference, so it stays true while a case shrinks."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from enum import StrEnum
from math import gcd

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.errors import require
from layoutfuzz.program.edits import Edit, Role
from layoutfuzz.program.language import BOTH
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.types import ScalarType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter

MAX_DIVISOR = 64


class Promise(StrEnum):
    MULTIPLE = "multiple_of"
    CONTIGUOUS = "max_contiguous"
    CONSTANT = "max_constancy"
    ALIGNED_RUNS = "aligned-runs"  # the first two together, where the multiple is that of each run's first element


def _run_length(seen: Array, axis: int, stride: int) -> int:
    """The longest aligned runs along `axis` in which each element is `stride` more than the last."""
    rows = np.moveaxis(seen, axis + 1, -1).astype(object if seen.itemsize == 8 else np.int64)
    length = rows.shape[-1]
    while length > 1 and (np.diff(rows.reshape(-1, length)) != stride).any():
        length //= 2
    return int(length)


def _divisor(seen: Array) -> int:
    return gcd(MAX_DIVISOR, int(np.bitwise_or.reduce(seen, None)) % MAX_DIVISOR)


@dataclass(frozen=True)
class Hint(Step, tag="hint"):
    """Triton pins a hint on the operation that made `source`, so it must hold wherever that runs."""

    operation = "index"
    languages = BOTH
    role = Role.PURE

    result: Result
    source: Name
    promise: Promise = Promise.MULTIPLE
    understated: bool = False  # whether it promises runs of only 1 along the first axis, which is always true

    def infer(self, scope: Scope) -> None:
        source = scope.numbers(self.source)
        suits = source.element.is_integer and (source.shape or self.promise is Promise.MULTIPLE)
        require(suits, "source", source, f"it cannot be {self.promise}")
        scope.hint(self.source)
        scope.define(self.result, source)

    def emit(self, kernel: KernelWriter) -> None:
        source = kernel.scope.numbers(self.source)
        seen = np.stack(kernel.facts.seen.get(self.source) or [np.zeros(source.shape, source.element.dtype)])
        axes = range(len(source.shape))
        runs = [_run_length(seen, axis, 0 if self.promise is Promise.CONSTANT else 1) for axis in axes]
        runs = [1, *runs[1:]] if self.understated else runs

        def hinted(function: str, value: str, numbers: list[int]) -> str:
            return kernel.call(f"tl.{function}", value, numbers[0] if len(numbers) == 1 else tuple(numbers))

        if self.promise is Promise.ALIGNED_RUNS:
            firsts = [seen.take(range(0, source.shape[axis], runs[axis]), axis + 1) for axis in axes]
            text = hinted(Promise.CONTIGUOUS, hinted(Promise.MULTIPLE, self.source, [*map(_divisor, firsts)]), runs)
        else:
            numbers = [_divisor(seen)] * max(1, len(axes)) if self.promise is Promise.MULTIPLE else runs
            text = hinted(self.promise, self.source, numbers)
        kernel.line(f"{self.result} = {text}")

    def evaluate(self, values: Values) -> None:
        values[self.result] = values[self.source]

    def traits(self, scope: Scope) -> Iterator[str]:
        yield "a hint"
        if self.understated:
            yield "understated runs"

    def describe(self, scope: Scope) -> str:
        return f"{self.promise} on {scope.types[self.source]}"

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        yield Edit(names={self.result: self.source})

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.understated:
            yield replace(self, understated=False)
        yield from (replace(self, promise=promise) for promise in Promise if self.promise is Promise.ALIGNED_RUNS)


@dataclass(frozen=True)
class Assume(Step, tag="assume"):
    """The tightest lower or upper bound of a scalar that holds at this line. Elsewhere it may not."""

    operation = "index"
    languages = BOTH

    source: Name
    upper: bool = False

    def infer(self, scope: Scope) -> None:
        source = scope.numbers(self.source)
        suits = source == ScalarType(source.element) and source.element.is_integer
        require(suits, "source", source, "it must be an integer scalar that is no constexpr")

    def emit(self, kernel: KernelWriter) -> None:
        seen = [int(each) for each in kernel.facts.seen.get(f"assume {self.source}", ())] or [0]
        kernel.line(f"tl.assume({self.source} {f'<= {max(seen)}' if self.upper else f'>= {min(seen)}'})")

    def evaluate(self, values: Values) -> None:
        values.seen.setdefault(f"assume {self.source}", []).append(values[self.source])

    def traits(self, scope: Scope) -> Iterator[str]:
        yield "an assumption"

    def is_idle(self, earlier: Sequence[Step], used: Set[str]) -> bool:
        return self.source not in used
