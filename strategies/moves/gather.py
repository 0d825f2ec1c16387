"""Gathers, within a warp and through shared memory."""

from dataclasses import replace

from layoutfuzz.layouts import Distributed, Linear
from layoutfuzz.layouts.bases import replaced, unit
from layoutfuzz.ops import Gather
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.distributed import draw_distributed

# Through shared memory the whole source is stored; within a warp each result may shuffle every register.
_MOST_BITS = 11
_REGISTER_BITS = 3


def add_gather(builder: Builder) -> None:
    choose = builder.choose
    shape = builder.shape(most_bits=min(_MOST_BITS, builder.most_bits - 1))
    axis = choose.below(len(shape))
    room = replace(builder.room(shape, whole_axis=axis), register_bits=_REGISTER_BITS)
    layout = draw_distributed(choose, room)
    result_shape = shape if choose.chance(50) else replaced(shape, axis, choose.power_of_two(1, 2 * shape[axis]))
    # GatherLoweringHelper::isWarpLocal wants no warp along the axis, and one arrangement of the other dimensions.
    if choose.chance(55):
        layout = _axis_within_warps(layout.linear(shape), axis)
        result_layout: Distributed = _resized(builder, layout, axis, result_shape[axis])
    else:
        result_layout = draw_distributed(choose, replace(room, shape=result_shape))
    source = builder.load(builder.element(), shape, layout)
    index_element = builder.element(lambda each: Gather.can_index(each, shape[axis]))
    builder.add_checked(Gather(builder.name(), source, axis, result_shape, result_layout, index_element))


def _axis_within_warps(linear: Linear, axis: int) -> Linear:
    """Each warp basis along the axis trades places with a lane basis that is not, while there are any."""
    lane, warp = list(linear.lane), list(linear.warp)
    across = [index for index, basis in enumerate(warp) if basis[axis]]
    free = [index for index, basis in enumerate(lane) if not basis[axis]]
    for warp_index, lane_index in zip(across, free, strict=False):
        lane[lane_index], warp[warp_index] = warp[warp_index], lane[lane_index]
    return replace(linear, lane=tuple(lane), warp=tuple(warp))


def _resized(builder: Builder, linear: Linear, axis: int, size: int) -> Linear:
    shape = replaced(linear.shape, axis, size)
    if size <= linear.shape[axis]:
        linear = linear.linear(shape)
    else:
        linear = replace(linear, register=(*linear.register, unit(linear.rank, axis, size // 2)), shape=shape)
    return replace(linear, register=builder.choose.shuffled(linear.register))
