"""The strategies that other projects' tests can use. Each checks its arguments at once, and not at the first draw."""

from collections.abc import Iterable, Sequence

from hypothesis import strategies as st

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.errors import require, unknown
from layoutfuzz.layouts import Distributed, Shape, Shared
from layoutfuzz.layouts.bases import check_power_of_two, check_sizes, log2
from layoutfuzz.program.language import language_named
from layoutfuzz.strategies.choices import Chooser, drawn
from layoutfuzz.strategies.distributed import Room, draw_distributed
from layoutfuzz.strategies.mix import choose_mix, draw_mixed
from layoutfuzz.strategies.related import draw_partner
from layoutfuzz.strategies.shapes import RANKS, draw_shape
from layoutfuzz.strategies.shared import Shelf, draw_shared
from layoutfuzz.targets import find_target


def _checked(shape: Sequence[int]) -> Shape:
    check_sizes("shape", tuple(shape), len(shape))
    return tuple(shape)


def _room(shape: Sequence[int], num_warps: int, target: str) -> Room:
    check_power_of_two("num_warps", num_warps, find_target(target).max_warps)
    return Room(find_target(target), num_warps, _checked(shape))


def shapes(*, rank: int | None = None, max_elements: int = 1024) -> st.SearchStrategy[Shape]:
    """Powers of two, of rank 1 to 4 unless `rank` is given. Dimensions of 1 are common."""
    require(rank is None or rank in RANKS, "rank", rank, f"it must be 1 to {max(RANKS)}")
    require(max_elements >= 1, "max_elements", max_elements, "it must be at least 1")
    return drawn(lambda choose: draw_shape(choose, log2(max_elements), rank))


def distributed_layouts(
    shape: Sequence[int], *, num_warps: int = 4, target: str = "sm90"
) -> st.SearchStrategy[Distributed]:
    """Layouts of every family that `target` has, for a tensor of `shape` in one CTA."""
    room = _room(shape, num_warps, target)
    return drawn(lambda choose: draw_distributed(choose, room))


def layout_pairs(
    shape: Sequence[int], *, num_warps: int = 4, target: str = "sm90"
) -> st.SearchStrategy[tuple[Distributed, Distributed]]:
    """Two layouts to convert between, often related, so that every lowering path is common."""
    room = _room(shape, num_warps, target)

    def draw_pair(choose: Chooser) -> tuple[Distributed, Distributed]:
        source = draw_distributed(choose, room)
        return source, draw_partner(choose, room, source)

    return drawn(draw_pair)


def shared_layouts(shape: Sequence[int], *, element: str = "fp16", target: str = "sm90") -> st.SearchStrategy[Shared]:
    """Layouts for a shared buffer of `shape` in one CTA. `element` is named as in Triton's signatures."""
    storable = [each for each in find_target(target).elements if each is not Element.BOOL]
    if element not in storable:
        raise unknown("element", element, storable)
    shelf = Shelf(find_target(target), Element(element), _checked(shape))
    return drawn(lambda choose: draw_shared(choose, shelf))


def cases(
    target: str = "sm90", operations: Iterable[str] | None = None, *, language: str = "gluon"
) -> st.SearchStrategy[Case]:
    """The programs that `layoutfuzz run` tries, in `gluon`, `triton` or `both`."""
    found = find_target(target)
    chosen, languages = choose_mix(operations, found, language_named(language))
    return drawn(lambda choose: draw_mixed(choose, found, chosen, languages))
