"""`for`, `while`, `if` and `return`, on values that the program computes."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid, Undefined, require
from layoutfuzz.ops.elementwise import alike_operands
from layoutfuzz.ops.operators import Operator
from layoutfuzz.ops.sources import Full
from layoutfuzz.program.edits import Edit
from layoutfuzz.program.language import BOTH, Language
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Operand, Result, Step, bodies_are_idle, is_literal, walk
from layoutfuzz.program.types import ScalarType
from layoutfuzz.program.values import Returned, Values
from layoutfuzz.program.writer import KernelWriter

MAX_TRIPS = 10
MAX_STAGES = 8
_MARGIN = 1 << 30  # from a counter's greatest value, so that it does not overflow on its way past the end


@dataclass(frozen=True)
class LoopOptions:
    """Those of `tl.range`."""

    num_stages: int | None = None
    loop_unroll_factor: int | None = None
    flatten: bool = False
    warp_specialize: bool = False
    disallow_acc_multi_buffer: bool = False
    disable_licm: bool = False

    def __post_init__(self) -> None:
        for key in ("num_stages", "loop_unroll_factor"):
            require(
                getattr(self, key) in (None, *range(1, MAX_STAGES + 1)),
                key,
                getattr(self, key),
                f"it must be 1 to {MAX_STAGES}",
            )

    @property
    def given(self) -> dict[str, object]:
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name))}


@dataclass(frozen=True)
class _Control(Step):
    operation = "loop"
    languages = BOTH

    def is_idle(self, earlier: Sequence[Step], used: Set[str]) -> bool:
        return bool(self.bodies) and bodies_are_idle(self, used)


def _loop_traits(loop: Step) -> Iterator[str]:
    if any(isinstance(step, For | While) for body in loop.bodies.values() for step in walk(body)):
        yield "nested loops"


@dataclass(frozen=True)
class For(_Control, tag="for"):
    """A stride that is known only at run time must be positive: Triton tells the direction from the text."""

    counter: Result
    stop: Operand
    body: tuple[Step, ...]
    start: Operand = "0"
    stride: Operand = "1"
    options: LoopOptions | None = None
    static: bool = False  # unrolled by the front end
    outlives: bool = False  # whether the counter's last value can be used after the loop, as in Python

    def infer(self, scope: Scope) -> None:
        bounds = (self.start, self.stop, self.stride)
        named = [scope.numbers(each) for each in bounds if not is_literal(each)]
        element = named[0].element if named else Element.I32
        suits = element.is_integer and not any(each.shape or each.element is not element for each in named)
        require(suits, "stop", self.stop, "the bounds must be integer scalars of one type")
        # A literal has 32 bits, and the counter has the widest type.
        require(element.bits >= 32 or self.literals, "stride", self.stride, "narrow bounds need a literal one")
        element = element if element.bits >= 32 else Element.I32
        for literal in self.literals:
            scope.operand(literal, element)
        require(not (self.static and self.outlives), "outlives", True, "a constexpr cannot")
        require(not (self.static and (named or self.options)), "static", True, "it takes only literal bounds")
        require(not self.options or scope.language is Language.TRITON, "options", "given", "Gluon has none")
        if self.outlives:
            scope.define(self.counter, ScalarType(element))
        with scope.nested(is_loop=True):
            if not self.outlives:
                scope.define(self.counter, ScalarType(element, constexpr=self.static))
            scope.pin(self.counter)
            scope.add_all(self.body, "body")

    def emit(self, kernel: KernelWriter) -> None:
        bounds = [self.start, self.stop, self.stride]
        if self.stride == "1":
            bounds = bounds[self.start == "0" : 2]
        options = self.options.given if self.options else {}
        function = "tl.static_range" if self.static else "tl.range" if options else "range"
        with kernel.block(f"for {self.counter} in {kernel.call(function, *bounds, **options)}:"):
            kernel.write(self.body)

    def evaluate(self, values: Values) -> None:
        element = values.scope.types[self.counter].element
        start, stop, stride = (int(values.operand(each, element)) for each in (self.start, self.stop, self.stride))
        if stride <= 0 and (not stride or not is_literal(self.stride)):
            raise Undefined("has a stride that is not positive", self.stride)
        limit = min(element.exact_range[1], 1 << 32) - _MARGIN
        if max(abs(start), abs(stop), abs(stride)) > limit or len(range(start, stop, stride)) > MAX_TRIPS:
            raise Undefined(f"has more than {MAX_TRIPS} trips")
        if self.outlives and not range(start, stop, stride):
            raise Undefined("gives its counter no value")
        for count in range(start, stop, stride):
            values[self.counter] = np.array(count, element.dtype)
            values.run(self.body, "body")

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from _loop_traits(self)
        yield from self.options.given if self.options else ()
        if self.outlives:
            yield "a counter that outlives its loop"
        if any(scope.types[name].element.bits < 32 for name in self.operands):
            yield "narrow bounds"
        if not scope.types[self.counter].element.exact_range[0]:
            yield "an unsigned counter"

    def is_idle(self, earlier: Sequence[Step], used: Set[str]) -> bool:
        return not (self.outlives and self.counter in used) and super().is_idle(earlier, used)

    def describe(self, scope: Scope) -> str:
        return " with ".join(["loop", *(self.options.given if self.options else ())])

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, options=None, static=False)
        yield replace(self, outlives=False)
        for key in (given := self.options.given if self.options else {}):
            yield replace(self, options=LoopOptions(**{each: given[each] for each in given if each != key}))  # type: ignore[arg-type]
        yield replace(self, start="0", stop="3", stride="1")
        yield replace(self, start="0")
        yield replace(self, stride="1")

    def unwrapped(self) -> Iterator[Edit]:
        yield Edit((Full(self.counter, Element.I32, (), self.start), *self.body))


@dataclass(frozen=True)
class While(_Control, tag="while"):
    variable: Name
    test: Operator
    limit: Operand
    body: tuple[Step, ...]
    disable_licm: bool = False

    def infer(self, scope: Scope) -> None:
        require(self.variable in scope.types, "variable", self.variable, "it must be the name of a value")
        operands = alike_operands(scope, (self.variable, self.limit))
        suits = self.test.rule.compares and all(each.element.is_integer and not each.shape for each in operands)
        require(suits, "test", self.test, "it must compare two integer scalars")
        require(not self.disable_licm or scope.language is Language.TRITON, "disable_licm", True, "Gluon lacks it")
        with scope.nested(is_loop=True):
            scope.add_all(self.body, "body")

    def emit(self, kernel: KernelWriter) -> None:
        test = self.test.rule.spelling.format(self.variable, self.limit)
        with kernel.block(
            f"while {kernel.call('tl.condition', test, disable_licm=True) if self.disable_licm else test}:"
        ):
            kernel.write(self.body)

    def evaluate(self, values: Values) -> None:
        element, holds = values.scope.types[self.variable].element, self.test.rule.integers
        assert holds
        for _ in range(MAX_TRIPS + 1):
            if not holds(values[self.variable], values.operand(self.limit, element)):
                return
            values.run(self.body, "body")
        raise Undefined(f"has more than {MAX_TRIPS} trips", self.limit)

    def traits(self, scope: Scope) -> Iterator[str]:
        yield "while"
        yield from _loop_traits(self)

    def describe(self, scope: Scope) -> str:
        return "while loop"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, disable_licm=False)

    def unwrapped(self) -> Iterator[Edit]:
        yield Edit(self.body)


@dataclass(frozen=True)
class If(_Control, tag="if"):
    condition: Name
    then: tuple[Step, ...]
    otherwise: tuple[Step, ...] = ()

    def infer(self, scope: Scope) -> None:
        require(not scope.mask(self.condition).shape, "condition", self.condition, "it must be a scalar")
        for key, body in self.bodies.items():
            with scope.nested():
                scope.add_all(body, key)

    def emit(self, kernel: KernelWriter) -> None:
        with kernel.block(f"if {self.condition}:"):
            kernel.write(self.then)
        if self.otherwise:
            with kernel.block("else:"):
                kernel.write(self.otherwise)

    def evaluate(self, values: Values) -> None:
        side = "then" if values[self.condition] else "otherwise"
        values.run(self.bodies[side], side)

    def traits(self, scope: Scope) -> Iterator[str]:
        yield "if"

    def describe(self, scope: Scope) -> str:
        return "if"

    def unwrapped(self) -> Iterator[Edit]:
        yield from (Edit(body) for body in self.bodies.values())

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, otherwise=())
        yield replace(self, then=self.otherwise, otherwise=())

    @cached_property
    def complexity(self) -> int:
        return super().complexity + bool(self.otherwise)


@dataclass(frozen=True)
class ReturnIf(_Control, tag="return-if"):
    """Leaves the kernel, or the function, early. Triton allows that in no loop."""

    condition: Name
    gives: tuple[Name, ...] = ()

    def infer(self, scope: Scope) -> None:
        require(not scope.mask(self.condition).shape, "condition", self.condition, "it must be a scalar")
        if scope.function.loops:
            raise Invalid("returns from inside a loop")
        scope.function.returns.append(tuple(map(scope.lookup, self.gives)))
        require(scope.calls or not self.gives, "gives", self.gives, "a kernel returns nothing")

    def emit(self, kernel: KernelWriter) -> None:
        with kernel.block(f"if {self.condition}:"):
            kernel.line(f"return {', '.join(self.gives)}".strip())

    def evaluate(self, values: Values) -> None:
        if values[self.condition]:
            raise Returned(self.gives)

    def traits(self, scope: Scope) -> Iterator[str]:
        yield "an early return"

    def describe(self, scope: Scope) -> str:
        return "early return"
