"""The layout of an ordinary coalesced load, for the side of a shared access that is not under test."""

from math import prod

from layoutfuzz.layouts.base import Distributed, Linear
from layoutfuzz.layouts.bases import Bases, Shape, cga_for, identity, log2, row_major
from layoutfuzz.layouts.distributed import Blocked


def plain_layout(shape: Shape, lanes: int, warps: int, block: Bases = ()) -> Distributed:
    """Row-major over lanes, then warps. CTAs split the tensor as `block` says.

    It has no vectors, whose lowering has bugs of its own that would be laid at the door of the layout under test.
    """
    order, zero = row_major(len(shape)), (0,) * len(shape)
    bases = [basis for basis in identity(shape, order) if basis not in block]
    lanes_end, warps_end = log2(lanes), log2(lanes * warps)
    bases += [zero] * (warps_end - len(bases))
    lane, warp = tuple(bases[:lanes_end]), tuple(bases[lanes_end:warps_end])
    if (cga := cga_for(block, shape)) is None:
        return Linear(tuple(bases[warps_end:]), lane, warp, block, shape)

    def counts(level: Bases) -> Shape:
        """Lanes and warps that are left over overhang the first dimension."""
        inner = [1 << sum(bool(basis[dim]) for basis in level) for dim in range(1, len(shape))]
        return ((1 << len(level)) // prod(inner), *inner)

    return Blocked((1,) * len(shape), counts(lane), counts(warp), order, cga)
