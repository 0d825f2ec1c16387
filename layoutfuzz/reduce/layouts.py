"""Passes that make one layout plainer, wherever it is used."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import UnionType

from layoutfuzz.case import Case
from layoutfuzz.layouts.base import Layout
from layoutfuzz.layouts.bases import Shape
from layoutfuzz.layouts.plain import plain_forms
from layoutfuzz.layouts.simpler import simpler_forms
from layoutfuzz.program.types import BufferType, TensorType, shape_of
from layoutfuzz.reduce.edits import Candidate, rebuilt, substituted
from layoutfuzz.reduce.sizes import with_layouts


def _each_form(
    case: Case, among: type | UnionType, forms: Callable[[Layout, Shape], Iterable[Layout]]
) -> Iterator[Candidate]:
    """A form is tried for all that share the layout, and then for the one value."""
    for place, step in enumerate(case.all_steps):
        if (old := step.named_layout) and isinstance(value := case.scope.types[step.defined[0]], among):
            for new in forms(old, shape_of(value)[-old.rank :]):
                yield partial(_with_another, case, old, new)
                yield partial(rebuilt, case, substituted(case.steps, place, step.with_layout(new)))


def _with_another(case: Case, old: Layout, new: Layout) -> Case:
    return with_layouts(case, lambda layout: new if layout == old else layout)


def use_plain_shared_layouts(case: Case) -> Iterator[Candidate]:
    return _each_form(case, BufferType, partial(plain_forms, lanes=case.scope.warp_size, warps=case.num_warps))


def use_blocked_layouts(case: Case) -> Iterator[Candidate]:
    return _each_form(case, TensorType, partial(plain_forms, lanes=case.scope.warp_size, warps=case.num_warps))


def simplify_layouts(case: Case) -> Iterator[Candidate]:
    return _each_form(case, TensorType | BufferType, simpler_forms)
