"""A small case that every sound build passes, for telling whether a machine can fuzz at all."""

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked
from layoutfuzz.ops import Convert, Load, Store
from layoutfuzz.targets import Target


def trial_case(target: Target) -> Case:
    """A conversion across two warps, which takes shared memory and a barrier."""
    first, second = (Blocked((size,), (target.lanes,), (2,), (0,)) for size in (1, 2))
    return Case((Load("x0", Element.I32, (4 * target.lanes,), first), Convert("x1", "x0", second), Store("x1")), 2)
