"""Passes that change a case throughout: its counts of CTAs and warps, its shapes, its elements and its data."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked, Layout, NVMMAShared, Padded, Shape, SharedLinear, Swizzled
from layoutfuzz.layouts.bases import log2, replaced, without
from layoutfuzz.ops import Load
from layoutfuzz.program.data import Span
from layoutfuzz.program.step import Step
from layoutfuzz.program.types import ScalarType, TensorType
from layoutfuzz.reduce.edits import Candidate, mapped, rebuilt, substituted
from layoutfuzz.reduce.refit import refitted
from layoutfuzz.reduce.resizing import Resize, tile_of, with_half_the_ctas, with_half_the_warps

_PLAIN_ELEMENTS = (Element.I32, Element.FP32, Element.I16, Element.I8, Element.I64)


def with_layouts(case: Case, change: Callable[[Any], Layout], **changes: int) -> Case:
    def rewrite(step: Any) -> Step:
        return replace(step, layout=change(step.layout)) if hasattr(step, "layout") else step  # type: ignore[no-any-return]

    return rebuilt(case, mapped(case.steps, rewrite), **changes)


def drop_ctas(case: Case) -> Iterator[Candidate]:
    for index in range(log2(case.num_ctas)):
        yield partial(with_layouts, case, partial(with_half_the_ctas, index=index), num_ctas=case.num_ctas // 2)


def drop_warps(case: Case) -> Iterator[Candidate]:
    for choice in range(log2(case.num_warps)):
        yield partial(with_layouts, case, partial(with_half_the_warps, choice=choice), num_warps=case.num_warps // 2)


def _shapes(case: Case) -> dict[str, Shape]:
    return {name: value.shape for name, value in case.scope.types.items() if not isinstance(value, ScalarType)}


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
        if isinstance(tensor, TensorType) and tensor.linear.repeats("lane", "warp"):
            if isinstance(tensor.layout, Blocked):
                yield from _reshape_all(case, tensor.shape, tuple(map(max, tensor.shape, tile_of(tensor.layout))))
            copies = 1 << tensor.linear.flat("lane", "warp").count(0)
            for dim, size in enumerate(tensor.shape):
                yield from _reshape_all(case, tensor.shape, replaced(tensor.shape, dim, size * copies))


def drop_dimensions(case: Case) -> Iterator[Candidate]:
    """Takes a dimension of size 1 out of every value of the highest rank."""
    shapes = _shapes(case)
    rank = max(map(len, shapes.values()), default=1)
    for dim in range(rank if rank > 1 else 0):
        if all(shape[dim] == 1 for shape in shapes.values() if len(shape) == rank):
            for heir in range(rank - 1):
                yield partial(_without_dimension, case, rank, dim, heir)


def _without_dimension(case: Case, rank: int, dim: int, heir: int) -> Case:
    def renumbered(dims: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(each - (each > dim) for each in dims if each != dim)

    def merged(counts: Shape) -> Shape:
        return replaced(without(counts, dim), heir, without(counts, dim)[heir] * counts[dim])

    def narrowed(layout: Any, shape: Shape) -> Layout:
        cga = tuple(without(basis, dim) for basis in getattr(layout, "cga", ()))
        if isinstance(layout, Blocked):
            sizes = without(layout.size_per_thread, dim)
            return Blocked(
                sizes, merged(layout.threads_per_warp), merged(layout.warps_per_cta), renumbered(layout.order), cga
            )
        if isinstance(layout, Swizzled):
            return replace(layout, order=renumbered(layout.order), cga=cga)
        if hasattr(layout, "linear"):
            return layout.linear(shape).mapped(lambda basis: without(basis, dim), without(shape, dim))  # type: ignore[no-any-return]
        offset, block = (tuple(without(basis, dim) for basis in bases) for bases in layout.bases(shape))
        return (
            Padded(layout.intervals, offset, block, without(shape, dim))
            if isinstance(layout, Padded)
            else SharedLinear(offset, block)
        )

    def rewrite(step: Any) -> Step:
        first = case.scope.types.get((*step.operands, "")[0])
        changes: dict[str, Any] = {}
        if len(getattr(first, "shape", ())) == rank:
            changes |= {key: each - (each > dim) for key in ("axis", "dim") if (each := getattr(step, key, None))}
            changes |= {"order": renumbered(step.order)} if hasattr(step, "order") else {}
        if len(getattr(step, "shape", ())) == rank:
            changes["shape"] = without(step.shape, dim)
        if hasattr(step, "layout") and step.layout.rank == rank:
            changes["layout"] = narrowed(step.layout, _shapes(case)[step.result][-rank:])
        return replace(step, **changes)  # type: ignore[no-any-return]

    return rebuilt(case, mapped(case.steps, rewrite))


def use_plain_elements(case: Case) -> Iterator[Candidate]:
    for old in dict.fromkeys(value.element for value in case.scope.types.values()):
        for new in _PLAIN_ELEMENTS[: (*_PLAIN_ELEMENTS, old).index(old)]:
            yield partial(_with_element, case, old, new)


def _with_element(case: Case, old: Element, new: Element) -> Case:
    def rewrite(step: Any) -> Step:
        if getattr(step, "element", None) is not old:
            return step  # type: ignore[no-any-return]
        changes: dict[str, Any] = {"element": new}
        if isinstance(getattr(step, "layout", None), NVMMAShared):
            changes["layout"] = replace(step.layout, element_bits=new.bits)
            if not changes["layout"].fits(shape := step.shape[-step.layout.rank :]):
                changes["layout"] = SharedLinear(*step.layout.bases(shape))
        if isinstance(step, Load) and step.span and step.span.high > new.exact_range[1] // prod(step.shape):
            changes["span"] = Span(0, min(step.span.high, max(1, new.exact_range[1] // prod(step.shape))))
        return replace(step, **changes)  # type: ignore[no-any-return]

    return refitted(case, mapped(case.steps, rewrite))


def use_small_numbers(case: Case) -> Iterator[Candidate]:
    """Counting numbers make a report and a reproducer easy to read."""
    for place, step in enumerate(case.all_steps):
        if isinstance(step, Load):
            for high in (prod(step.shape), 3):
                yield partial(rebuilt, case, substituted(case.steps, place, replace(step, span=Span(1, high))))
