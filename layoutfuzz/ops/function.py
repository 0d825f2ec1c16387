"""Calls of functions that take and return the program's values."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace

from layoutfuzz.errors import require
from layoutfuzz.program.edits import Edit
from layoutfuzz.program.language import BOTH
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step, bodies_are_idle, free_names
from layoutfuzz.program.types import MemoryType, PointerType, ScalarType, ValueType
from layoutfuzz.program.values import Returned, Values
from layoutfuzz.program.writer import KernelWriter


def is_scalar(value: ValueType) -> bool:
    return isinstance(value.loaded if isinstance(value, PointerType) else value, ScalarType)


@dataclass(frozen=True)
class Invoke(Step, tag="invoke"):
    """`body` becomes a function of the outer values that it uses. Triton passes a `noinline` one only scalars."""

    operation = "call"
    languages = BOTH

    body: tuple[Step, ...]
    results: tuple[Result, ...] = ()
    gives: tuple[Name, ...] = ()
    noinline: bool = False

    def infer(self, scope: Scope) -> None:
        passed = [scope.lookup(name) for name in free_names(self)]
        with scope.nested(is_call=True):
            scope.add_all(self.body, "body")
            given = tuple(map(scope.lookup, self.gives))
            require(set(scope.function.returns) <= {given}, "gives", self.gives, "every return must give these types")
        require(len(self.results) == len(given), "results", self.results, f"the function gives {len(given)}")
        for value in (*passed, *given):
            suits = is_scalar(value) if self.noinline else not isinstance(value, MemoryType)
            require(suits, "noinline", self.noinline, f"such a function cannot take or give {value}")
        for name, value in zip(self.results, given, strict=True):
            require(value != ScalarType(value.element, constexpr=True), "gives", self.gives, "one is a constexpr")
            scope.define(name, value)

    def emit(self, kernel: KernelWriter) -> None:
        with kernel.function("callee", free_names(self), noinline=self.noinline) as name:
            kernel.write(self.body)
            if self.gives:
                kernel.line(f"return {', '.join(self.gives)}")
        call = kernel.call(name, *free_names(self))
        kernel.line(f"{', '.join(self.results)} = {call}" if self.results else call)

    def evaluate(self, values: Values) -> None:
        try:
            values.run(self.body, "body")
            values.assign(self.results, self.gives)
        except Returned as early:
            values.assign(self.results, early.gives)

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.noinline:
            yield "noinline"

    def describe(self, scope: Scope) -> str:
        return "noinline call" if self.noinline else "call"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, noinline=False)
        for place in range(len(self.results)):
            results, gives = (names[:place] + names[place + 1 :] for names in (self.results, self.gives))
            yield replace(self, results=results, gives=gives)

    def is_idle(self, earlier: Sequence[Step], used: Set[str]) -> bool:
        return used.isdisjoint(self.results) and bodies_are_idle(self, used)

    def unwrapped(self) -> Iterator[Edit]:
        yield Edit(self.body, dict(zip(self.results, self.gives, strict=True)))
