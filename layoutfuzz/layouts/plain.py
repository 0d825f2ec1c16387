"""The layouts of ordinary kernels, for whatever is not under test."""

from collections.abc import Iterable, Iterator

from layoutfuzz.layouts.base import Layout
from layoutfuzz.layouts.bases import Bases, Shape, cga_for, identity, log2, row_major, split_over_ctas
from layoutfuzz.layouts.blocked import Blocked
from layoutfuzz.layouts.linear import Distributed, Linear
from layoutfuzz.layouts.shared import Shared, Swizzled


def plain_layout(shape: Shape, lanes: int, warps: int, block: Bases = ()) -> Distributed:
    """Row-major over lanes, then warps. CTAs split the tensor as `block` says.

    It has no vectors, whose lowering has bugs of its own that would be laid at the door of the layout under test.
    """
    if blocked := next(plain_blocked(shape, lanes, warps, block), None):
        return blocked
    bases = [basis for basis in identity(shape, row_major(len(shape))) if basis not in block]
    lanes_end, warps_end = log2(lanes), log2(lanes * warps)
    bases += [(0,) * len(shape)] * (warps_end - len(bases))
    return Linear(tuple(bases[warps_end:]), tuple(bases[:lanes_end]), tuple(bases[lanes_end:warps_end]), block, shape)


def plain_blocked(shape: Shape, lanes: int, warps: int, block: Bases = ()) -> Iterator[Blocked]:
    """By rows and then by columns: one element for each thread, or a vector that is as long as there is room for."""
    if (cga := cga_for(block, shape)) is None:
        return
    part, _ = split_over_ctas(shape, cga)
    lane_bits, thread_bits = log2(lanes), log2(lanes * warps)
    for order in _plain_orders(shape):
        dims = [basis.index(max(basis)) for basis in identity(part, order)]
        # Threads that are left over overhang the slowest dimension.
        slots = dims + [order[-1]] * thread_bits
        for registers in dict.fromkeys((0, max(min(1, len(dims)), len(dims) - thread_bits))):
            levels = (slots[:registers], slots[registers:][:lane_bits], slots[registers:][lane_bits:thread_bits])
            sizes, threads, counts = (tuple(1 << level.count(dim) for dim in range(len(shape))) for level in levels)
            yield Blocked(sizes, threads, counts, order, cga)


def plain_forms(layout: Layout, shape: Shape, lanes: int, warps: int) -> Iterator[Layout]:
    """The ordinary layouts that can take the place of `layout`: CTAs split `shape` alike in all."""
    if isinstance(layout, Distributed):
        yield from plain_blocked(shape, lanes, warps, layout.linear(shape).block)
    elif isinstance(layout, Shared) and (cga := cga_for(layout.bases(shape)[1], shape)) is not None:
        yield from (Swizzled(1, 1, 1, order, cga) for order in _plain_orders(shape))


def _plain_orders(shape: Shape) -> Iterable[tuple[int, ...]]:
    return dict.fromkeys((row_major(len(shape)), tuple(range(len(shape)))))
