"""Passes that take views away, so that a view is blamed only where it is needed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from layoutfuzz.case import Case
from layoutfuzz.errors import Invalid
from layoutfuzz.layouts import Blocked, Padded, Shared, SharedLinear
from layoutfuzz.layouts.bases import cga_for, log2, row_major
from layoutfuzz.ops import Allocate, Load, SharedGather, SharedLoad, SharedScatter, SharedStore, Store
from layoutfuzz.ops.shared import local_block
from layoutfuzz.ops.view import IndexView, Reinterpret, View
from layoutfuzz.program.step import Step
from layoutfuzz.program.types import BufferType
from layoutfuzz.reduce.edits import Candidate, rebuilt, rewritten, spare_names, substituted
from layoutfuzz.reduce.layouts import plain_blocked
from layoutfuzz.reduce.refit import refitted


def use_plain_accesses(case: Case) -> Iterator[Candidate]:
    for place, step in enumerate(case.all_steps):
        if isinstance(step, SharedGather):
            plain: Step = SharedLoad(step.result, step.buffer, step.layout)
        elif isinstance(step, SharedScatter):
            plain = SharedStore(step.buffer, step.source)
        else:
            continue
        yield partial(refitted, case, substituted(case.steps, place, plain))


def bypass_views(case: Case) -> Iterator[Candidate]:
    for place, step in enumerate(case.all_steps):
        if isinstance(step, View | Reinterpret):
            program = tuple(each.renamed({step.result: step.buffer}) for each in substituted(case.steps, place))
            yield partial(refitted, case, program)
            # Or the buffer takes the view's shape, and has one step fewer that way.
            yield partial(refitted, case, program, {step.buffer: case.scope.buffer(step.result).shape})


def drop_stages(case: Case) -> Iterator[Candidate]:
    for step in case.all_steps:
        if isinstance(step, Allocate) and case.scope.buffer(step.result).stages:
            yield partial(_with_one_stage, case, step)


def _with_one_stage(case: Case, stack: Allocate) -> Case:
    names = {stack.result: stack.result}

    def rewrite(_: int, step: Step) -> list[Step]:
        if isinstance(step, View) and step.buffer in names and case.scope.buffer(step.buffer).stages:
            names[step.result] = stack.result
            return []
        return [replace(stack, shape=stack.shape[1:]) if step == stack else step]

    return rebuilt(case, tuple(step.renamed(names) for step in rewritten(case.steps, rewrite)))


def load_in_place_of_views(case: Case) -> Iterator[Candidate]:
    """A view may be needed only as a use of its buffer, without which the compiler drops the store that fails."""
    (spare,) = spare_names(case, 1)
    for place, step in enumerate(case.all_steps):
        if isinstance(step, View | Reinterpret) and not (buffer := case.scope.buffer(step.buffer)).stages:
            for spread in islice(plain_spreads(case, buffer), 1):
                reading = SharedLoad(spare, step.buffer, spread), Store(spare)
                yield partial(rebuilt, case, substituted(case.steps, place, *reading))


def allocate_views(case: Case) -> Iterator[Candidate]:
    """A view becomes a buffer of its own with the same order in memory, and all that led to it goes."""
    (spare,) = spare_names(case, 1)
    for place, step in reversed(list(enumerate(case.all_steps))):
        if not isinstance(step, View | Reinterpret):
            continue
        view = case.scope.buffer(step.result)
        if view.stages or not (layout := _own_layout(view)):
            continue
        empty = Allocate(step.result, view.element, view.shape, layout)
        yield partial(_without_root, case, place, step.buffer, empty)
        for spread in plain_spreads(case, view):
            filling = Load(spare, view.element, view.shape, spread), replace(empty, source=spare)
            yield partial(_without_root, case, place, step.buffer, *filling)


def plain_spreads(case: Case, buffer: BufferType) -> Iterator[Blocked]:
    if (cga := cga_for(local_block(buffer) or (), buffer.shape)) is not None:
        yield from plain_blocked(case, buffer.shape, row_major(len(buffer.shape)), cga)


def _own_layout(view: BufferType) -> Shared | None:
    if set(view.views) <= {IndexView.tag}:
        return view.layout
    relative, block = view.offsets ^ view.offsets.flat[0], local_block(view)
    steps = (1 << bit for bit in range(log2(int(relative.max())) + 1) if 1 << bit not in view.block)
    offset = tuple(tuple(map(int, place)) for step in steps for place in np.argwhere(relative == step))
    if block is None or not offset or 1 << len(offset) + sum(map(any, block)) != relative.size:
        return None
    try:
        if isinstance(view.layout, Padded):
            return Padded(view.layout.intervals, offset, block, view.shape)
        return SharedLinear(offset, block)
    except Invalid:
        return None


def _without_root(case: Case, place: int, buffer: str, *steps: Step) -> Case:
    while isinstance(root := case.scope.definitions[buffer], View | Reinterpret):
        buffer = root.buffer
    return rebuilt(case, rewritten(substituted(case.steps, place, *steps), lambda _, step: [step] * (step != root)))
