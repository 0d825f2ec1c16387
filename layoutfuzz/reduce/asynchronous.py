"""Plain stores and loads in place of asynchronous operations, so that those are blamed only where needed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from layoutfuzz.case import Case
from layoutfuzz.ops import Allocate, AsyncStore, Load, Pipeline, SharedLoad, SharedStore, Store, TmaLoad
from layoutfuzz.ops.pipeline import plain_layout
from layoutfuzz.program.step import Program, Step
from layoutfuzz.reduce.edits import Candidate, mapped, rebuilt, spare_names, substituted


def use_plain_transfers(case: Case) -> Iterator[Candidate]:
    source, result = spare_names(case, 2)
    for place, step in enumerate(case.all_steps):
        if isinstance(step, AsyncStore):
            yield partial(rebuilt, case, substituted(case.steps, place, SharedStore(step.buffer, step.source)))
        if not isinstance(step, TmaLoad | Pipeline):
            continue
        buffer = case.scope.buffer(step.buffer)
        shape = buffer.shape[buffer.stages :]
        plain = plain_layout(len(shape), case.num_warps)
        if isinstance(step, TmaLoad):
            filling = Load(source, buffer.element, shape, plain), SharedStore(step.buffer, source)
            yield partial(rebuilt, case, substituted(case.steps, place, *filling))
            continue
        own = case.scope.tensor(step.like).layout
        for written, read in ((plain, own), (own, plain)):
            filling = Load(source, buffer.element, shape, written), SharedStore(step.buffer, source)
            program = substituted(case.steps, place, *filling, SharedLoad(result, step.buffer, read), Store(result))
            yield partial(rebuilt, case, _without_stages(program, step.buffer))


def _without_stages(program: Program, ring: str) -> Program:
    def flattened(step: Step) -> Step:
        return replace(step, shape=step.shape[1:]) if isinstance(step, Allocate) and step.result == ring else step

    return mapped(program, flattened)
