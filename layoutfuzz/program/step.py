"""A program is a tuple of steps, each of which says everything about one operation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from layoutfuzz.program.features import Feature
from layoutfuzz.program.flaws import Flaw
from layoutfuzz.serial import Tagged, field_types

if TYPE_CHECKING:
    from layoutfuzz.program.scope import Scope
    from layoutfuzz.program.values import Values
    from layoutfuzz.program.writer import KernelWriter
    from layoutfuzz.targets import Target

# Too short to be a keyword or one of the writer's own names, so nothing in a case can become code.
_NAME = r"[a-z][0-9]{0,4}"
Name = Annotated[str, _NAME]  # a value that the step uses
Result = Annotated[str, _NAME, "result"]  # a value that it defines


@dataclass(frozen=True)
class Step(Tagged, ABC):
    operation: ClassVar[str]  # the name that `--ops` and reports know it by

    @abstractmethod
    def infer(self, scope: Scope) -> None:
        """Checks the operands, and declares the results and the kernel's parameters."""

    @abstractmethod
    def emit(self, kernel: KernelWriter) -> None:
        """Writes the Gluon lines."""

    @abstractmethod
    def evaluate(self, values: Values) -> None:
        """Computes the right result with NumPy."""

    def counts(self, scope: Scope) -> bool:
        """Whether this is a layout operation under test, and not there only to feed or watch one."""
        return True

    def needs(self, scope: Scope) -> Feature | None:
        return None

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        """What this step needs that `target` does not have."""
        return None

    def traits(self, scope: Scope) -> Iterable[str]:
        """What is unusual here. Those that survive shrinking tell one cause of failure from another."""
        return ()

    def plainer(self) -> Iterable[Step]:
        """Variants with one option switched off, for the shrinker to try."""
        return ()

    def describe(self, scope: Scope) -> str:
        return " ".join([self.tag, *(f"of {scope.types[name]}" for name in self.operands[:1])])

    @property
    def operands(self) -> tuple[str, ...]:
        return self._names(Name)

    @property
    def defined(self) -> tuple[str, ...]:
        return self._names(Result)

    @property
    def bodies(self) -> dict[str, Program]:
        return {key: getattr(self, key) for key in _fields_of(type(self), Step)}

    def renamed(self, names: Mapping[str, str]) -> Self:
        changes: dict[str, Any] = {}
        for key in _fields_of(type(self), Name) + _fields_of(type(self), Result):
            old = getattr(self, key)
            changes[key] = (
                tuple(names.get(name, name) for name in old) if isinstance(old, tuple) else names.get(old, old)
            )
        for key, body in self.bodies.items():
            changes[key] = tuple(step.renamed(names) for step in body)
        return replace(self, **changes)

    def _names(self, role: object) -> tuple[str, ...]:
        values = (getattr(self, key) for key in _fields_of(type(self), role))
        return tuple(name for value in values if value for name in (value if isinstance(value, tuple) else (value,)))


@dataclass(frozen=True)
class Synchronised(Step):
    """A step that writes waits and fences of its own. A `flaw` changes its Gluon lines, not its reference result."""

    flaw: Flaw | None = field(default=None, kw_only=True)

    @abstractmethod
    def flaws(self, scope: Scope) -> tuple[Flaw, ...]:
        """Those that it can have."""


Program = tuple[Step, ...]


@cache
def _fields_of(cls: type, role: Any) -> tuple[str, ...]:
    return tuple(key for key, hint in field_types(cls).items() if hint in (role, role | None, tuple[role, ...]))


def walk(program: Program) -> Iterator[Step]:
    """Every step in the order written, nested ones included."""
    for step in program:
        yield step
        for body in step.bodies.values():
            yield from walk(body)
