"""Loops and branches, decided at run time, that carry tensors and buffers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from layoutfuzz.errors import require
from layoutfuzz.program.edits import Edit
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.types import BufferType, ValueType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import RUNTIME_ZERO, KernelWriter

MAX_TRIPS = 8


def interchangeable(first: ValueType, second: ValueType) -> bool:
    """Whether Triton gives the two one type. It infers the layouts of most views, so those are left out."""
    if isinstance(first, BufferType) and isinstance(second, BufferType):
        return first == second and first.views in ((), ("index-view",))
    return first == second


def _check_alike(scope: Scope, key: str, names: tuple[str, ...], types: list[ValueType]) -> None:
    alike = len(names) == len(types) and all(map(interchangeable, map(scope.lookup, names), types))
    require(alike, key, names, "they must match the other carried values, in number and type")


def _assign(kernel: KernelWriter, names: tuple[str, ...], sources: tuple[str, ...]) -> None:
    if names:
        kernel.line(f"{', '.join(names)} = {', '.join(sources)}")


@dataclass(frozen=True)
class Loop(Step, tag="loop"):
    """`carried` start as `initial`, become `updated` after each trip, and stay in reach after the last."""

    operation = "loop"

    trips: int
    body: tuple[Step, ...]
    carried: tuple[Result, ...] = ()
    initial: tuple[Name, ...] = ()
    updated: tuple[Name, ...] = ()

    def infer(self, scope: Scope) -> None:
        require(1 <= self.trips <= MAX_TRIPS, "trips", self.trips, f"it must be 1 to {MAX_TRIPS}")
        require(len(self.initial) == len(self.carried), "initial", self.initial, "each carried value needs one")
        types = [scope.lookup(name) for name in self.initial]
        for name, carried in zip(self.carried, types, strict=True):
            scope.define(name, carried)
        with scope.nested(self.trips):
            scope.add_all(self.body, "body")
            _check_alike(scope, "updated", self.updated, types)

    def emit(self, kernel: KernelWriter) -> None:
        _assign(kernel, self.carried, self.initial)
        outer, trip = kernel.trip, kernel.fresh("trip")
        first = f"{outer} * {self.trips}" if outer else ""
        limits = f"{first}, {RUNTIME_ZERO} + {first}" if outer else RUNTIME_ZERO
        with kernel.block(f"for {trip} in range({limits} + {self.trips}):"):
            kernel.trip = trip
            kernel.write(self.body)
            _assign(kernel, self.carried, self.updated)
        kernel.trip = outer

    def evaluate(self, values: Values) -> None:
        values.assign(self.carried, self.initial)
        outer = values.trip
        for trip in range(self.trips):
            values.trip = outer * self.trips + trip
            values.run(self.body, "body")
            values.assign(self.carried, self.updated)
        values.trip = outer

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.trips > 1:
            yield replace(self, trips=self.trips - 1)
        if self.carried:
            yield replace(self, carried=self.carried[:-1], initial=self.initial[:-1], updated=self.updated[:-1])

    def unwrapped(self) -> Iterator[Edit]:
        yield Edit(self.body, dict(zip(self.carried, self.initial, strict=True)))


@dataclass(frozen=True)
class Branch(Step, tag="branch"):
    """Runs `then` if `taken`, else `otherwise`. The results are what that side gives."""

    operation = "loop"

    taken: bool
    then: tuple[Step, ...]
    otherwise: tuple[Step, ...] = ()
    results: tuple[Result, ...] = ()
    then_gives: tuple[Name, ...] = ()
    otherwise_gives: tuple[Name, ...] = ()

    def infer(self, scope: Scope) -> None:
        with scope.nested():
            scope.add_all(self.then, "then")
            types = [scope.lookup(name) for name in self.then_gives]
        with scope.nested():
            scope.add_all(self.otherwise, "otherwise")
            _check_alike(scope, "otherwise_gives", self.otherwise_gives, types)
        require(len(self.results) == len(types), "results", self.results, f"each side gives {len(types)}")
        for name, given in zip(self.results, types, strict=True):
            scope.define(name, given)

    def emit(self, kernel: KernelWriter) -> None:
        with kernel.block(f"if {RUNTIME_ZERO} == {0 if self.taken else 1}:"):
            kernel.write(self.then)
            _assign(kernel, self.results, self.then_gives)
        if self.otherwise or self.results:
            with kernel.block("else:"):
                kernel.write(self.otherwise)
                _assign(kernel, self.results, self.otherwise_gives)

    def evaluate(self, values: Values) -> None:
        side = "then" if self.taken else "otherwise"
        values.run(self.bodies[side], side)
        values.assign(self.results, self.then_gives if self.taken else self.otherwise_gives)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.results:
            yield Branch(self.taken, self.then, self.otherwise)

    def unwrapped(self) -> Iterator[Edit]:
        """The side that does not run is compiled all the same."""
        sides = (self.then, self.then_gives), (self.otherwise, self.otherwise_gives)
        for body, gives in sides if self.taken else reversed(sides):
            yield Edit(body, dict(zip(self.results, gives, strict=True)))
