"""A program is a tuple of steps, each of which says everything about one operation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from types import GenericAlias
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from layoutfuzz.elements import Element
from layoutfuzz.errors import require
from layoutfuzz.layouts.base import Layout, Resize
from layoutfuzz.layouts.bases import order_without, without
from layoutfuzz.program.edits import Demand, Edit, Role, complexity_of
from layoutfuzz.program.features import Feature
from layoutfuzz.program.flaws import Flaw
from layoutfuzz.program.language import ONLY_GLUON, Language
from layoutfuzz.program.types import shape_of
from layoutfuzz.serial import Tagged, field_types

if TYPE_CHECKING:
    from layoutfuzz.program.scope import Scope
    from layoutfuzz.program.values import Values
    from layoutfuzz.program.writer import KernelWriter
    from layoutfuzz.targets import Target

# None is a keyword or one of the writer's own names, so nothing in a case can become code.
_NAME = r"(?:[a-z]|src|dst|ptrs|offs|mask|acc|pid|desc)[0-9]{0,4}"
Name = Annotated[str, _NAME]  # a value that the step uses
Operand = Annotated[str, rf"{_NAME}|-?(?:0|[1-9][0-9]{{0,19}})(?:\.[0-9]{{1,30}})?"]  # such a value, or a literal
Result = Annotated[str, _NAME, "result"]  # a value that it defines


@dataclass(frozen=True)
class Step(Tagged, ABC):
    operation: ClassVar[str]  # the name that `--ops` and reports know it by
    languages: ClassVar[frozenset[Language]] = ONLY_GLUON
    role: ClassVar[Role] = Role.OTHER
    weight: ClassVar[int] = 1  # for the shrinker: more than the number of operations in any of its stand-ins

    @abstractmethod
    def infer(self, scope: Scope) -> None:
        """Checks the operands, and declares the results and the kernel's parameters."""

    @abstractmethod
    def emit(self, kernel: KernelWriter) -> None:
        """Writes its lines. The writer respells `gl.` and `tl.` for the language of the case."""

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

    def describe(self, scope: Scope) -> str:
        return " ".join([self.tag, *(f"of {scope.types[name]}" for name in self.operands[:1])])

    @property
    def is_pure(self) -> bool:
        return self.role is Role.PURE

    @property
    def inlines(self) -> bool:
        """Whether, if it is pure, its expression may stand in the line that uses it."""
        return True

    @property
    def keeps_zeros(self) -> bool:
        """Whether a zero that it gives has a defined sign. That of a sum or a maximum depends on the order."""
        return False

    @property
    def takes_hints(self) -> bool:
        """Whether its result comes from an operation of its own in the IR, which a hint can be pinned on."""
        return False

    # Simpler forms, for the shrinker. One that breaks a rule or is no simpler costs nothing, so none need be checked.

    def simpler(self, scope: Scope) -> Iterable[Step]:
        """Variants with one option switched off or turned down."""
        return ()

    def unwrapped(self) -> Iterable[Edit]:
        """Each of its bodies in its place, run once. The one that runs comes first."""
        return ()

    def bypasses(self, scope: Scope) -> Iterable[Edit]:
        """Ways to do without it, such as an operand in place of the result."""
        return ()

    def stand_ins(self, scope: Scope) -> Iterable[Edit]:
        """Plainer operations in its place, so that it is blamed only where it is needed."""
        return [Edit(steps)] if (steps := self.fallback(scope)) else []

    def fallback(self, scope: Scope) -> Program:
        """The steps, if there are any, that do its work on a build without what it `needs`."""
        return ()

    def is_idle(self, earlier: Sequence[Step], used: Set[str]) -> bool:
        """Whether it serves no purpose after the steps `earlier`, in a program that reads the values `used`."""
        return (self.is_pure or self.role is Role.INPUT) and used.isdisjoint(self.defined)

    @cached_property
    def complexity(self) -> int:
        """Tells apart steps that are alike in all else. Its bodies do not count."""
        bare = replace(self, **dict.fromkeys(self.bodies, ())) if self.bodies else self
        return complexity_of(bare) + (self.named_layout.disorder if self.named_layout else 0)

    # Its part in a change of the whole case. The defaults go by the names of its fields: `element`, `shape` and
    # `layout` are those of the result, and `axis`, `dim` and `order` count the dimensions of the first operand.

    @property
    def named_layout(self) -> Layout | None:
        return vars(self).get("layout")

    def with_layout(self, layout: Layout) -> Self:
        return self._with(layout=layout)

    def retyped(self, old: Element, new: Element) -> Self:
        if vars(self).get("element") is not old:
            return self
        layout = self.named_layout
        return self._with(element=new, layout=layout and layout.holding(new.bits, shape_of(self)[-layout.rank :]))

    def with_extents(self, sizes: Mapping[int, int]) -> Self:
        return self._with(shape=tuple(sizes.get(size, size) for size in shape_of(self)))

    def with_literals(self, literals: Mapping[str, str]) -> Self:
        """Those in its bodies stay as they are."""
        return replace(self.renamed(literals), **self.bodies) if literals else self

    def on_launch(self, launch: int) -> Self:
        """For a case that has only that one of its launches."""
        return self

    def demands(self, scope: Scope) -> Mapping[str, Demand]:
        """What it asks of its operands, by name. Only buffers are in `scope`."""
        return {}

    def meeting(self, demand: Demand) -> Self:
        return self._with(shape=demand.shape, span=demand.span)

    def unfilled(self) -> Self:
        """If it makes a buffer, the form that takes no tensor."""
        return self

    def refitted(self, old: Scope, new: Scope, how: Resize) -> Self:
        """For its own shape as it now is, and for its operands as they are in `new`."""
        if not (layout := self.named_layout):
            return self
        was = shape_of(old.types[self.defined[0]])[-layout.rank :]
        now = (shape_of(self) or shape_of(new.lookup(self.operands[0])))[-layout.rank :]
        require(len(now) == layout.rank, "layout", layout, "it is for another rank")
        return self if was == now else self.with_layout(layout.resized(was, now, how))

    @property
    def added_dimension(self) -> int | None:
        """If all that it does is to give its operand one more, of size 1."""
        return None

    def without_dimension(self, scope: Scope, rank: int, dim: int, heir: int) -> Step:
        """Every value of `rank` loses `dim`, whose size is 1. Threads that lay along it go to `heir`."""
        own, layout = vars(self), self.named_layout
        changes: dict[str, Any] = {}
        if self.operands and len(shape_of(scope.types[self.operands[0]])) == rank:
            changes |= {key: own[key] - (own[key] > dim) for key in ("axis", "dim") if own.get(key)}
            changes["order"] = order_without(own.get("order", ()), dim)
        if len(shape_of(self)) == rank:
            changes["shape"] = without(shape_of(self), dim)
        if layout and layout.rank == rank:
            changes["layout"] = layout.without_dimension(shape_of(scope.types[self.defined[0]])[-rank:], dim, heir)
        return self._with(**changes)

    def _with(self, **changes: Any) -> Self:
        """Sets those of these fields that it has, and for which there is a value."""
        return replace(self, **{key: new for key, new in changes.items() if key in vars(self) and new is not None})

    @cached_property
    def operands(self) -> tuple[str, ...]:
        """The names that it uses or binds again."""
        return tuple(name for name in self._names(Name, Operand) if not is_literal(name))

    @property
    def literals(self) -> tuple[str, ...]:
        return tuple(filter(is_literal, self._names(Operand)))

    @property
    def rebinds(self) -> tuple[str, ...]:
        return ()

    @cached_property
    def defined(self) -> tuple[str, ...]:
        return self._names(Result)

    @property
    def bodies(self) -> dict[str, Program]:
        return {key: getattr(self, key) for key in _fields_of(type(self), Step)}

    def renamed(self, names: Mapping[str, str]) -> Self:
        """A literal can take the place only of an `Operand`."""
        for name in self._names(Name, Result):
            require(not is_literal(names.get(name, name)), self.tag, name, "it must stay a name")
        changes: dict[str, Any] = {}
        for key in _fields_of(type(self), Name, Operand, Result):
            old = getattr(self, key)
            changes[key] = (
                tuple(names.get(name, name) for name in old) if isinstance(old, tuple) else names.get(old, old)
            )
        for key, body in self.bodies.items():
            changes[key] = tuple(step.renamed(names) for step in body)
        return replace(self, **changes)

    def _names(self, *roles: object) -> tuple[str, ...]:
        values = (getattr(self, key) for key in _fields_of(type(self), *roles))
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
def _fields_of(cls: type, *roles: Any) -> tuple[str, ...]:
    hints = [hint for role in roles for hint in (role, role | None, GenericAlias(tuple, (role, ...)))]
    return tuple(key for key, hint in field_types(cls).items() if hint in hints)


def is_literal(operand: str) -> bool:
    return not operand[0].isalpha()


def walk(program: Program) -> Iterator[Step]:
    """Every step in the order written, nested ones included."""
    for step in program:
        yield step
        for body in step.bodies.values():
            yield from walk(body)


def free_names(holder: Step) -> list[str]:
    """The values from outside that a step and its bodies use."""
    steps = list(walk((holder,)))
    own = {name for step in steps for name in step.defined}
    return list(dict.fromkeys(name for step in steps for name in step.operands if name not in own))


def bodies_are_idle(holder: Step, used: Set[str]) -> bool:
    return all(step.is_idle(body[:place], used) for body in holder.bodies.values() for place, step in enumerate(body))
