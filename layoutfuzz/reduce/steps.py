"""Passes that drop steps and options, or put plainer steps in their place."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from layoutfuzz.case import Case
from layoutfuzz.program.edits import Edit, Role
from layoutfuzz.program.step import Step
from layoutfuzz.program.types import MemoryType
from layoutfuzz.reduce.edits import Candidate, Move, label, rebuilt, renamed, rewritten, without
from layoutfuzz.reduce.lists import runs
from layoutfuzz.reduce.refit import refitted
from layoutfuzz.reduce.values import only_outputs


def _edited(case: Case, place: int, edit: Edit) -> Case:
    def rewrite(at: int, step: Step) -> Sequence[Step]:
        if at == place:
            return edit.steps
        return edit.elsewhere.get(step, renamed((step,), edit.later) if at > place else (step,))

    program = edit.ahead + renamed(rewritten(case.steps, rewrite), edit.names)
    return rebuilt(case, program) if edit.shapes is None else refitted(case, program, edit.shapes)


def _each_edit(case: Case, offered: Callable[[Step], Iterable[Edit]]) -> Iterator[Move]:
    """The latest step first, since all that only it needs may go with it."""
    for place, step in reversed(list(enumerate(case.all_steps))):
        for number, edit in enumerate(offered(step)):
            yield Move((label(step), number), partial(_edited, case, place, edit))


def _droppable(case: Case) -> list[int]:
    return [place for place, step in enumerate(case.all_steps) if step.role not in (Role.INPUT, Role.OUTPUT)]


def _flattened(case: Case) -> Case:
    """With the steps that run in each body, once, in place of the step that holds it."""
    names: dict[str, str] = {}

    def unwrap(_: int, step: Step) -> Sequence[Step]:
        edit = next(iter(step.unwrapped()), Edit((step,)))
        names.update(edit.names)
        return edit.steps

    program = rewritten(case.steps, unwrap)
    while any(new in names for new in names.values()):
        names = {old: names.get(new, new) for old, new in names.items()}
    return rebuilt(case, renamed(program, names))


def _others(case: Case, wanted: Sequence[Step]) -> list[int]:
    """The places of the steps that are not wanted, and that write to no buffer which a wanted one uses."""
    marks = {name for step in wanted for name in step.defined or step.operands}
    kept = {step for step in case.all_steps if step in wanted or marks.intersection(step.defined)}
    buffers = {
        step: {name for name in (*step.operands, *step.defined) if isinstance(case.scope.types[name], MemoryType)}
        for step in case.all_steps
    }
    size = -1
    while size != (size := len(kept)):
        touched = {name for step in kept for name in buffers[step]}
        # A step that defines a tensor only reads the buffer.
        kept |= {step for step, own in buffers.items() if own & touched and own >= set(step.defined)}
    return [place for place in _droppable(case) if case.all_steps[place] not in kept]


def keep_only(case: Case, wanted: Sequence[Step]) -> Case:
    """Just these steps, outside any call or loop, with every write to the buffers that they use."""
    if case.scope.arrays:
        return only_outputs(case, wanted)
    flat = _flattened(case) if any(step.bodies for step in case.steps) else case
    return without(flat, _others(flat, wanted))


def bystanders(case: Case, wanted: Sequence[Step]) -> list[int]:
    """Where the wanted steps do not fail alone, the places of those that may disturb them. Calls and loops stay."""
    return [place for place in _others(case, wanted) if not case.all_steps[place].bodies]


def keep_one_step(case: Case) -> Iterator[Candidate]:
    """Most failures need one operation, and finding it by trying each is quicker than dropping the others."""
    for step in case.tested_steps:
        is_view = step.role is Role.PURE and isinstance(case.scope.types[step.defined[0]], MemoryType)
        if not step.bodies and not is_view:
            yield Move(label(step), partial(keep_only, case, [step]))


def unwrap_bodies(case: Case) -> Iterator[Candidate]:
    return _each_edit(case, lambda step: step.unwrapped())


def bypass_steps(case: Case) -> Iterator[Candidate]:
    return _each_edit(case, lambda step: step.bypasses(case.scope))


def use_stand_ins(case: Case) -> Iterator[Candidate]:
    return _each_edit(case, lambda step: step.stand_ins(case.scope))


def drop_steps(case: Case) -> Iterator[Candidate]:
    places = _droppable(case)
    return (partial(without, case, places[run]) for run in runs(len(places)))


def drop_options(case: Case) -> Iterator[Candidate]:
    if case.overflow_checks:
        yield partial(replace, case, overflow_checks=False)
    if case.sanitizer and not case.flaws:
        yield partial(replace, case, sanitizer=None)
    for place, step in enumerate(case.all_steps):
        if step.role is Role.OUTPUT:
            yield Move(label(step), partial(without, case, [place]))
        elif step.defined and step.role is not Role.INPUT:
            # The fault may lie in the store that shows the result.
            yield Move(label(step), partial(without, case, [place], keep_stores=True))


def simplify_steps(case: Case) -> Iterator[Candidate]:
    return _each_edit(case, lambda step: (Edit((simpler,)) for simpler in step.simpler(case.scope)))
