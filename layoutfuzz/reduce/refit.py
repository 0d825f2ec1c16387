"""After a shape has changed somewhere, makes the shapes and layouts that depend on it follow."""

from collections.abc import Callable, Iterable, Mapping

from layoutfuzz.case import Case
from layoutfuzz.layouts.base import Resize
from layoutfuzz.layouts.bases import Shape
from layoutfuzz.program.edits import Demand
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Program, Step, walk
from layoutfuzz.program.types import BufferType
from layoutfuzz.reduce.edits import mapped, rebuilt


def refitted(
    case: Case, program: Program, shapes: Mapping[str, Shape] | None = None, how: Resize = Resize.TIGHT
) -> Case:
    """`program` differs from `case`'s in its shapes or views. `shapes` gives more results a new one, by name."""
    given = [(name, Demand(shape)) for name, shape in (shapes or {}).items()]
    program = mapped(program, lambda step: _meeting(step, given))
    # Buffers come first, because a tensor that is stored must have its buffer's shape.
    scope, fitted = Scope(case.num_warps, case.num_ctas, case.language), {}
    for step in walk(program):
        if not step.bodies and any(isinstance(case.scope.types[name], BufferType) for name in step.defined):
            fitted[step] = step.refitted(case.scope, scope, how)
            scope.add(fitted[step].unfilled())
    demands = [demand for step in walk(program) for demand in step.demands(scope).items()]

    def fit(step: Step, so_far: Scope) -> Step:
        if step not in fitted and not step.bodies:
            fitted[step] = _meeting(step, demands).refitted(case.scope, so_far, how)
        return fitted.get(step, step)

    _FittingScope(case, fit).add_all(program, "steps")
    return rebuilt(case, mapped(program, lambda step: fitted.get(step, step)))


class _FittingScope(Scope):
    """Lets each step change, in view of those before it, just before it is checked."""

    def __init__(self, case: Case, fit: Callable[[Step, Scope], Step]) -> None:
        super().__init__(case.num_warps, case.num_ctas, case.language)
        self._fit = fit

    def add(self, step: Step) -> None:
        super().add(self._fit(step, self))


def _meeting(step: Step, demands: Iterable[tuple[str, Demand]]) -> Step:
    first = step.defined[:1]
    for name, demand in demands:
        if name in first:
            step = step.meeting(demand)
    return step
