"""Names as Python has them: any can be copied, bound again and swapped."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace

from layoutfuzz.errors import require
from layoutfuzz.program.edits import Edit, Role
from layoutfuzz.program.language import BOTH
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.types import MemoryType, ScalarType, ValueType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


def _when_assigned(scope: Scope, name: str) -> ValueType:
    """An assignment makes a run-time value of a constexpr."""
    value = scope.lookup(name)
    require(not isinstance(value, MemoryType), "source", name, "a buffer cannot be assigned")
    return ScalarType(value.element) if isinstance(value, ScalarType) else value


@dataclass(frozen=True)
class Copy(Step, tag="copy"):
    """A second name, which keeps the value when the first is bound again."""

    operation = "loop"
    languages = BOTH
    role = Role.PURE
    inlines = False
    keeps_zeros = True

    result: Result
    source: Name

    def infer(self, scope: Scope) -> None:
        scope.define(self.result, _when_assigned(scope, self.source))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.line(f"{self.result} = {self.source}")

    def evaluate(self, values: Values) -> None:
        values[self.result] = values[self.source]

    def counts(self, scope: Scope) -> bool:
        return False

    def traits(self, scope: Scope) -> Iterator[str]:
        if {self.result, self.source} <= scope.rebound:
            yield "two variables from one value"

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        yield Edit(names={self.result: self.source})


@dataclass(frozen=True)
class Assign(Step, tag="assign"):
    """All at once, so that two variables can swap."""

    operation = "loop"
    languages = BOTH
    keeps_zeros = True

    targets: tuple[Name, ...]
    sources: tuple[Name, ...]

    @property
    def rebinds(self) -> tuple[str, ...]:
        return self.targets

    def infer(self, scope: Scope) -> None:
        paired = 0 < len(set(self.targets)) == len(self.targets) == len(self.sources)
        require(paired, "targets", self.targets, "they must differ, and each needs one source")
        for target, source in zip(self.targets, self.sources, strict=True):
            alike = scope.lookup(target) == _when_assigned(scope, source)
            require(alike, "sources", self.sources, f"{source} must have the type of {target}")
            scope.rebind(target)

    def emit(self, kernel: KernelWriter) -> None:
        kernel.line(f"{', '.join(self.targets)} = {', '.join(self.sources)}")

    def evaluate(self, values: Values) -> None:
        values.assign(self.targets, self.sources)

    def counts(self, scope: Scope) -> bool:
        return False

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.targets != self.sources and not set(self.targets).isdisjoint(self.sources):
            yield "variables that trade places"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        for place in range(len(self.targets)):
            targets, sources = (names[:place] + names[place + 1 :] for names in (self.targets, self.sources))
            yield replace(self, targets=targets, sources=sources)

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        """Where no loop carries a variable, the steps that follow can as well use its source."""
        yield Edit(later=dict(zip(self.targets, self.sources, strict=True)))

    def is_idle(self, earlier: Sequence[Step], used: Set[str]) -> bool:
        return used.isdisjoint(self.targets) or self.targets == self.sources
