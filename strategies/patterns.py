"""What a seed case has to offer: layouts that meet in one step, and the same layouts at other sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.layouts import (
    AMDWMMA,
    Bases,
    Distributed,
    Linear,
    NVMMAShared,
    Padded,
    Shape,
    Shared,
    SharedLinear,
    Slice,
)
from layoutfuzz.layouts.bases import MAX_ELEMENTS, clip, dimension, flatten, inserted, replaced
from layoutfuzz.layouts.plain import plain_layout
from layoutfuzz.ops import Allocate, Convert, Reduce, Scan, SharedLoad, SharedStore
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Step
from layoutfuzz.program.types import TensorType

MAX_RANK = 4  # the most that the other strategies find partners for


@dataclass(frozen=True)
class Pattern:
    tensor: TensorType
    partner: Distributed | Shared | None = None  # what it is converted to, stored to or loaded from
    is_combined: bool = False

    def resizings(self, *, larger: bool) -> list["Pattern"]:
        """With one side doubled or halved, where both layouts allow it. Sides that CTAs split stay as they are."""
        shape, partner = self.tensor.shape, self.partner
        blocks = self.tensor.linear.block + (partner.linear(shape).block if isinstance(partner, Distributed) else ())
        if larger and self.tensor.size >= MAX_ELEMENTS:
            return []
        dims = [dim for dim, size in enumerate(shape) if (larger or size > 1) and not any(each[dim] for each in blocks)]
        found = (self._at(replaced(shape, dim, shape[dim] * 2 if larger else shape[dim] // 2)) for dim in dims)
        return [each for each in found if each and each.tensor.linear.block == self.tensor.linear.block]

    def _at(self, shape: Shape) -> "Pattern | None":
        layout = _fit_distributed(self.tensor.layout, shape)
        partner = self.partner
        if isinstance(partner, Shared):
            partner = _fit_shared(partner, shape, self.tensor.linear.block)
        elif partner:
            partner = _fit_distributed(partner, shape)
        if layout is None or (self.partner and not partner):
            return None
        return replace(self, tensor=TensorType(self.tensor.element, shape, layout), partner=partner)

    def holding(self, element: Element) -> "Pattern | None":
        partner = self.partner
        if isinstance(partner, Shared) and element is Element.BOOL:
            return None
        if isinstance(partner, NVMMAShared):
            partner = replace(partner, element_bits=element.bits)
            if element is Element.POINTER or not partner.fits(self.tensor.shape):
                return None
        return replace(self, tensor=replace(self.tensor, element=element), partner=partner)


def _within(shape: Shape, own: Shape) -> bool:
    return all(size <= most for size, most in zip(shape, own, strict=True))


def _fit_distributed(layout: Distributed, shape: Shape) -> Distributed | None:
    """A named layout suits any shape. One given by its bases loses those that reach too far, and cannot grow."""
    if isinstance(layout, Linear):
        return layout.linear(shape) if _within(shape, layout.shape) else None
    if isinstance(layout, Slice):
        parent = _fit_distributed(layout.parent, inserted(shape, layout.dim, 1))
        return parent and replace(layout, parent=parent)
    return None if isinstance(layout, AMDWMMA) and not layout.fits(shape) else layout


def _fit_shared(layout: Shared, shape: Shape, block: Bases) -> Shared | None:
    if isinstance(layout, NVMMAShared) and not layout.fits(shape):
        return None
    if isinstance(layout, Padded | SharedLinear):
        offset: Bases = ()
        for basis in clip(layout.offset, shape):
            if dimension(flatten(each, shape) for each in (*block, *offset, basis)) > sum(map(any, (*block, *offset))):
                offset += (basis,)
        if not offset or not _within(shape, layout.shape):
            return None
        layout = (
            replace(layout, offset=offset, shape=shape) if isinstance(layout, Padded) else SharedLinear(offset, block)
        )
    return layout if layout.bases(shape)[1] == block else None


@lru_cache(maxsize=4096)
def patterns_of(case: Case) -> tuple[Pattern, ...]:
    """Those of its conversions, accesses, reductions and scans, or failing any, its tensors."""
    scope = case.scope
    found = [pattern for step in case.all_steps for pattern in _patterns_in(step, scope)]
    # An imported access reaches the far side of its buffer through a layout that is ours, and not the user's.
    own = [
        pattern for pattern in found if not (isinstance(pattern.partner, Shared) and _is_plain(pattern.tensor, scope))
    ]
    tensors = [Pattern(value) for value in scope.types.values() if isinstance(value, TensorType)]
    return tuple(dict.fromkeys(pattern for pattern in own or found or tensors if len(pattern.tensor.shape) <= MAX_RANK))


def _is_plain(tensor: TensorType, scope: Scope) -> bool:
    return tensor.layout == plain_layout(tensor.shape, scope.lanes, scope.num_warps, tensor.linear.block)


def _patterns_in(step: Step, scope: Scope) -> Iterator[Pattern]:
    match step:
        case Convert(source=source, layout=layout):
            yield Pattern(scope.tensor(source), layout)
        case Reduce(sources=sources) | Scan(sources=sources):
            yield Pattern(scope.tensor(sources[0]), is_combined=True)
        case (
            Allocate(result=name, source=str(value))
            | SharedStore(buffer=name, source=value)
            | SharedLoad(buffer=name, result=value)
        ):
            buffer, tensor = scope.buffer(name), scope.tensor(value)
            # A buffer's layout is that of its allocation, which says nothing of a view's shape.
            yield Pattern(tensor, buffer.layout if set(buffer.views) <= {"index-view"} else None)
