"""Passes that drop steps and options."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from layoutfuzz.case import Case
from layoutfuzz.ops import Branch, Call, Load, Loop, Store
from layoutfuzz.ops.view import Reinterpret, View
from layoutfuzz.program.step import Program, Step
from layoutfuzz.program.types import MemoryType
from layoutfuzz.reduce.edits import Candidate, rebuilt, rewritten, substituted, without


def _droppable(case: Case) -> list[int]:
    return [place for place, step in enumerate(case.all_steps) if type(step) not in (Load, Store)]


def _unwrapped(program: Program, places: Sequence[int] | None = None) -> Program:
    """Puts the steps that run in a body, once, in place of the step that holds it."""
    names: dict[str, str] = {}

    def unwrap(place: int, step: Step) -> Sequence[Step]:
        if places is not None and place not in places:
            return [step]
        if isinstance(step, Loop):
            names.update(zip(step.carried, step.initial, strict=True))
        if isinstance(step, Branch):
            names.update(zip(step.results, step.then_gives if step.taken else step.otherwise_gives, strict=True))
            return step.then if step.taken else step.otherwise
        return step.body if isinstance(step, Call | Loop) else [step]

    program = rewritten(program, unwrap)
    while any(new in names for new in names.values()):
        names = {old: names.get(new, new) for old, new in names.items()}
    return tuple(step.renamed(names) for step in program)


def keep_only(case: Case, wanted: Sequence[Step]) -> Case:
    """Just these steps, outside any call or loop, with every write to the buffers that they use."""
    flat = rebuilt(case, _unwrapped(case.steps)) if any(step.bodies for step in case.steps) else case
    marks = {name for step in wanted for name in step.defined or step.operands}
    kept = {step for step in flat.all_steps if step in wanted or marks.intersection(step.defined)}

    def buffers(step: Step) -> set[str]:
        return {name for name in (*step.operands, *step.defined) if isinstance(flat.scope.types[name], MemoryType)}

    size = -1
    while size != (size := len(kept)):
        touched = {name for step in kept for name in buffers(step)}
        # A step that defines a tensor only reads the buffer.
        kept |= {step for step in flat.all_steps if buffers(step) & touched and buffers(step) >= set(step.defined)}
    return without(flat, [place for place in _droppable(flat) if flat.all_steps[place] not in kept])


def keep_one_step(case: Case) -> Iterator[Candidate]:
    """Most failures need one operation, and finding it by trying each is quicker than dropping the others."""
    for step in case.tested_steps:
        if not step.bodies and not isinstance(step, View | Reinterpret):
            yield partial(keep_only, case, [step])


def unwrap_bodies(case: Case) -> Iterator[Candidate]:
    for place, step in enumerate(case.all_steps):
        if step.bodies:
            yield partial(rebuilt, case, _unwrapped(case.steps, [place]))
        if isinstance(step, Branch):
            # The side that does not run is compiled all the same.
            flipped = substituted(case.steps, place, replace(step, taken=not step.taken))
            yield partial(rebuilt, case, _unwrapped(flipped, [place]))


def drop_steps(case: Case) -> Iterator[Candidate]:
    """Runs of steps, from half of them down to one, the latest first."""
    places = _droppable(case)
    length = max(1, len(places) // 2)
    while length:
        for end in range(len(places), 0, -length):
            yield partial(without, case, places[max(0, end - length) : end])
        length //= 2


def drop_options(case: Case) -> Iterator[Candidate]:
    if case.overflow_checks:
        yield partial(replace, case, overflow_checks=False)
    if case.sanitizer and not case.flaws:
        yield partial(replace, case, sanitizer=None)
    for place, step in enumerate(case.all_steps):
        if isinstance(step, Store):
            yield partial(without, case, [place])
        elif step.defined and type(step) is not Load:
            # The fault may lie in the store that shows the result.
            yield partial(without, case, [place], keep_stores=True)
        for plainer in step.plainer():
            yield partial(rebuilt, case, substituted(case.steps, place, plainer))


def renumber(case: Case) -> Iterator[Candidate]:
    counts: Counter[str] = Counter()
    names = {}
    for name in case.scope.types:
        names[name] = f"{name[0]}{counts[name[0]]}"
        counts[name[0]] += 1
    program = tuple(step.renamed(names) for step in case.steps)
    yield partial(replace, case, steps=program, seed=0)
    yield partial(replace, case, steps=program)
