"""The shrinker: it tries the candidates of each pass, and keeps any that is simpler and still satisfies a predicate."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from math import prod

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid
from layoutfuzz.layouts import Blocked, Distributed, Linear, Padded, Shared, SharedLinear, Swizzled
from layoutfuzz.layouts.bases import flatten
from layoutfuzz.ops import Load, Pipeline, TmaLoad
from layoutfuzz.program.types import ScalarType
from layoutfuzz.reduce import asynchronous, layouts, sizes, steps, views
from layoutfuzz.reduce.edits import Candidate
from layoutfuzz.serial import to_json

Predicate = Callable[[Case], bool]
Pass = Callable[[Case], Iterable[Candidate]]

READABLE_ELEMENTS = 128  # below this, a named layout is worth more than a smaller tensor
STRUCTURE: tuple[Pass, ...] = (steps.keep_one_step, steps.unwrap_bodies, steps.drop_steps, sizes.drop_ctas)
# To a sanitizer, layouts and types are all alike, and each compile takes seconds.
SYNCHRONISATION: tuple[Pass, ...] = (
    *STRUCTURE,
    views.drop_stages,
    views.bypass_views,
    steps.drop_options,
    steps.renumber,
)
EVERYTHING: tuple[Pass, ...] = (
    *STRUCTURE,
    asynchronous.use_plain_transfers,
    views.use_plain_accesses,
    views.drop_stages,
    views.load_in_place_of_views,
    views.allocate_views,
    views.bypass_views,
    steps.drop_options,
    sizes.drop_warps,
    sizes.use_plain_elements,
    layouts.use_plain_shared_layouts,
    layouts.use_blocked_layouts,
    sizes.drop_dimensions,
    sizes.halve_shapes,
    sizes.fill_repeats,
    layouts.simplify_layouts,
    sizes.use_small_numbers,
    steps.renumber,
)


class OutOfBudget(BaseException):
    """Not an `Exception`, so that it passes through Hypothesis."""


class Reducer:
    """`best` is always the simplest case yet that satisfies the predicate, which may raise `OutOfBudget`."""

    def __init__(self, case: Case, predicate: Predicate) -> None:
        self.best = case
        self._cost = cost(case)
        self._predicate = predicate
        self._answers = {case: True}

    def holds(self, case: Case) -> bool:
        if case not in self._answers:
            self._answers[case] = self._predicate(case)
            if self._answers[case] and cost(case) < self._cost:
                self.best, self._cost = case, cost(case)
        return self._answers[case]

    def attempt(self, candidate: Candidate) -> bool:
        """A pass need not know every rule: a candidate that breaks one costs no compile."""
        try:
            case = candidate()
            if self._answers.get(case) is False or cost(case) >= self._cost or not case.rounds:
                return False
        except Invalid:
            return False
        return self.holds(case) and self.best == case

    def run(self, passes: Sequence[Pass] = EVERYTHING) -> Case:
        before = None
        while before is not self.best:
            before = self.best
            for each in passes:
                while any(map(self.attempt, each(self.best))):
                    pass
        return self.best


def cost(case: Case) -> tuple[int, ...]:
    values = [value for value in case.scope.types.values() if not isinstance(value, ScalarType)]
    elements = [prod(value.shape) for value in values]
    used = [getattr(step, "layout", None) for step in case.all_steps]
    raw = [layout for layout in used if isinstance(layout, Linear | SharedLinear | Padded)]
    text = json.dumps(to_json(case))
    return (
        sum(isinstance(step, Pipeline | TmaLoad) for step in case.all_steps),
        len(case.tested_steps),
        len(case.all_steps),
        case.num_ctas,
        len(case.traits),
        sum(isinstance(layout, Shared) and not isinstance(layout, Swizzled) for layout in used),
        max([READABLE_ELEMENTS, *elements]),
        sum("Linear" in layout.source() for layout in used if layout),
        # Any other family, or element type, that stays in a shrunk case reads as a part of the cause.
        sum(isinstance(layout, Distributed) and not isinstance(layout, Blocked) for layout in used),
        sum(value.element is not Element.I32 for value in values),
        case.num_warps,
        sum(elements),
        sum(len(value.shape) for value in values),
        sum(isinstance(step, Load) and step.span is None for step in case.all_steps),
        text.count(":") + text.count("["),
        sum(int(number).bit_length() for number in re.findall(r"\d+", text)),
        sum(map(_disorder, raw)),
    )


def _disorder(layout: Linear | SharedLinear | Padded) -> int:
    if isinstance(layout, Linear):
        steps = [step or 1 << 30 for step in layout.flat("lane", "warp", "register")]
    else:
        steps = [flatten(basis, layout.shape) for basis in layout.offset]
    return sum(first > second for first, second in combinations(steps, 2))
