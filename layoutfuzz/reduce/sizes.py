"""Passes that change a case throughout: its counts of CTAs and warps, its shapes, its elements and its data."""

from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from operator import methodcaller

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.layouts.base import Layout, Resize
from layoutfuzz.layouts.bases import Shape, log2, replaced
from layoutfuzz.program.data import Span
from layoutfuzz.program.edits import Demand
from layoutfuzz.program.step import Step
from layoutfuzz.program.types import TensorType, shape_of
from layoutfuzz.reduce.edits import Candidate, Move, label, mapped, rebuilt, substituted
from layoutfuzz.reduce.refit import refitted

_PLAIN_ELEMENTS = (Element.I32, Element.FP32, Element.I16, Element.I8, Element.I64)


def with_layouts(case: Case, change: Callable[[Layout], Layout], **changes: int) -> Case:
    def rewrite(step: Step) -> Step:
        return step.with_layout(change(step.named_layout)) if step.named_layout else step

    return rebuilt(case, mapped(case.steps, rewrite), **changes)


def drop_ctas(case: Case) -> Iterator[Candidate]:
    for bit in range(log2(case.num_ctas)):
        yield partial(with_layouts, case, methodcaller("with_half_the_ctas", bit), num_ctas=case.num_ctas // 2)


def drop_warps(case: Case) -> Iterator[Candidate]:
    if case.num_warps > 2:
        yield Move("all", partial(_with_one_warp, case))
    for choice in range(log2(case.num_warps)):
        yield partial(_with_half_the_warps, case, choice)


def _with_half_the_warps(case: Case, choice: int = 0) -> Case:
    return with_layouts(case, methodcaller("with_half_the_warps", choice), num_warps=case.num_warps // 2)


def _with_one_warp(case: Case) -> Case:
    return case if case.num_warps == 1 else _with_one_warp(_with_half_the_warps(case))


def _shapes(case: Case) -> dict[str, Shape]:
    return {name: shape for name, value in case.scope.types.items() if (shape := shape_of(value))}


def _reshape_all(case: Case, old: Shape, new: Shape) -> Iterator[Candidate]:
    """Every value of the shape `old` together, or of that shape behind its stages; then all that share the size."""
    shapes, rank = _shapes(case), len(old)
    same = {
        name: (*shape[:-rank], *new)
        for name, shape in shapes.items()
        if shape[-rank:] == old and len(shape) <= rank + 1
    }
    alike = {
        name: tuple(now if size == was else size for size, was, now in zip(shape, old, new, strict=True))
        for name, shape in shapes.items()
        if len(shape) == rank
    }
    for changed in (same, alike | same):
        for how in (Resize.TIGHT, Resize.LOOSE, Resize.RAW):
            yield partial(refitted, case, case.steps, changed, how)


def halve_shapes(case: Case) -> Iterator[Candidate]:
    for shape in sorted(set(_shapes(case).values()), key=lambda each: (prod(each), each), reverse=True):
        for factor in (8, 2):
            for dim, size in enumerate(shape):
                if size >= factor:
                    yield from _reshape_all(case, shape, replaced(shape, dim, size // factor))


def fill_repeats(case: Case) -> Iterator[Candidate]:
    """Grows a tensor until nothing in it repeats, which shows whether the repeats matter."""
    for tensor in dict.fromkeys(case.scope.types.values()):
        if isinstance(tensor, TensorType) and tensor.layout and tensor.linear.repeats("lane", "warp"):
            for shape in tensor.layout.unrepeated(tensor.shape):
                yield from _reshape_all(case, tensor.shape, shape)


def drop_dimensions(case: Case) -> Iterator[Candidate]:
    """Takes a dimension of size 1 out of every value of the highest rank."""
    shapes = _shapes(case)
    rank = max(map(len, shapes.values()), default=1)
    for dim in range(rank if rank > 1 else 0):
        if all(shape[dim] == 1 for shape in shapes.values() if len(shape) == rank):
            for heir in range(rank - 1):
                yield partial(_without_dimension, case, rank, dim, heir)


def _without_dimension(case: Case, rank: int, dim: int, heir: int) -> Case:
    return rebuilt(case, mapped(case.steps, lambda step: step.without_dimension(case.scope, rank, dim, heir)))


def use_plain_elements(case: Case) -> Iterator[Candidate]:
    for old in dict.fromkeys(value.element for value in case.scope.types.values()):
        for new in _PLAIN_ELEMENTS[: (*_PLAIN_ELEMENTS, old).index(old)]:
            yield Move((old, new), partial(_with_element, case, old, new))


def _with_element(case: Case, old: Element, new: Element) -> Case:
    return refitted(case, mapped(case.steps, lambda step: step.retyped(old, new)))


def use_small_numbers(case: Case) -> Iterator[Candidate]:
    """Counting numbers make a report and a reproducer easy to read."""
    for place, step in enumerate(case.all_steps):
        for high in (prod(shape_of(step)), 3):
            if (counting := step.meeting(Demand(span=Span(1, high)))) != step:
                yield Move((label(step), high), partial(rebuilt, case, substituted(case.steps, place, counting)))
