"""The strategies that other projects' tests can use."""

from collections.abc import Iterable, Sequence

from hypothesis import strategies as st

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.layouts import Distributed, Shape, Shared
from layoutfuzz.layouts.bases import check_power_of_two, check_sizes, log2
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.distributed import Room, draw_distributed
from layoutfuzz.strategies.programs import choose_operations, draw_case
from layoutfuzz.strategies.related import draw_partner
from layoutfuzz.strategies.shapes import draw_shape
from layoutfuzz.strategies.shared import Shelf, draw_shared
from layoutfuzz.targets import find_target


def _checked(shape: Sequence[int]) -> Shape:
    check_sizes("shape", tuple(shape), len(shape))
    return tuple(shape)


def _room(shape: Sequence[int], num_warps: int, target: str) -> Room:
    check_power_of_two("num_warps", num_warps, find_target(target).max_warps)
    return Room(find_target(target), num_warps, _checked(shape))


@st.composite
def shapes(draw: st.DrawFn, *, rank: int | None = None, max_elements: int = 1024) -> Shape:
    """Powers of two, of rank 1 to 4 unless `rank` is given. Dimensions of 1 are common."""
    return draw_shape(Chooser(draw), log2(max_elements), rank)


@st.composite
def distributed_layouts(
    draw: st.DrawFn, shape: Sequence[int], *, num_warps: int = 4, target: str = "sm90"
) -> Distributed:
    """Layouts of every family that `target` has, for a tensor of `shape` in one CTA."""
    return draw_distributed(Chooser(draw), _room(shape, num_warps, target))


@st.composite
def layout_pairs(
    draw: st.DrawFn, shape: Sequence[int], *, num_warps: int = 4, target: str = "sm90"
) -> tuple[Distributed, Distributed]:
    """Two layouts to convert between, often related, so that every lowering path is common."""
    choose, room = Chooser(draw), _room(shape, num_warps, target)
    source = draw_distributed(choose, room)
    return source, draw_partner(choose, room, source)


@st.composite
def shared_layouts(draw: st.DrawFn, shape: Sequence[int], *, element: str = "fp16", target: str = "sm90") -> Shared:
    """Layouts for a shared buffer of `shape` in one CTA. `element` is named as in Triton's signatures."""
    return draw_shared(Chooser(draw), Shelf(find_target(target), Element(element), _checked(shape)))


@st.composite
def cases(draw: st.DrawFn, target: str = "sm90", operations: Iterable[str] | None = None) -> Case:
    """The programs that `layoutfuzz run` tries."""
    return draw_case(Chooser(draw), find_target(target), choose_operations(operations, find_target(target)))
