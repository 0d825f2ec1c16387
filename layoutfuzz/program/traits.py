"""Words for what is unusual about a tensor. None names a bug: each marks a branch that lowerings commonly take."""

from collections.abc import Iterator

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Linear
from layoutfuzz.program.types import TensorType

REPEATS = "repeated elements"
GAPS = "gaps between the axis's threads"
COPIES_CHECKED = "every copy checked"
PLACEMENT_CHECKED = "placement checked"
OTHER_WIDTH = "elements of another width than 32 bits"
FLOATS = "floats"
# A shrunk case may keep these by chance. The shrinker can take any other trait away, so one that remains is needed.
INCIDENTAL = frozenset({REPEATS, GAPS, COPIES_CHECKED, PLACEMENT_CHECKED})


def element_traits(element: Element) -> Iterator[str]:
    if element is Element.POINTER:
        yield "pointers"
    if element.bits != 32:
        yield OTHER_WIDTH
    if element.is_float or element.is_fp8:
        yield FLOATS


def tensor_traits(tensor: TensorType) -> Iterator[str]:
    yield from element_traits(tensor.element)
    if tensor.linear.repeats():
        yield REPEATS


def axis_traits(linear: Linear, axis: int | None) -> Iterator[str]:
    """How the threads divide the axis of a reduction, scan or gather. None is all axes."""
    for level, name in (("lane", "lanes"), ("warp", "warps"), ("block", "CTAs")):
        bits = [
            bit for bit, basis in enumerate(getattr(linear, level)) if (any(basis) if axis is None else basis[axis])
        ]
        if bits and level != "lane":
            yield f"axis across {name}"
        if bits and bits[-1] - bits[0] >= len(bits):
            yield GAPS
