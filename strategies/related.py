"""Layouts close to a given one. Independent pairs nearly all go through shared memory; these reach the other paths."""

from dataclasses import replace

from layoutfuzz.layouts import Blocked, Distributed, DotOperand, Linear, MatrixParent
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.distributed import Room, draw_distributed
from layoutfuzz.strategies.matrix import draw_matrix_operand
from layoutfuzz.strategies.shapes import draw_order


def draw_partner(choose: Chooser, room: Room, source: Distributed) -> Distributed:
    """A layout to convert `source` to, related to it about half the time."""
    linear = source.linear(room.shape)
    # ldmatrix and stmatrix want each lane to hold several elements of its own.
    fragment = sum(map(any, linear.register)) >= 2 and not linear.repeats("lane")
    weights = {"same": 5, "registers": 10, "lanes": 22, "warps": 10, "sibling": 14, "none": 39, "rows": 70 * fragment}
    relation = choose.weighted(weights)
    if relation == "none" or linear.block != room.block:
        return draw_distributed(choose, room)
    if relation == "sibling" and (sibling := _draw_sibling(choose, source)) and room.holds(sibling):
        return sibling
    if relation == "same":
        return linear
    if relation == "registers":
        repeated = [(0,) * room.rank] * (len(linear.register) < room.register_bits and choose.chance(35))
        return replace(linear, register=choose.shuffled([*filter(any, linear.register), *repeated]))
    if relation == "rows":
        return _trade_rows(choose, linear)
    return _swap_bases(choose, linear, with_warps=relation == "warps")


def draw_near_partner(choose: Chooser, linear: Linear) -> Linear:
    """The registers in another order, and perhaps one of them traded with a lane: the upper lanes have short cuts."""
    register, lane = list(choose.shuffled(filter(any, linear.register))), list(linear.lane)
    if register and choose.chance(60):
        here = choose.between(4 * choose.chance(70), len(lane) - 1)
        lane[here], register[-1] = register[-1], lane[here]
        if choose.chance(30):
            lane[4:] = reversed(lane[4:])
    return replace(linear, register=tuple(register), lane=tuple(lane))


def _draw_sibling(choose: Chooser, source: Distributed) -> Distributed | None:
    """The pairs that real kernels convert between."""
    parent = source.parent if isinstance(source, DotOperand) else source
    if isinstance(parent, MatrixParent):
        to_accumulator = parent is not source and parent.rank == 2 and choose.chance(50)
        return parent if to_accumulator else draw_matrix_operand(choose, parent)
    if isinstance(source, Blocked):
        sizes, lanes = choose.shuffled(source.size_per_thread), choose.shuffled(source.threads_per_warp)
        return replace(source, size_per_thread=sizes, threads_per_warp=lanes, order=draw_order(choose, source.rank))
    return None


def _trade_rows(choose: Chooser, linear: Linear) -> Linear:
    """Lanes and registers trade the rows of 8 x 8 matrices, with too many other moves for shuffles to do it."""
    register, lane, warp = list(filter(any, linear.register)), list(linear.lane), list(linear.warp)
    # A row is one word from each of the 4 lowest lanes, or transposed, an element from each of the 8 above them.
    row = choose.one_of(((0, 1), (0, 1), (2, 3, 4)))
    for here, there in zip(row, reversed(range(len(register))), strict=False):
        lane[here], register[there] = register[there], lane[here]
    if crossing := [index for index, basis in enumerate(warp) if any(basis)]:
        here, there = choose.one_of([bit for bit in range(len(lane)) if bit not in row]), choose.one_of(crossing)
        lane[here], warp[there] = warp[there], lane[here]
    # While the lowest lanes hold what were registers Triton prefers ldmatrix; otherwise stmatrix has its turn.
    if choose.chance(50):
        lane.reverse()
    return replace(linear, register=tuple(register), lane=tuple(lane), warp=tuple(warp))


def _swap_bases(choose: Chooser, linear: Linear, with_warps: bool) -> Linear:
    bases = [*linear.register, *linear.lane, *linear.warp]
    lanes_start, lanes_end = len(linear.register), len(linear.register) + len(linear.lane)
    for _ in range(choose.weighted({1: 4, 2: 3, 3: 2, 5: 1})):
        first = choose.between(lanes_start, len(bases) - 1 if with_warps else lanes_end - 1)
        second = choose.below(lanes_start if lanes_start and choose.chance(65) else lanes_end)
        bases[first], bases[second] = bases[second], bases[first]
    register, lane, warp = bases[:lanes_start], bases[lanes_start:lanes_end], bases[lanes_end:]
    return Linear(choose.shuffled(register), tuple(lane), tuple(warp), linear.block, linear.shape)
