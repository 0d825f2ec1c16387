"""The shrinker: it tries the candidates of each pass, and keeps any that is simpler and still satisfies a predicate."""

from collections.abc import Callable, Iterable, Sequence
from math import prod

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid
from layoutfuzz.program.types import shape_of
from layoutfuzz.reduce import layouts, sizes, steps
from layoutfuzz.reduce.edits import Candidate

Predicate = Callable[[Case], bool]
Pass = Callable[[Case], Iterable[Candidate]]

READABLE_ELEMENTS = 128  # below this, a named layout is worth more than a smaller tensor
STRUCTURE: tuple[Pass, ...] = (steps.keep_one_step, steps.unwrap_bodies, steps.drop_steps, sizes.drop_ctas)
# To a sanitizer, layouts and types are all alike, and each compile takes seconds.
SYNCHRONISATION: tuple[Pass, ...] = (*STRUCTURE, steps.bypass_steps, steps.drop_options, steps.renumber)
EVERYTHING: tuple[Pass, ...] = (
    *STRUCTURE,
    steps.use_stand_ins,
    steps.bypass_steps,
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


class OutOfBudget(Exception):
    """A predicate has had all the compiles or time that it may have."""


class Reducer:
    """`best` is always the simplest case yet that satisfies the predicate, which may raise `OutOfBudget`."""

    def __init__(self, case: Case, predicate: Predicate) -> None:
        self.best = case
        self._cost = cost(case)
        self._predicate = predicate
        self._refused: set[Case] = set()

    def attempt(self, candidate: Candidate) -> bool:
        """A pass need not know every rule: a candidate that breaks one costs no compile."""
        try:
            case = candidate()
            if case in self._refused or (price := cost(case)) >= self._cost or not case.rounds:
                return False
        except Invalid:
            return False
        if not self._predicate(case):
            self._refused.add(case)
            return False
        self.best, self._cost = case, price
        return True

    def run(self, passes: Sequence[Pass] = EVERYTHING) -> Case:
        before = None
        while before is not self.best:
            before = self.best
            for each in passes:
                while any(map(self.attempt, each(self.best))):
                    pass
        return self.best


def cost(case: Case) -> tuple[int, ...]:
    """The first term that differs decides which of two cases is the simpler."""
    values = [value for value in case.scope.types.values() if shape_of(value)]
    counts = [prod(shape_of(value)) for value in values]
    forms = [max(layout.form, layout.root.form) for step in case.all_steps if (layout := step.named_layout)]
    return (
        # Each operation is a suspect, and each further step a line to read.
        sum(step.weight for step in case.tested_steps),
        len(case.all_steps),
        # The traits that stay are taken for the cause, so losing one is worth a larger tensor.
        len(case.traits),
        # A tensor that is too large to look at is worse than an odd layout.
        max([READABLE_ELEMENTS, *counts]),
        # A reader takes an odd layout or element type for a part of the cause, too.
        sum(forms) + sum(value.element is not Element.I32 for value in values),
        # Fewer threads, elements and dimensions are easier to follow by hand.
        case.num_ctas * case.num_warps + sum(counts) + sum(len(shape_of(value)) for value in values),
        # Then fewer options and smaller numbers.
        sum(step.complexity for step in case.all_steps) + case.seed,
    )
