"""Arithmetic, comparison and selection, element by element, on operands that broadcast."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Invalid, Undefined, require
from layoutfuzz.ops.operators import BadOperand, Operator
from layoutfuzz.program import numerics
from layoutfuzz.program.edits import Edit, Role
from layoutfuzz.program.language import BOTH
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Operand, Result, Step, is_literal
from layoutfuzz.program.traits import element_traits
from layoutfuzz.program.types import Numbers, PointerType, ScalarType, broadcast
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter

_EVERYDAY = (Operator.ADD, Operator.SUBTRACT, Operator.MULTIPLY)
_TINY = 2.0**-10


def alike_operands(scope: Scope, operands: tuple[str, ...]) -> list[Numbers]:
    """A literal takes the type of the others. Nothing is promoted."""
    named = [scope.numbers(each) for each in operands if not is_literal(each)]
    if all(isinstance(each, ScalarType) and each.constexpr for each in named):
        raise Invalid("has no operand that is known only at run time")
    return [scope.operand(each, named[0].element) for each in operands]


def promoted(operator: Operator, left: Element, right: Element) -> Element | None:
    """The common type of two different ones, where the manual and every release agree on it."""
    wider = max(left, right, key=lambda each: (each.bits, each.is_integer and not each.exact_range[0]))
    if left is right or not operator.rule.is_infix:
        return None
    if left.is_integer and right.is_integer:
        differ_in_sign = bool(left.exact_range[0]) != bool(right.exact_range[0])
        return None if differ_in_sign and operator in (Operator.DIVIDE, Operator.REMAINDER) else wider
    return wider if left.is_float and right.is_float and left.bits != right.bits else None


def keeping_type(kernel: KernelWriter, expression: str, element: Element) -> str:
    """For functions that widen a narrow operand in some releases."""
    return kernel.call(f"({expression}).to", element) if element.bits < 32 else expression


@dataclass(frozen=True)
class Elementwise(Step, tag="elementwise"):
    operation = "arithmetic"
    languages = BOTH
    role = Role.PURE

    result: Result
    operator: Operator
    sources: tuple[Operand, ...]
    mixed: bool = False  # whether the two operands may differ in type

    @property
    def keeps_zeros(self) -> bool:
        return self.operator.rule.keeps_zeros

    @property
    def takes_hints(self) -> bool:
        return self.operator is not Operator.ABS  # of an unsigned number, that is the operand itself

    def infer(self, scope: Scope) -> None:
        rule = self.operator.rule
        require(len(self.sources) == rule.arity, "sources", self.sources, f"{self.operator} takes {rule.arity}")
        if self.mixed:
            operands = [*map(scope.numbers, self.sources)]
            at_run_time = not any(isinstance(each, ScalarType) and each.constexpr for each in operands)
            require(rule.is_infix and at_run_time, "mixed", True, "it takes two operands that are no constexprs")
        else:
            operands = alike_operands(scope, self.sources)
        element = self._element(scope)
        suits = rule.accepts(element) and scope.language in rule.languages
        require(suits, "operator", self.operator, f"it cannot take {element} in {scope.language.title_case}")
        if self.operator is Operator.HIGH_PRODUCT:
            require(len(self.operands) == 2, "sources", self.sources, "umulhi takes no literal")
        scope.define(self.result, broadcast(Element.BOOL if rule.compares else element, operands))

    def emit(self, kernel: KernelWriter) -> None:
        rule, element = self.operator.rule, self._element(kernel.scope)
        expression = rule.spelling.format(*(f"({each})" for each in self.sources))
        widens = rule.promotes and (element.is_float or (rule.is_function and len(self.operands) < rule.arity))
        kernel.line(f"{self.result} = {keeping_type(kernel, expression, element) if widens else expression}")

    def evaluate(self, values: Values) -> None:
        element, result = self._element(values.scope), values.scope.types[self.result].element
        operands = [values.operand(each, element).astype(element.dtype) for each in self.sources]
        try:
            computed = self._of_floats(values, element, operands) if element.is_float else self._of_integers(operands)
        except BadOperand as bad:
            raise Undefined(bad.problem, self.sources[bad.position]) from None
        values[self.result] = np.asarray(computed & 1 if result is Element.BOOL else computed).astype(result.dtype)

    def _of_integers(self, operands: list[Array]) -> Array:
        assert self.operator.rule.integers
        return self.operator.rule.integers(*operands)

    def _of_floats(self, values: Values, element: Element, operands: list[Array]) -> Array:
        rule, wide = self.operator.rule, [each.astype(np.float64) for each in operands]
        assert rule.floats
        computed = rule.floats(*wide)
        if not rule.compares and not numerics.holds(element, computed):
            raise Undefined("rounds")
        # The compiler may fold this into the sum or the product that gave an operand.
        if self.operator in (Operator.ADD, Operator.SUBTRACT) and not values.scope.loose.isdisjoint(self.sources):
            numerics.require_exact_sum(element, np.append(wide[0], wide[1]), np.abs(wide[0]) + np.abs(wide[1]))
        return computed

    def _element(self, scope: Scope) -> Element:
        first, last = (scope.types[self.operands[place]].element for place in (0, -1))
        if not (element := first if first is last else promoted(self.operator, first, last)):
            raise Invalid(f"has no common type for {first} and {last}")
        return element

    def counts(self, scope: Scope) -> bool:
        """Every index is made of sums and products."""
        return self.operator not in _EVERYDAY or self._element(scope) is not Element.I32

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.operator not in _EVERYDAY:
            yield "a comparison" if self.operator.rule.compares else f"the operator {self.operator}"
        if self.operator.rule.compares:  # its operands may be constants, and then no array has their type
            yield from element_traits(self._element(scope))
        if self.mixed:
            yield "operands of two types"
        if any(0 < abs(float(each)) < _TINY for each in self.literals):
            yield "a tiny literal"

    def describe(self, scope: Scope) -> str:
        return f"{self.operator} of {scope.types[self.operands[0]]}"

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        yield from (Edit(names={self.result: name}) for name in self.operands)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, mixed=False)
        yield replace(self, operator=Operator.LESS if self.operator.rule.compares else Operator.ADD)


@dataclass(frozen=True)
class Where(Step, tag="where"):
    """Of numbers or of pointers."""

    operation = "arithmetic"
    languages = BOTH
    role = Role.PURE
    keeps_zeros = True

    result: Result
    condition: Name
    chosen: Operand
    otherwise: Operand

    def infer(self, scope: Scope) -> None:
        condition, sides = scope.mask(self.condition), (self.chosen, self.otherwise)
        if not is_literal(self.chosen) and isinstance(first := scope.lookup(self.chosen), PointerType):
            second = scope.pointers(self.otherwise)
            require(first.element is second.element, "otherwise", second, f"it must point to {first.element}")
            scope.define(self.result, PointerType(broadcast(first.element, [condition, first.loaded, second.loaded])))
        else:
            operands = alike_operands(scope, sides)
            scope.define(self.result, broadcast(operands[0].element, [condition, *operands]))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, "tl.where", self.condition, self.chosen, self.otherwise)

    def evaluate(self, values: Values) -> None:
        element = values.scope.types[self.result].element
        sides = (values.operand(each, element) for each in (self.chosen, self.otherwise))
        values[self.result] = np.where(values[self.condition], *sides)

    def traits(self, scope: Scope) -> Iterator[str]:
        yield "where"

    def describe(self, scope: Scope) -> str:
        return f"where of {scope.types[self.result]}"

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        yield from (Edit(names={self.result: name}) for name in self.operands[1:])
