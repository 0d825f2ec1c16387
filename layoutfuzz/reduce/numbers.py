"""Passes that turn down the numbers of a computed program: its launch, its extents and its literals."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import methodcaller

from layoutfuzz.case import Case
from layoutfuzz.layouts.base import Resize
from layoutfuzz.layouts.bases import replaced
from layoutfuzz.program.edits import smaller_numbers
from layoutfuzz.program.language import Language
from layoutfuzz.program.step import Step
from layoutfuzz.program.types import shape_of
from layoutfuzz.reduce.edits import Move, label, mapped, rebuilt, renamed, rewritten, substituted
from layoutfuzz.reduce.refit import refitted
from layoutfuzz.reduce.sizes import with_layouts


def keep_one_launch(case: Case) -> Iterator[Move]:
    for launch in range(case.launches if case.launches > 1 else 0):
        steps = mapped(case.steps, methodcaller("on_launch", launch))
        yield Move(launch, partial(replace, case, steps=steps, launches=1, seed=case.seed + launch))


def use_plain_launch(case: Case) -> Iterator[Move]:
    yield Move("one program", partial(replace, case, grid=(1,)))
    for key in case.tuning:
        yield Move(key, partial(replace, case, **{key: None}))
    yield Move("fewer dimensions", partial(replace, case, grid=case.grid[:-1]))
    for axis, programs in enumerate(case.grid):
        yield Move((axis, programs), partial(replace, case, grid=replaced(case.grid, axis, programs - 1)))


def _extents(case: Case) -> list[int]:
    return sorted({size for step in case.all_steps for size in shape_of(step) if size > 1}, reverse=True)


def _halved(case: Case, extents: list[int], *, with_literals: bool) -> Case:
    """Strides and bounds are literals that are multiples of an extent."""

    def halve(step: Step) -> Step:
        scaled = (text for text in step.literals if "." not in text and any(not int(text) % size for size in extents))
        step = step.with_literals({text: str(int(text) // 2) for text in scaled}) if with_literals else step
        return step.with_extents({size: size // 2 for size in extents})

    return refitted(case, mapped(case.steps, halve), how=Resize.LOOSE)


def halve_extents(case: Case) -> Iterator[Move]:
    """Whatever has one extent must change together, and often so must all extents."""
    extents = _extents(case)
    for chosen in ([extents] if len(extents) > 1 else []) + [[size] for size in extents]:
        for with_literals in (True, False):
            yield Move((*chosen, with_literals), partial(_halved, case, chosen, with_literals=with_literals))


def halve_warps(case: Case) -> Iterator[Move]:
    if case.num_warps > 1:
        fewer = partial(with_layouts, case, methodcaller("with_half_the_warps", 0), num_warps=case.num_warps // 2)
        yield Move(case.num_warps, fewer)


def drop_unit_dimensions(case: Case) -> Iterator[Move]:
    """Takes a dimension of size 1 out of every value of the highest rank, with the steps that added it."""
    shapes = [shape_of(value) for value in case.scope.types.values()]
    rank = max(map(len, shapes))
    # In Gluon the layouts of the lower ranks are slices, which cannot follow.
    for dim in range(rank if case.language is Language.TRITON else 0):
        if all(shape[dim] == 1 for shape in shapes if len(shape) == rank):
            yield Move((rank, dim), partial(_without_dimension, case, rank, dim))


def _without_dimension(case: Case, rank: int, dim: int) -> Case:
    ranks = {name: len(shape_of(value)) for name, value in case.scope.types.items()}
    # For each value that loses a dimension, which. That goes back through lower ranks to the step that adds it.
    losing = {name: dim for name in ranks if ranks[name] == rank}
    for step in reversed(case.all_steps):
        for result in losing.keys() & step.defined:
            own, added = losing[result], step.added_dimension
            if added is None:
                losing |= {name: own for name in step.operands if ranks[name] == ranks[result]}
            elif added != own:
                losing[step.operands[0]] = own - (own > added)
    names: dict[str, str] = {}

    def narrow(_: int, step: Step) -> list[Step]:
        subject = next((name for name in (*step.operands[:1], *step.defined) if name in losing), None)
        if subject is None:
            return [step]
        adds_it = step.added_dimension is not None and step.added_dimension == losing.get(step.defined[0])
        if adds_it:
            names[step.defined[0]] = names.get(step.operands[0], step.operands[0])
        return [] if adds_it else [step.without_dimension(case.scope, ranks[subject], losing[subject], 0)]

    program = rewritten(case.steps, narrow)
    return rebuilt(case, renamed(program, names))


def use_small_literals(case: Case) -> Iterator[Move]:
    for place, step in enumerate(case.all_steps):
        for text in dict.fromkeys(step.literals):
            for number in smaller_numbers(int(float(text))):
                smaller = step.with_literals({text: str(number)})
                yield Move((label(step), number), partial(_with_step, case, place, smaller))


def _with_step(case: Case, place: int, step: Step) -> Case:
    return rebuilt(case, substituted(case.steps, place, step))
