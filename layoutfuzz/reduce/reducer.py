"""The shrinker: it tries the candidates of each pass, and keeps any that is simpler and still satisfies a predicate."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial, wraps
from math import prod

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid
from layoutfuzz.program.types import shape_of
from layoutfuzz.reduce import layouts, numbers, sizes, steps, values
from layoutfuzz.reduce.edits import Candidate, Move
from layoutfuzz.reduce.names import rename

Predicate = Callable[[Case], bool]
Pass = Callable[[Case], Iterable[Candidate]]

READABLE_ELEMENTS = 128  # below this, a named layout is worth more than a smaller tensor


def _where(is_computed: bool, *passes: Pass) -> tuple[Pass, ...]:
    """For the programs that compute their indices into flat arrays, or for those that load and store whole tensors."""

    def restricted(each: Pass) -> Pass:
        return wraps(each)(lambda case: each(case) if bool(case.scope.arrays) == is_computed else ())

    return tuple(map(restricted, passes))


_computed, _whole = partial(_where, True), partial(_where, False)

STRUCTURE: tuple[Pass, ...] = (
    *_whole(steps.keep_one_step, steps.unwrap_bodies, steps.drop_steps),
    *_computed(values.keep_one_output, numbers.keep_one_launch, numbers.use_plain_launch),
    *_computed(values.store_earlier, steps.unwrap_bodies, values.drop_effects, steps.bypass_steps),
    *_computed(values.replace_values, steps.simplify_steps, values.share_values),
    sizes.drop_ctas,
)
# To a sanitizer, layouts and types are all alike, and each compile takes seconds.
SYNCHRONISATION: tuple[Pass, ...] = (*STRUCTURE, steps.bypass_steps, steps.simplify_steps, steps.drop_options, rename)
_SIZES = numbers.halve_warps, numbers.halve_extents, numbers.drop_unit_dimensions, sizes.use_plain_elements
# A pass does not repeat a move that has failed, unless it is listed again. Isolating a failure has been through
# `STRUCTURE` once, so that is worth another turn only after the sizes have changed.
EVERYTHING: tuple[Pass, ...] = (
    *_computed(*_SIZES),
    *STRUCTURE,
    steps.use_stand_ins,
    *_computed(values.store_in_runs),
    *_whole(steps.bypass_steps, steps.simplify_steps, steps.drop_options, sizes.drop_warps),
    *_computed(*_SIZES),
    *_whole(sizes.use_plain_elements),
    layouts.use_plain_shared_layouts,
    layouts.use_blocked_layouts,
    *_whole(sizes.drop_dimensions, sizes.halve_shapes, sizes.fill_repeats),
    layouts.simplify_layouts,
    *_whole(sizes.use_small_numbers),
    *_computed(numbers.use_small_literals),
    rename,
)


class OutOfBudget(Exception):
    """A predicate has had all the compiles or time that it may have."""


class Reducer:
    """`best` is always the simplest case yet that satisfies the predicate, which may raise `OutOfBudget`."""

    def __init__(self, case: Case, predicate: Predicate) -> None:
        self.best = case
        self._predicate = predicate
        self._refused: set[Case] = set()
        self._failed: dict[Pass, set[Hashable]] = defaultdict(set)  # the keys of the moves that lost the failure

    def attempt(self, candidate: Candidate) -> bool:
        case = self._if_simpler(candidate, cost(self.best))
        return case is not None and self._holds(case)

    def run(self, passes: Sequence[Pass] = EVERYTHING) -> Case:
        """Until nothing helps. Names come last and once, since moves are told apart by them."""
        before = None
        while before is not self.best:
            before = self.best
            for each in passes:
                if each is not rename:
                    self._sweep(each)
        if rename in passes:
            any(self._holds(case) for case in filter(None, map(self._made, rename(self.best))))
        return self.best

    def _sweep(self, each: Pass) -> None:
        """While moves succeed, ever more of them share one compile. Bisection finds the one that does not."""
        skipped, streak = set(self._failed[each]), 0
        while chain := self._chain(each, skipped, max(1, streak)):
            good = len(chain)
            if not self._holds(chain[-1][1]):
                good = bisect_left(chain[:-1], True, key=lambda link: not self._holds(link[1]))
                if (key := chain[good][0]) is not None:
                    skipped.add(key)
                    self._failed[each].add(key)
            streak = streak + good if good == len(chain) and chain[0][0] is not None else 0

    def _chain(self, each: Pass, skipped: set[Hashable], length: int) -> list[tuple[Hashable, Case]]:
        """Ever simpler cases, each with the key of the move that made it from the one before."""
        chain: list[tuple[Hashable, Case]] = []
        while len(chain) < length and (link := self._link(each, chain[-1][1] if chain else self.best, skipped)):
            chain.append(link)
        return chain

    def _link(self, each: Pass, case: Case, skipped: set[Hashable]) -> tuple[Hashable, Case] | None:
        price = cost(case)
        for candidate in each(case):
            key = candidate.key if isinstance(candidate, Move) else None
            if key not in skipped and (simpler := self._if_simpler(candidate, price)):
                return key, simpler
            if key is not None:
                skipped.add(key)
        return None

    def _if_simpler(self, candidate: Candidate, price: tuple[int, ...]) -> Case | None:
        def is_wanted(case: Case) -> bool:
            # Without its last array, a computed program would be taken for one of the other kind.
            same_kind = bool(case.scope.arrays) == bool(self.best.scope.arrays)
            return same_kind and case not in self._refused and cost(case) < price

        return self._made(candidate, is_wanted)

    @staticmethod
    def _made(candidate: Candidate, is_wanted: Predicate = bool) -> Case | None:
        """A pass need not know every rule: a candidate that breaks one costs no compile."""
        try:
            case = candidate()
            return case if is_wanted(case) and case.rounds else None
        except Invalid:
            return None

    def _holds(self, case: Case) -> bool:
        if case == self.best or (case not in self._refused and self._predicate(case)):
            self.best = case
            return True
        self._refused.add(case)
        return False


def cost(case: Case) -> tuple[int, ...]:
    """The first term that differs decides which of two cases is the simpler."""
    tensors = [value for value in case.scope.types.values() if shape_of(value)]
    counts = [prod(shape_of(value)) for value in tensors]
    warps = prod(case.grid) * case.num_ctas * case.num_warps
    dimensions = len(case.grid) + sum(len(shape_of(value)) for value in tensors)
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
        sum(forms) + sum(value.element is not Element.I32 for value in tensors),
        # Fewer warps, elements and dimensions are easier to follow by hand.
        warps + sum(counts) + dimensions,
        # Then fewer options and smaller numbers.
        sum(step.complexity for step in case.all_steps) + case.launches + (case.num_stages or 0),
    )
