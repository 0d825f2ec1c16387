"""The layouts of NVIDIA's tensor cores."""

from dataclasses import dataclass, replace
from math import prod

from layoutfuzz.errors import require
from layoutfuzz.layouts.base import Layout
from layoutfuzz.layouts.bases import (
    MAX_RANK,
    Bases,
    Shape,
    check_cga,
    check_sizes,
    flatten,
    identity,
    log2,
    row_major,
    split_over_ctas,
    unflatten,
    unit,
)
from layoutfuzz.layouts.derived import MatrixParent, operand_cga, operand_dims
from layoutfuzz.layouts.linear import Linear, Tile
from layoutfuzz.layouts.shared import Shared, SharedLinear

CORE_ROWS = 8  # of the matrix that one swizzle pattern covers
FP64_TILE = (8, 8)  # since Triton 3.8; earlier releases lay out its operands as if it had 16 rows
MAX_BOX = 256  # the longest side of a TMA box


@dataclass(frozen=True)
class NVMMA(MatrixParent, tag="nvmma"):
    """The accumulator of `mma` (version 2) or `wgmma` (version 3)."""

    constructor = "NVMMADistributedLayout"
    backend = "cuda"

    version: tuple[int, ...]
    warps_per_cta: Shape
    instr_shape: Shape
    cga: Bases = ()

    def __post_init__(self) -> None:
        known = self.version in ((2, 0), (2, 1), (3, 0))
        require(known, "version", self.version, "it must be [2, 0], [2, 1] or [3, 0]")
        require(self.rank in (2, 3), "warps_per_cta", self.warps_per_cta, "it must have 2 or 3 entries")
        check_sizes("warps_per_cta", self.warps_per_cta, self.rank)
        check_sizes("instr_shape", self.instr_shape, 3 if self.is_hopper else self.rank)
        rows, columns = self._tile
        known = (rows == 16 and 8 <= columns <= 256) or (self._tile == FP64_TILE and not self.is_hopper)
        require(known, "instr_shape", self.instr_shape, "M must be 16 and N 8 to 256, or both 8 in version 2")
        check_cga(self.cga, self.rank)

    @property
    def rank(self) -> int:
        return len(self.warps_per_cta)

    @property
    def is_hopper(self) -> bool:
        return self.version[0] == 3

    @property
    def is_for_fp64(self) -> bool:
        return self._tile == FP64_TILE

    @property
    def _tile(self) -> Shape:
        return self.instr_shape[:2] if self.is_hopper else self.instr_shape[-2:]

    @property
    def _warp_order(self) -> tuple[int, ...]:
        rows, columns = self.rank - 2, self.rank - 1
        return (*((rows, columns) if self.is_hopper else (columns, rows)), *range(rows))

    def _fragment(self, inner: int, outer: int, width: int, size: Shape) -> Tile:
        """One warp's part: 4 lanes of `width` elements to a row, 8 rows, then registers up to `size`."""
        tile = Tile(self.rank).spread("register", inner, width).spread("lane", inner, 4).spread("lane", outer, 8)
        return tile.spread("register", outer, size[0] // 8).spread("register", inner, size[1] // (4 * width))

    def linear(self, shape: Shape) -> Linear:
        require(self.rank == 2 or not self.is_hopper, "version", self.version, "its accumulator has 2 dimensions")
        tile = self._fragment(self.rank - 1, self.rank - 2, 2, self._tile)
        for dim in self._warp_order:
            tile.spread("warp", dim, self.warps_per_cta[dim])
        return tile.fit(shape, row_major(self.rank), self.cga)

    def operand(self, index: int, k_width: int, shape: Shape) -> Linear:
        # DotOperandEncodingAttr::verify
        require(index == 0 or not self.is_hopper, "operand", index, "wgmma takes only its first from registers")
        k_dim, other = operand_dims(index, self.rank)
        size = (8, 4 * k_width) if self.is_for_fp64 else (8 if index else 16, 8 * k_width)
        tile = self._fragment(k_dim, other, k_width, size)
        for dim in self._warp_order:
            if dim == k_dim:
                tile.repeat("warp", self.warps_per_cta[dim])
            else:
                tile.spread("warp", dim, self.warps_per_cta[dim])
        return tile.fit(shape, (k_dim, other, *range(self.rank - 2)), operand_cga(self.cga, k_dim))


@dataclass(frozen=True)
class NVMMAShared(Shared, tag="nvmma-shared"):
    """What TMA writes and the tensor cores read: boxes, each of strips `swizzle_bytes` wide."""

    constructor = "NVMMASharedLayout"
    backend = "cuda"

    swizzle_bytes: int
    element_bits: int
    dimensions: int = 2
    transposed: bool = False
    cga: Bases = ()

    def __post_init__(self) -> None:
        require(self.swizzle_bytes in (0, 32, 64, 128), "swizzle_bytes", self.swizzle_bytes, "use 0, 32, 64 or 128")
        require(self.element_bits in (8, 16, 32, 64), "element_bits", self.element_bits, "use 8, 16, 32 or 64")
        require(1 <= self.dimensions <= MAX_RANK, "dimensions", self.dimensions, f"it must be 1 to {MAX_RANK}")
        check_cga(self.cga, self.rank)

    @property
    def rank(self) -> int:
        return self.dimensions

    def arguments(self) -> tuple[object, ...]:
        fp4_padded = False
        start = (self.swizzle_bytes, self.element_bits, self.rank, self.transposed)
        return (*start, fp4_padded, self.cga) if self.cga else start

    @property
    def strip(self) -> int:
        """Elements in one swizzled row."""
        return 8 * self.swizzle_bytes // self.element_bits

    @property
    def settled(self) -> bool:
        # Up to 3.7 an unswizzled buffer is row-major, whatever `transposed` says.
        return bool(self.swizzle_bytes) or not self.transposed

    def _box(self, part: Shape) -> Shape:
        box = [min(size, MAX_BOX) for size in part]
        if self.swizzle_bytes:
            box[0 if self.transposed else -1] = self.strip
        return tuple(box)

    def _matrix(self, box: Shape) -> Shape:
        """The box as rows and columns. Triton merges all dimensions but the last, and only then transposes."""
        merged = (prod(box[:-1]), box[-1])
        return merged[::-1] if self.transposed else merged

    def fits(self, shape: Shape) -> bool:
        """nvmmaSharedToLinearLayout wants a whole swizzle pattern in each CTA."""
        part, _ = split_over_ctas(shape, self.cga)
        wide = part[0 if self.transposed else -1] >= self.strip
        return not self.swizzle_bytes or (wide and self._matrix(self._box(part))[0] >= CORE_ROWS)

    def bases(self, shape: Shape) -> tuple[Bases, Bases]:
        require(self.fits(shape), "swizzle_bytes", self.swizzle_bytes, f"{list(shape)} is too small for it")
        part, block = split_over_ctas(shape, self.cga)
        box, order = self._box(part), row_major(self.rank)
        rotated = (*box[1:], box[0]) if self.transposed else box
        inside = self._swizzled(self._matrix(box), rotated) if self.swizzle_bytes else identity(rotated, order)
        if self.transposed:
            inside = tuple((basis[-1], *basis[:-1]) for basis in inside)
        boxes = tuple(
            unit(self.rank, dim, box[dim] << bit)
            for dim in range(self.rank)
            for bit in range(log2(part[dim] // box[dim]))
        )
        return inside + boxes, block

    def _swizzled(self, matrix: Shape, box: Shape) -> Bases:
        """Each 16-byte chunk of a row moves by XOR with the number of the 128-byte line that it lies in."""
        (rows, columns), chunk, rows_per_line = matrix, 128 // self.element_bits, 128 // self.swizzle_bytes
        across = [(0, 1 << bit) for bit in range(log2(columns))]
        down = [(1 << bit, chunk * ((1 << bit) // rows_per_line) % self.strip) for bit in range(log2(rows))]
        bases = (*across[: log2(self.strip)], *down, *across[log2(self.strip) :])
        return tuple(unflatten(flatten(basis, matrix), box) for basis in bases)

    def holding(self, element_bits: int, shape: Shape) -> Layout:
        alike = replace(self, element_bits=element_bits)
        return alike if alike.fits(shape) else SharedLinear(*self.bases(shape))
