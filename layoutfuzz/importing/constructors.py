"""Gluon's layout constructors, with the parameters of every supported release. Each spelling of a layout ends here."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from math import prod
from typing import Any

from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput, Invalid, require
from layoutfuzz.layouts import (
    AMDMFMA,
    AMDWMMA,
    NVMMA,
    Bases,
    Blocked,
    Distributed,
    DotOperand,
    Layout,
    Linear,
    NVMMAShared,
    Padded,
    Shape,
    SharedLinear,
    Slice,
    Swizzled,
    TensorMemory,
    TensorScales,
)
from layoutfuzz.layouts.bases import (
    MAX_BASES,
    check_bases,
    check_cga,
    check_order,
    check_sizes,
    extent,
    identity,
    split_over_ctas,
)
from layoutfuzz.layouts.nvidia import CORE_ROWS
from layoutfuzz.serial import from_json

Constructor = Callable[..., Layout]
Numbers = tuple[int, ...]
_signature = cache(inspect.signature)
_NO_FP4 = "layoutfuzz has no layouts for padded fp4"
_ONE_CTA = "layoutfuzz has tensor memory in one CTA only"


def construct(name: str, constructor: Constructor, values: Sequence[Any], named: Mapping[str, Any]) -> Layout:
    """The arguments are as JSON has them, or layouts. Each is held against its parameter's annotation."""
    signature = _signature(constructor)
    try:
        given = signature.bind(*values, **named).arguments
    except TypeError as error:
        raise BadInput(f"{name}: {error}; it takes {', '.join(signature.parameters)}") from None
    # Gluon takes None for most defaults.
    parameters = signature.parameters
    present = [key for key in given if given[key] is not None or parameters[key].default is signature.empty]
    try:
        return constructor(**{key: _typed(key, parameters[key].annotation, given[key]) for key in present})
    except Invalid as error:
        raise BadInput(f"{name}: {error}") from None


def _typed(key: str, hint: Any, value: Any) -> Any:
    if hint is Distributed:
        require(isinstance(value, Distributed), key, value, "it must be a distributed layout")
        return value
    require(not isinstance(value, Layout), key, value, "no layout belongs here")
    return from_json(hint, bool(value) if hint is bool and value in (0, 1) else value, key)


def blocked(
    size_per_thread: Shape, threads_per_warp: Shape, warps_per_cta: Shape, order: Numbers, cga_layout: Bases = ()
) -> Layout:
    return Blocked(size_per_thread, threads_per_warp, warps_per_cta, order, cga_layout)


def sliced(dim: int, parent: Distributed) -> Layout:
    return Slice(dim, parent)


def dot_operand(operand_index: int, parent: Distributed, k_width: int = 0) -> Layout:
    return DotOperand(operand_index, parent, k_width)


def linear(reg_bases: Bases, lane_bases: Bases, warp_bases: Bases, block_bases: Bases, shape: Shape) -> Layout:
    return Linear(reg_bases, lane_bases, warp_bases, block_bases, shape)


def bare_linear(register: Bases = (), lane: Bases = (), warp: Bases = (), block: Bases = ()) -> Layout:
    """The bases say what the shape is."""
    require(lane, "lane", lane, "it must have a basis for each bit of a lane's number")
    return Linear(register, lane, warp, block, _spanned(register + lane + warp + block, len(lane[0])))


def _spanned(bases: Bases, rank: int) -> Shape:
    for basis in bases:
        check_bases("a basis", (basis,), (1 << MAX_BASES,) * rank)
    return extent(bases, rank)


def nvmma(version: Numbers, warps_per_cta: Shape, instr_shape: Shape, cga_layout: Bases = ()) -> Layout:
    return NVMMA(version, warps_per_cta, instr_shape, cga_layout)


def _matrix_tiles(tiles_per_warp: Shape) -> Shape:
    require(prod(tiles_per_warp[:-2]) == 1, "tiles_per_warp", tiles_per_warp, "tiles lie along M and N only")
    return tiles_per_warp[-2:]


def mfma(
    version: int,
    instr_shape: Shape,
    transposed: bool,
    warps_per_cta: Shape,
    element_bitwidth: int = 32,
    tiles_per_warp: Shape = (1, 1),
    cga_layout: Bases = (),
) -> Layout:
    tiles = _matrix_tiles(tiles_per_warp)
    return AMDMFMA(version, instr_shape, transposed, warps_per_cta, element_bitwidth, tiles, cga_layout)


def counted_wmma(
    version: int,
    transposed: bool,
    warps_per_cta: Shape,
    instr_shape: Shape = (16, 16, 16),
    tiles_per_warp: Shape = (1, 1),
    cga_layout: Bases = (),
) -> AMDWMMA:
    """As Triton 3.6 takes it."""
    return AMDWMMA(version, transposed, warps_per_cta, instr_shape, _matrix_tiles(tiles_per_warp), cga_layout)


def wmma(
    version: int,
    transposed: bool,
    warp_bases: Bases,
    reg_bases: Bases = (),
    instr_shape: Shape = (16, 16, 16),
    cga_layout: Bases = (),
    rank: int = 2,
) -> Layout:
    rank = next(map(len, warp_bases + reg_bases + cga_layout), rank)
    require(rank in (2, 3), "rank", rank, "it must be 2 or 3")
    tiles, whole = _spanned(reg_bases, rank), _spanned(reg_bases + warp_bases, rank)
    warps = tuple(size // count for size, count in zip(whole, tiles, strict=True))
    layout = counted_wmma(version, transposed, warps, instr_shape, tiles, cga_layout)
    grid = layout.arguments()[2:4] == (warp_bases, reg_bases)
    require(grid, "warp_bases", warp_bases, "layoutfuzz has WMMA layouts only with a row-major grid of warps and tiles")
    return layout


def swizzled(vec: int, per_phase: int, max_phase: int, order: Numbers, cga_layout: Bases = ()) -> Layout:
    return Swizzled(vec, per_phase, max_phase, order, cga_layout)


def nvmma_shared(
    swizzle_byte_width: int,
    element_bitwidth: int,
    rank: int = 2,
    transposed: bool = False,
    fp4_padded: bool = False,
    cga_layout: Bases = (),
) -> Layout:
    require(not fp4_padded, "fp4_padded", "true", _NO_FP4)
    return NVMMAShared(swizzle_byte_width, element_bitwidth, rank, transposed, cga_layout)


def _split(shape: Shape, cga: Bases) -> tuple[Shape, Bases]:
    check_sizes("shape", shape, len(shape))
    check_cga(cga, len(shape))
    return split_over_ctas(shape, cga)


def default_nvmma_shared(
    block_shape: Shape, dtype: Element, transposed: bool = False, fp4_padded: bool = False, cga_layout: Bases = ()
) -> Layout:
    """The widest swizzle that a row fills, given enough rows for one pattern."""
    part, _ = _split(block_shape, cga_layout)
    row = part[0 if transposed else -1]
    widths = [width for width in (32, 64, 128) if width <= row * dtype.bytes and prod(part) // row >= CORE_ROWS]
    return nvmma_shared(max(widths, default=0), dtype.bits, len(part), transposed, fp4_padded, cga_layout)


def padded_by_blocks(interval_padding_pairs: Bases, offset_bases: Bases, block_bases: Bases, shape: Shape) -> Layout:
    """As Triton 3.6 takes it."""
    return Padded(interval_padding_pairs, offset_bases, block_bases, shape)


def padded(interval_padding_pairs: Bases, offset_bases: Bases, cga_layout: Bases, shape: Shape) -> Layout:
    return Padded(interval_padding_pairs, offset_bases, _split(shape, cga_layout)[1], shape)


def bare_padded(interval_padding_pairs: Bases, offset: Bases, block: Bases = ()) -> Layout:
    require(offset, "offset", offset, "it must have a basis")
    return Padded(interval_padding_pairs, offset, block, _spanned(offset + block, len(offset[0])))


def padded_identity(interval_padding_pairs: Bases, shape: Shape, order: Numbers, cga_layout: Bases = ()) -> Layout:
    part, block = _split(shape, cga_layout)
    check_order(order, len(shape))
    return Padded(interval_padding_pairs, identity(part, order), block, shape)


def shared_linear(offset_bases: Bases, block_bases: Bases = (), alignment: int = 16) -> Layout:
    """The alignment of a buffer's start moves no element within it."""
    return SharedLinear(offset_bases, block_bases)


def tensor_memory(
    block: Shape,
    col_stride: int = 1,
    cga_layout: Bases = (),
    two_ctas: bool = False,
    fp4_padded: bool = False,
    *,
    cta_split_num: Shape = (1, 1),
) -> Layout:
    require(not fp4_padded, "fp4_padded", "true", _NO_FP4)
    require(not cga_layout and not two_ctas and prod(cta_split_num) == 1, "the layout", "for a cluster", _ONE_CTA)
    return TensorMemory(block, col_stride)


def tensor_scales(cga_layout: Bases = (), *, cta_split_num: Shape = (1, 1)) -> Layout:
    require(not cga_layout and prod(cta_split_num) == 1, "the layout", "for a cluster", _ONE_CTA)
    return TensorScales()
