"""Makes a drawn program fully defined, with no case thrown away.

Whether a divisor is zero or a sum rounds depends on values, which only the reference knows. So it is asked, and the
step that it objects to gets operands that are sure to suit: small, whole and positive.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.errors import Undefined
from layoutfuzz.ops import Cast, Elementwise, Operator
from layoutfuzz.program.step import Program, Step, walk
from layoutfuzz.program.types import BlockType, ScalarType


def guarded(case: Case) -> Case:
    """A step that is undefined even then goes, with all that needs it."""
    names, safe = (f"g{number}" for number in count()), set[str]()
    while True:
        try:
            case.rounds  # noqa: B018
        except Undefined as error:
            step = error.step
            assert isinstance(step, Step)
            suspects = [name for name in error.names or step.operands if name not in safe and _can_guard(case, name)]
            guards = {name: _guard(name, case.scope.types[name].element, names) for name in suspects}
            renaming = {name: steps[-1].defined[0] for name, steps in guards.items()}
            safe.update(renaming.values())
            new = (
                (*(each for steps in guards.values() for each in steps), _with_operands(step, renaming))
                if guards
                else ()
            )
            case = replace(case, steps=_replaced(case.steps, step, new))
        else:
            return case


def _can_guard(case: Case, name: str) -> bool:
    value = case.scope.types.get(name)
    at_run_time = isinstance(value, BlockType) or (isinstance(value, ScalarType) and not value.constexpr)
    return bool(value and at_run_time and (value.element.is_integer or value.element.is_float))


def _guard(name: str, element: Element, names: Iterator[str]) -> Program:
    first, second, third = next(names), next(names), next(names)
    if element.is_integer:
        return Elementwise(first, Operator.AND, (name, "3")), Elementwise(second, Operator.ADD, (first, "1"))
    test = Elementwise(first, Operator.GREATER, (name, "0"))
    return test, Cast(second, first, element), Elementwise(third, Operator.ADD, (second, "1"))


def _with_operands(step: Step, renaming: dict[str, str]) -> Step:
    return replace(step.renamed(renaming), **step.bodies)


def _replaced(program: Program, old: Step, new: Program) -> Program:
    gone: set[str] = set()

    def edit(step: Step) -> Program:
        if (step is old and not new) or not gone.isdisjoint(step.operands):
            gone.update(name for each in walk((step,)) for name in each.defined)
            return ()
        return new if step is old else (step,)

    return _edited(program, edit)


def _edited(program: Program, edit: Callable[[Step], Program]) -> Program:
    """A step is judged before its bodies, for what they need of it, and after them, for what it needs of them."""
    done: list[Step] = []
    for step in program:
        for kept in edit(step):
            bodies = {key: _edited(body, edit) for key, body in kept.bodies.items()}
            done += edit(replace(kept, **bodies)) if bodies else [kept]
    return tuple(done)
