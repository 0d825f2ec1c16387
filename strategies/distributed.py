"""Distributed layouts for a given shape."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod

from layoutfuzz.errors import Invalid
from layoutfuzz.layouts import AMDWMMA, Bases, Blocked, Distributed, DotOperand, Linear, MatrixParent, Shape, Slice
from layoutfuzz.layouts.bases import MAX_ELEMENTS, cga_for, identity, inserted, log2, split_over_ctas
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.matrix import draw_matrix, draw_matrix_operand
from layoutfuzz.strategies.shapes import draw_order
from layoutfuzz.targets import Target

MAX_PARENT_RANK = 5
FRAGMENT_BITS = 1  # of registers, that a matrix layout may have above the budget, since its tile is fixed


@dataclass(frozen=True)
class Room:
    """What a layout must fit."""

    target: Target
    num_warps: int
    shape: Shape
    block: Bases = ()
    register_bits: int = 5  # a budget, since compile time follows the registers of a thread

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def cga(self) -> Bases | None:
        return cga_for(self.block, self.shape)

    @property
    def element_bits(self) -> int:
        """The log of how many elements one CTA holds."""
        return log2(prod(self.shape)) - sum(map(any, self.block))

    @property
    def spare_bits(self) -> int:
        """How many bases may be zero before the registers go over budget."""
        threads = log2(self.target.lanes * self.num_warps)
        return max(0, self.register_bits + threads - self.element_bits)

    def holds(self, layout: Distributed) -> bool:
        if isinstance(layout, AMDWMMA) and not layout.fits(self.shape):
            return False
        try:
            linear = layout.linear(self.shape)
        except Invalid:  # a fixed tile, once for each of many batches, can pass the limit on bases
            return False
        fewest = self.element_bits - log2(self.target.lanes * self.num_warps)
        budget = self.register_bits + FRAGMENT_BITS * isinstance(layout, MatrixParent | DotOperand)
        return linear.block == self.block and len(linear.register) <= max(budget, fewest)


def draw_distributed(choose: Chooser, room: Room) -> Distributed:
    """A family whose fixed tile does not suit the room gives way to a linear layout, which suits any."""
    if room.cga is None:
        return draw_linear(choose, room)
    matrix = room.rank in (2, 3)
    families: dict[Callable[[Chooser, Room], Distributed], int] = {
        draw_blocked: 28,
        draw_linear: 26,
        _draw_slice: (30 if room.rank == 1 else 13) * (room.rank < MAX_PARENT_RANK),
        _draw_accumulator: 24 * matrix,
        _draw_operand: 28 * matrix,
    }
    layout = choose.weighted(families)(choose, room)
    return layout if room.holds(layout) else draw_linear(choose, room)


def draw_blocked(choose: Chooser, room: Room) -> Blocked:
    cga = room.cga
    assert cga is not None
    part, _ = split_over_ctas(room.shape, cga)
    uncovered, spare = list(map(log2, part)), room.spare_bits
    overhangs = choose.chance(40)

    def spread(bits: int) -> Shape:
        nonlocal spare
        counts, dim = [1] * room.rank, -1
        for _ in range(bits):
            dims = [each for each in range(room.rank) if uncovered[each] > 0 or (overhangs and spare > 0)]
            if dim not in dims or choose.chance(50):
                dim = choose.one_of(dims or range(room.rank))
            counts[dim] *= 2
            uncovered[dim] -= 1
            spare -= uncovered[dim] < 0
        return tuple(counts)

    lanes, warps = spread(log2(room.target.lanes)), spread(log2(room.num_warps))
    most = sum(bits for bits in uncovered if bits > 0) + max(0, min(spare, 3 if overhangs else choose.below(2)))
    registers = spread(choose.between(0, min(most, 4)))
    return Blocked(registers, lanes, warps, draw_order(choose, room.rank), cga)


def draw_linear(choose: Chooser, room: Room) -> Linear:
    zero = (0,) * room.rank
    lane_bits, warp_bits = log2(room.target.lanes), log2(room.num_warps)
    order = draw_order(choose, room.rank)
    bases = [basis for basis in identity(room.shape, order) if basis not in room.block]
    needed = max(0, lane_bits + warp_bits - len(bases))
    extra = min(choose.weighted({0: 45, 1: 25, 2: 18, 3: 12}), max(0, room.spare_bits - needed))
    register_bits = len(bases) + needed + extra - lane_bits - warp_bits
    # Some leading bits stay in order, so that vector accesses are common.
    kept = choose.between(0, min(register_bits, len(bases), 4))
    # Half the time it is the warps that repeat a small tensor, as in named layouts, which leaves the lanes full.
    idle = min(needed, warp_bits) if choose.chance(50) else 0
    slots = (*bases[:kept], *choose.shuffled([*bases[kept:], *[zero] * (needed + extra - idle)]), *[zero] * idle)
    lanes_end = register_bits + lane_bits
    return Linear(slots[:register_bits], slots[register_bits:lanes_end], slots[lanes_end:], room.block, room.shape)


def _draw_slice(choose: Chooser, room: Room) -> Slice:
    dim = choose.below(room.rank + 1)
    lost = choose.between(0, min(room.spare_bits, 4, log2(MAX_ELEMENTS // prod(room.shape))))
    block = tuple(inserted(basis, dim, 0) for basis in room.block)
    wider = replace(room, shape=inserted(room.shape, dim, 1 << lost), block=block, register_bits=room.register_bits + 2)
    return Slice(dim, draw_distributed(choose, wider))


def _draw_accumulator(choose: Chooser, room: Room) -> Distributed:
    return draw_matrix(choose, room.target, room.num_warps, room.rank, room.cga or (), as_parent=False)


def _draw_operand(choose: Chooser, room: Room) -> Distributed:
    if choose.chance(10):
        return DotOperand(choose.below(2), draw_blocked(choose, room), 0)
    parent = draw_matrix(choose, room.target, room.num_warps, room.rank, room.cga or (), as_parent=True)
    return draw_matrix_operand(choose, parent)
