"""The layouts of AMD's matrix cores: MFMA on 64 lanes, and WMMA on 32."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

from layoutfuzz.errors import require
from layoutfuzz.layouts.base import Layout, gluon_language, gluon_value, moved, scaled, source_of
from layoutfuzz.layouts.bases import Bases, Shape, check_cga, check_sizes, log2, row_major, unit
from layoutfuzz.layouts.derived import MatrixParent, operand_cga, operand_dims
from layoutfuzz.layouts.linear import Linear, Tile

MFMA_LANES = 64
MFMA_TILES = ((16, 16), (32, 32), (4, 64), (64, 4))
WMMA_SIDE = 16
# By version, the K of each instruction that AMDWmmaEncodingAttr::verify takes on every release.
WMMA_DEPTHS = {1: (16,), 2: (16, 32), 3: (32, 64, 128, 4)}


def _check_grid(warps_per_cta: Shape, tiles_per_warp: Shape, cga: Bases) -> None:
    rank = len(warps_per_cta)
    require(rank in (2, 3), "warps_per_cta", warps_per_cta, "it must have 2 or 3 entries")
    check_sizes("warps_per_cta", warps_per_cta, rank)
    check_sizes("tiles_per_warp", tiles_per_warp, 2)
    check_cga(cga, rank)


def _per_dimension(tiles_per_warp: Shape, rank: int) -> Shape:
    """Tiles lie along M and N only, but Triton takes a count for the batch too."""
    return (1, *tiles_per_warp)[-rank:]


def _operand_warps(tile: Tile, warps_per_cta: Shape, k_dim: int) -> Tile:
    """Warps that differ only along the result's other dimension need the same part of an operand."""
    for dim in row_major(len(warps_per_cta)):
        if dim == k_dim:
            tile.repeat("warp", warps_per_cta[dim])
        else:
            tile.spread("warp", dim, warps_per_cta[dim])
    return tile


@dataclass(frozen=True)
class AMDMFMA(MatrixParent, tag="amd-mfma"):
    """The accumulator of `mfma`. Versions 1 to 4 are gfx908, gfx90a, gfx942 and gfx950; all place elements alike."""

    constructor = "amd.AMDMFMALayout"
    backend = "hip"
    takes_any_k_width = True

    version: int
    instr_shape: Shape
    transposed: bool
    warps_per_cta: Shape
    element_bits: int = 32
    tiles_per_warp: Shape = (1, 1)
    cga: Bases = ()

    def __post_init__(self) -> None:
        require(1 <= self.version <= 4, "version", self.version, "it must be 1 to 4")
        check_sizes("instr_shape", self.instr_shape, 3)
        known = self.instr_shape[:2] in MFMA_TILES
        require(known, "instr_shape", self.instr_shape, f"M and N must be one of {source_of(MFMA_TILES)}")
        require(self.transposed or self.instr_shape[0] != 64, "transposed", "false", "a 64 x 4 tile must be")
        require(self.element_bits in (32, 64), "element_bits", self.element_bits, "use 32 or 64")
        _check_grid(self.warps_per_cta, self.tiles_per_warp, self.cga)

    @property
    def rank(self) -> int:
        return len(self.warps_per_cta)

    def arguments(self) -> tuple[Any, ...]:
        start = (self.version, self.instr_shape, self.transposed, self.warps_per_cta)
        if (self.element_bits, self.tiles_per_warp, self.cga) == (32, (1, 1), ()):
            return start
        return (*start, self.element_bits, _per_dimension(self.tiles_per_warp, self.rank), self.cga)

    def linear(self, shape: Shape) -> Linear:
        rows, columns = self.rank - 2, self.rank - 1
        (height, width, _), (tiles_down, tiles_across) = self.instr_shape, self.tiles_per_warp
        # A lane holds a short run of one column, and the first lanes lie along a row; transposed, the reverse.
        down, across, side = (columns, rows, height) if self.transposed else (rows, columns, width)
        run = 4 if self.element_bits == 32 else 1
        tile = Tile(self.rank).spread("register", down, run)
        tile.spread("lane", across, side).spread("lane", down, MFMA_LANES // side)
        tile.spread("register", down, height * width // (MFMA_LANES * run))
        tile.spread("register", columns, tiles_across).spread("warp", columns, self.warps_per_cta[columns])
        tile.spread("register", columns, shape[columns] // (width * tiles_across * self.warps_per_cta[columns]) or 1)
        tile.spread("register", rows, tiles_down)
        for dim in row_major(self.rank)[1:]:
            tile.spread("warp", dim, self.warps_per_cta[dim])
        return tile.fit(shape, row_major(self.rank), self.cga)

    def operand(self, index: int, k_width: int, shape: Shape) -> Linear:
        k_dim, other = operand_dims(index, self.rank)
        side = self.instr_shape[index]
        tile = Tile(self.rank).spread("register", k_dim, k_width)
        tile.spread("lane", other, side).spread("lane", k_dim, MFMA_LANES // side)
        # Beside a side of 4 the other operand has 16 lanes along K, which this one matches with registers.
        depth = k_width * MFMA_LANES // side
        tile.spread("register", k_dim, max(shape[k_dim] // depth, 16 if side == MFMA_LANES else 1))
        tile.spread("register", other, self.tiles_per_warp[index])
        order = (k_dim, other, *range(self.rank - 2))
        return _operand_warps(tile, self.warps_per_cta, k_dim).fit(shape, order, operand_cga(self.cga, k_dim))

    def __str__(self) -> str:
        return f"AMDMFMA({source_of(self.arguments())[1:-1]})"

    def simpler(self, shape: Shape) -> Iterator[Layout]:
        yield replace(self, element_bits=32)
        yield replace(self, instr_shape=(16, 16, 16))
        yield from _simpler_grids(self)


@dataclass(frozen=True)
class AMDWMMA(MatrixParent, tag="amd-wmma"):
    """The accumulator of `wmma`. Versions 1 to 3 are gfx1100, gfx1200 and gfx1250.

    Every release gives a thread the same elements, but they number its registers in different orders.
    """

    constructor = "amd.AMDWMMALayout"
    backend = "hip"

    version: int
    transposed: bool
    warps_per_cta: Shape
    instr_shape: Shape = (16, 16, 16)
    tiles_per_warp: Shape = (1, 1)
    cga: Bases = ()

    def __post_init__(self) -> None:
        require(self.version in WMMA_DEPTHS, "version", self.version, "it must be 1 to 3")
        shapes = tuple((WMMA_SIDE, WMMA_SIDE, depth) for depth in WMMA_DEPTHS[self.version])
        require(self.instr_shape in shapes, "instr_shape", self.instr_shape, f"use one of {source_of(shapes)}")
        _check_grid(self.warps_per_cta, self.tiles_per_warp, self.cga)

    @property
    def rank(self) -> int:
        return len(self.warps_per_cta)

    @property
    def fixed_register_order(self) -> bool:
        return False

    def fits(self, shape: Shape) -> bool:
        """On Triton 3.6, AMDWmmaEncodingAttr::toLinearLayout wants each side whole, or sliced away."""
        return all(size == 1 or size >= WMMA_SIDE for size in shape[-2:])

    def linear(self, shape: Shape) -> Linear:
        rows, columns = self.rank - 2, self.rank - 1
        down, across = (columns, rows) if self.transposed else (rows, columns)
        tile = Tile(self.rank).spread("lane", across, WMMA_SIDE)
        # The two halves of a warp take alternate rows in version 1, and 8 rows each after it.
        if self.version == 1:
            tile.spread("lane", down, 2).spread("register", down, 8)
        else:
            tile.spread("register", down, 8).spread("lane", down, 2)
        tile.spread("register", columns, self.tiles_per_warp[1]).spread("register", rows, self.tiles_per_warp[0])
        for dim in row_major(self.rank):
            tile.spread("warp", dim, self.warps_per_cta[dim])
        return tile.fit(shape, row_major(self.rank), self.cga)

    def operand(self, index: int, k_width: int, shape: Shape) -> Linear:
        k_dim, other = operand_dims(index, self.rank)
        tile = Tile(self.rank).spread("register", k_dim, k_width).spread("lane", other, WMMA_SIDE)
        # In version 1 both halves of a warp hold the whole operand.
        if self.version == 1:
            tile.repeat("lane", 2)
        else:
            tile.spread("lane", k_dim, 2)
        tile.spread("register", k_dim, self.instr_shape[2] // (2 * k_width) or 1)
        tile.spread("register", other, self.tiles_per_warp[index])
        order = (k_dim, other, *range(self.rank - 2))
        return _operand_warps(tile, self.warps_per_cta, k_dim).fit(shape, order, operand_cga(self.cga, k_dim))

    def arguments(self) -> tuple[Any, ...]:
        """For the constructor that takes bases, which count in whole tiles."""
        tiles, ones = _per_dimension(self.tiles_per_warp, self.rank), (1,) * self.rank
        warps, registers = self._bases(self.warps_per_cta, tiles), self._bases(tiles, ones)
        return self.version, self.transposed, warps, registers, self.instr_shape, self.cga, self.rank

    def _counted_arguments(self) -> tuple[Any, ...]:
        """For Triton 3.6's constructor, which takes counts."""
        tiles = _per_dimension(self.tiles_per_warp, self.rank)
        return self.version, self.transposed, self.warps_per_cta, self.instr_shape, tiles, self.cga

    def _bases(self, counts: Shape, first: Shape) -> Bases:
        dims = row_major(self.rank)
        return tuple(unit(self.rank, dim, first[dim] << bit) for dim in dims for bit in range(log2(counts[dim])))

    def source(self) -> str:
        name = f"gl.{self.constructor}"
        counted = f"{name}({source_of(self._counted_arguments())[1:-1]})"
        return f'{super().source()} if hasattr({name}, "reg_bases") else {counted}'

    def to_gluon(self) -> Any:
        constructor = gluon_language().amd.AMDWMMALayout
        arguments = self.arguments() if hasattr(constructor, "reg_bases") else self._counted_arguments()
        return constructor(*gluon_value(arguments))

    def __str__(self) -> str:
        return f"AMDWMMA({source_of(self._counted_arguments())[1:-1]})"

    def simpler(self, shape: Shape) -> Iterator[Layout]:
        yield replace(self, instr_shape=(*self.instr_shape[:2], WMMA_DEPTHS[self.version][0]))
        yield from _simpler_grids(self)


def _simpler_grids(layout: AMDMFMA | AMDWMMA) -> Iterator[Layout]:
    yield replace(layout, tiles_per_warp=(1, 1))
    yield from (scaled(layout, "tiles_per_warp", dim, 0.5) for dim in (0, 1) if layout.tiles_per_warp[dim] > 1)
    if layout.instr_shape[0] != 64:
        yield replace(layout, transposed=False)
    for dim, other in permutations(range(layout.rank), 2):
        if layout.warps_per_cta[dim] > 1:
            yield moved(layout, "warps_per_cta", dim, other)
