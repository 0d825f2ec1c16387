"""Layouts written as in TTGIR, where they are called encodings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from operator import xor
from typing import Any

from layoutfuzz.errors import BadInput
from layoutfuzz.importing import constructors as make
from layoutfuzz.importing.constructors import Constructor, construct
from layoutfuzz.importing.limits import MAX_DEPTH, quoted
from layoutfuzz.importing.mlir import Term
from layoutfuzz.layouts import Layout, Shape, SharedLinear, Swizzled
from layoutfuzz.layouts.bases import inserted, replaced

Aliases = Mapping[str, Any]  # a definition that could not be read is kept as its error
ROTATING = "#ttg.amd_rotating_shared"


def _keys(**parameters: str) -> dict[str, str]:
    return {"CGALayout": "cga_layout", **parameters}


_WARPS = {"warpsPerCTA": "warps_per_cta", "instrShape": "instr_shape", "tilesPerWarp": "tiles_per_warp"}
_SWIZZLE = (make.swizzled, _keys(perPhase="per_phase", maxPhase="max_phase"))
# Each family's constructor, and its parameter for each key that is not named alike.
_FAMILIES: dict[str, tuple[Constructor, dict[str, str]]] = {
    "#ttg.blocked": (make.blocked, _keys(sizePerThread="size_per_thread", threadsPerWarp="threads_per_warp", **_WARPS)),
    "#ttg.slice": (make.sliced, {}),
    "#ttg.dot_op": (make.dot_operand, _keys(opIdx="operand_index", kWidth="k_width")),
    "#ttg.linear": (make.bare_linear, {}),
    "#ttg.generic_linear": (make.bare_linear, {}),
    "#ttg.nvidia_mma": (make.nvmma, _keys(**_WARPS)),
    "#ttg.amd_mfma": (make.mfma, _keys(isTransposed="transposed", elementBitWidth="element_bitwidth", **_WARPS)),
    "#ttg.amd_wmma": (make.counted_wmma, _keys(isTranspose="transposed", **_WARPS)),
    "#ttg.swizzled_shared": _SWIZZLE,
    ROTATING: _SWIZZLE,
    "#ttg.nvmma_shared": (
        make.nvmma_shared,
        _keys(swizzlingByteWidth="swizzle_byte_width", elementBitWidth="element_bitwidth", fp4Padded="fp4_padded"),
    ),
    "#ttg.padded_shared": (make.bare_padded, _keys()),
    "#ttg.shared_linear": (make.shared_linear, _keys(offset="offset_bases", block="block_bases")),
    "#ttng.tensor_memory_encoding": (
        make.tensor_memory,
        _keys(colStride="col_stride", twoCTAs="two_ctas", fp4Padded="fp4_padded"),
    ),
    "#ttng.tensor_memory_scales_encoding": (make.tensor_scales, _keys()),
}
# Keys that make one argument together.
_PAIRS = {"version": ("versionMajor", "versionMinor"), "block": ("blockM", "blockN")}


def encoding(term: Any, aliases: Aliases, shape: Shape | None, depth: int = 0) -> Layout:
    """`shape` is that of the tensor or buffer, for the few layouts that cannot be read without it."""
    if depth > MAX_DEPTH:
        raise BadInput(f"layouts are nested more than {MAX_DEPTH} deep")
    if isinstance(term, BadInput):
        raise BadInput(str(term))
    if not isinstance(term, Term):
        raise BadInput("expected a layout such as #ttg.blocked<{...}>")
    if term.is_bare:
        if term.name not in aliases:
            raise BadInput(f"{quoted(term.name)} is not defined; write the layout out, or put its definition first")
        return encoding(aliases[term.name], aliases, shape, depth + 1)
    if term.name not in _FAMILIES:
        raise BadInput(f"layoutfuzz has no layout {quoted(term.name)}")
    constructor, parameters = _FAMILIES[term.name]
    named = {parameters.get(key, key): value for key, value in term.named.items()}
    parent = named.pop("parent", None)
    if _holds_term([term.values, named]):
        raise BadInput(f"{term.name}: only a parent may be anything but numbers, lists, true and false")
    if parent is not None:
        dim = named.get("dim")
        whole = inserted(shape, dim, 1) if shape and isinstance(dim, int) else shape
        named["parent"] = encoding(parent, aliases, whole, depth + 1)
    layout = construct(term.name, _adapt(constructor, named, shape), term.values, named)
    return _rotated(layout, shape) if term.name == ROTATING and isinstance(layout, Swizzled) else layout


def _holds_term(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return isinstance(value, Term) or any(map(_holds_term, items))


def _adapt(constructor: Constructor, named: dict[str, Any], shape: Shape | None) -> Constructor:
    """Rewrites `named` where TTGIR says more or less than Gluon, and picks between a family's forms."""
    for name, (first, second) in _PAIRS.items():
        if first in named and second in named:
            named[name] = [named.pop(first), named.pop(second)]
    match named.get("cga_layout"):
        case [list(basis), *_] if constructor is make.nvmma_shared:
            named.setdefault("rank", len(basis))
    if constructor is make.bare_padded and "order" in named:
        return make.padded_identity
    if constructor is make.counted_wmma and isinstance(named.get("ctaLayout"), dict):
        levels = {"warp": [], **named.pop("ctaLayout")}
        named |= {{"warp": "warp_bases", "register": "reg_bases"}.get(key, key): each for key, each in levels.items()}
        named.setdefault("rank", len(shape) if shape else 2)
        return make.wmma
    return constructor


def _rotated(plain: Swizzled, shape: Shape | None) -> Layout:
    """Gluon has no rotating layout, so it becomes the linear one that places every element alike.

    Each run of `max_phase` phases has its own number XORed into them, on top of the plain swizzle.
    """
    if shape is None or len(shape) != plain.rank:
        raise BadInput(f"{ROTATING} can be read only with a shape of {plain.rank} dimensions")
    swizzles = (plain, replace(plain, per_phase=plain.per_phase * plain.max_phase), replace(plain, max_phase=1))
    column = plain.order[0]
    offset = tuple(
        replaced(alike[0], column, reduce(xor, (basis[column] for basis in alike)))
        for alike in zip(*(each.bases(shape)[0] for each in swizzles), strict=True)
    )
    return SharedLinear(offset, plain.bases(shape)[1])
