"""A program while it is being drawn: its open bodies, the values in reach, and what recurs in it."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import prod

from layoutfuzz.case import MAX_STEPS
from layoutfuzz.elements import Element
from layoutfuzz.layouts import Distributed, Shape
from layoutfuzz.ops import Cast, Casting, Convert, Copy, Elementwise, FlatArray, Full, Operator, Scalar
from layoutfuzz.program.data import Span
from layoutfuzz.program.language import Language
from layoutfuzz.program.patterns import Edges
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Step, is_literal
from layoutfuzz.program.types import Numbers, ScalarType, TensorType, ValueType, layout_of
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.distributed import Room, draw_blocked
from layoutfuzz.targets import Target

Data = Span | Edges
_MOST_REGISTERS = 64  # of a thread, for one tensor of Gluon


@dataclass(frozen=True)
class Theme:
    """What one program is about. Few kinds of step and few sizes make its values fit each other."""

    operations: tuple[str, ...]
    sizes: tuple[int, ...]
    elements: tuple[Element, ...]
    ranks: tuple[int, ...]
    most_elements: int  # in one tensor
    grid: tuple[int, ...]
    launches: int
    has_edges: bool = False  # whether floats may be infinite, NaN, or tiny
    has_host_descriptors: bool = False
    has_known_bounds: bool = False  # whether the compiler can count the trips of every loop
    is_tidy: bool = False  # whether it does without oddities, any one of which can make a pass give up

    @property
    def is_control_flow(self) -> bool:
        return self.operations == ("loop",)


@dataclass
class Body:
    is_loop: bool = False
    is_call: bool = False
    only_scalars: bool = False  # whether nothing else may be passed to it
    counter: str | None = None  # if it takes another value on each trip
    steps: list[Step] = field(default_factory=list)
    ending: list[Step] = field(default_factory=list)  # such as the steps that advance pointers
    live: list[str] = field(default_factory=list)  # what later moves may build on
    known: dict[object, str] = field(default_factory=dict)  # ranges and the like, which are made once

    @property
    def program(self) -> tuple[Step, ...]:
        return (*self.steps, *self.ending)


class _Types(Scope):
    """Knows every name, since a step may be drawn into an outer body. The finished case is checked in earnest."""

    def lookup(self, name: str) -> ValueType:
        return self.types[name]


class Draft:
    def __init__(self, choose: Chooser, target: Target, language: Language, num_warps: int, theme: Theme) -> None:
        self.choose = choose
        self.target = target
        self.theme = theme
        self.scope = _Types(num_warps, 1, language)
        self.bodies = [Body()]
        self.parameters: list[Step] = []
        self.used: set[str] = set()  # a live value that is not in here is a leaf, and must reach an output
        self.variables: set[str] = set()
        self._names: Counter[str] = Counter()
        self._layouts: dict[int, Distributed] = {}

    @property
    def body(self) -> Body:
        return self.bodies[-1]

    @property
    def is_plain(self) -> bool:
        return self.scope.language is Language.TRITON

    @property
    def is_crowded(self) -> bool:
        """Nothing optional is added from here, which leaves room to close every body and to store what is left."""
        return len(self.scope.types) >= MAX_STEPS // 4

    def has(self, operation: str) -> bool:
        return operation in self.theme.operations

    def is_odd(self, percent: int) -> bool:
        return not self.theme.is_tidy and self.choose.chance(percent)

    def name(self, stem: str = "x") -> str:
        self._names[stem] += 1
        return f"{stem}{self._names[stem] - 1}"

    def type_of(self, name: str) -> Numbers:
        return self.scope.numbers(name)

    def add(self, step: Step) -> str:
        """Returns the name of its first result, if it has any."""
        self.scope.add(step)
        self.adopt(step)
        return next(iter(step.defined), "")

    def adopt(self, step: Step) -> None:
        self.body.steps.append(step)
        self.used.update(step.operands)
        self.used.difference_update(step.rebinds)

    def keep(self, name: str) -> str:
        """Offers a value to later moves. In Gluon, all of one rank share a layout."""
        name = self.converted(name, self.layout(self.type_of(name).shape))
        if not any(name in body.live for body in self.bodies):
            self.body.live.append(name)
        return name

    def parameter(self, step: Step) -> str:
        self.scope.add(step)
        self.parameters.append(step)
        return step.defined[0]

    def scalar(self, first: int, others: tuple[int, ...]) -> str:
        values = (first, *(self.choose.one_of(others) for _ in range(self.theme.launches - 1)))
        return self.parameter(Scalar(self.name("n"), values))

    def array(self, element: Element, data: Data | None, *, aligned: bool = False) -> str:
        skew = self.choose.one_of((1, 2, 3)) if not aligned and self.choose.chance(6) else 0
        span, edges = (data, None) if isinstance(data, Span) else (None, data)
        return self.parameter(FlatArray(self.name("src" if data else "dst"), element, span, edges, skew))

    @contextmanager
    def inside(self, body: Body) -> Iterator[Body]:
        self.bodies.append(body)
        yield body
        self.bodies.pop()

    @contextmanager
    def at_depth(self, depth: int) -> Iterator[None]:
        """Steps go to an enclosing body, and so come before the loop or branch that is still open in it."""
        inner, self.bodies = self.bodies[depth + 1 :], self.bodies[: depth + 1]
        yield
        self.bodies += inner

    @contextmanager
    def at_end_of(self, depth: int) -> Iterator[None]:
        """Steps go to the very end of that body, which is still open."""
        with self.at_depth(depth), self.inside(Body()) as ending:
            yield
        self.bodies[depth].ending += ending.steps

    @property
    def floor(self) -> int:
        """The depth of the function's own body."""
        return max((depth for depth, body in enumerate(self.bodies) if body.is_call), default=0)

    @property
    def loops(self) -> list[int]:
        """The depths of the function's open loops."""
        return [depth for depth, body in enumerate(self.bodies) if body.is_loop and depth > self.floor]

    @contextmanager
    def before_loops(self) -> Iterator[None]:
        """Steps go ahead of the function's outermost open loop, if it has one."""
        with self.at_depth(self.loops[0] - 1 if self.loops else len(self.bodies) - 1):
            yield

    @property
    def may_store(self) -> bool:
        """A function that is called again and again would store to the same place."""
        return not any(body.is_loop for body in self.bodies[: self.floor])

    @property
    def in_reach(self) -> list[Body]:
        return self.bodies[max((depth for depth, body in enumerate(self.bodies) if body.only_scalars), default=0) :]

    def once(self, key: object, make: Callable[[], str]) -> str:
        found = next((body.known[key] for body in self.in_reach if key in body.known), None)
        return found or self.body.known.setdefault(key, make())

    def live(self, accepts: Callable[[Numbers], bool], percent: int = 100) -> str | None:
        """An earlier value that suits, so often. Leaves and new values are the likeliest."""
        names = [name for body in self.in_reach for name in body.live if accepts(self.type_of(name))][::-1]
        if not names or not self.choose.chance(percent):
            return None
        return self.choose.one_of(names) if self.choose.chance(45) else min(names, key=self.used.__contains__)

    def shape(self, rank: int | None = None) -> Shape:
        rank = self.choose.one_of(self.theme.ranks) if rank is None else rank
        shape = [self.choose.one_of(self.theme.sizes) for _ in range(rank)]
        while prod(shape) > self.theme.most_elements or self._registers(tuple(shape)) > _MOST_REGISTERS:
            shape[shape.index(max(shape))] //= 2
        return tuple(shape)

    def _registers(self, shape: Shape) -> int:
        """Gluon's layout was drawn for the first shape of this rank, and may have no threads along a long side."""
        layout = self.layout(shape)
        return TensorType(Element.I32, shape, layout).linear.registers if layout else 0

    def element(self, accepts: Callable[[Element], bool] = lambda _: True) -> Element:
        suitable = [*filter(accepts, self.theme.elements)] or [*filter(accepts, (Element.I32, Element.FP32))]
        return self.choose.one_of(suitable)

    def layout(self, shape: Shape) -> Distributed | None:
        if self.is_plain or not shape:
            return None
        if len(shape) not in self._layouts:
            room = Room(self.target, self.scope.num_warps, shape, register_bits=3)
            self._layouts[len(shape)] = draw_blocked(self.choose, room)
        return self._layouts[len(shape)]

    def converted(self, name: str, layout: Distributed | None) -> str:
        return (
            name
            if not layout or layout_of(self.type_of(name)) == layout
            else self.add(Convert(self.name(), name, layout))
        )

    def full(self, element: Element, shape: Shape, value: str, stem: str = "x") -> str:
        return self.add(Full(self.name(stem), element, shape, value, self.layout(shape)))

    def at_run_time(self, operand: str) -> str:
        if is_literal(operand):
            return self.full(Element.I32, (), operand, "k")
        is_constexpr = self.type_of(operand) == ScalarType(self.type_of(operand).element, constexpr=True)
        return self.add(Copy(self.name("k"), operand)) if is_constexpr else operand

    def apply(self, operator: Operator, *operands: str, stem: str = "x") -> str:
        types = [self.type_of(each) for each in operands if not is_literal(each)]
        if all(isinstance(each, ScalarType) and each.constexpr for each in types):
            operands = (self.at_run_time(operands[0]), *operands[1:])
        return self.add(Elementwise(self.name("mask" if operator.rule.compares else stem), operator, operands))

    def scaled(self, name: str, factor: int | str) -> str:
        return name if factor == 1 else self.apply(Operator.MULTIPLY, name, str(factor), stem="offs")

    def cast(self, name: str, element: Element) -> str:
        if (source := self.type_of(name).element) is element:
            return name
        name = self.at_run_time(name)
        if not Casting.NEAREST.allows(source, element):
            name = self.cast(name, Element.FP32)
        return self.add(Cast(self.name(), name, element))
