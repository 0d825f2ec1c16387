"""Matrix products on tensor cores. The accumulator's layout says which instruction makes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts import AMDMFMA, AMDWMMA, NVMMA, DotOperand, Layout, NVMMAShared
from layoutfuzz.layouts.amd import MFMA_LANES
from layoutfuzz.ops.asynchronous import HOPPER, fence_for_async_proxy
from layoutfuzz.ops.dot import MAX_FP8_SUM
from layoutfuzz.program.features import Feature
from layoutfuzz.program.flaws import Flaw
from layoutfuzz.program.numerics import as_numbers
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step, Synchronised
from layoutfuzz.program.traits import element_traits
from layoutfuzz.program.types import BufferType, TensorType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

WARPGROUP = 4  # warps
WARPGROUP_ROWS = 64
DEPTH_BITS = 256  # of the K of one NVIDIA instruction
MAX_FACTOR = 127  # every type holds this exactly, and so does tf32
_OCP_FP8, _FNUZ_FP8 = (Element.FP8E4NV, Element.FP8E5), (Element.FP8E4B8, Element.FP8E5B16)
# For each type of operand, the types that it can be summed in.
ACCUMULATORS = {
    Element.FP16: (Element.FP32, Element.FP16),
    Element.BF16: (Element.FP32,),
    Element.FP32: (Element.FP32,),
    Element.I8: (Element.I32,),
    Element.FP64: (Element.FP64,),
    **dict.fromkeys((*_OCP_FP8, *_FNUZ_FP8), (Element.FP32,)),
}
MAX_TIMES = 4
_TIMES_RULE = f"it must be 1, or up to {MAX_TIMES} with a separate wait"
_WMMA_HOMES = {1: "rdna3", 2: "rdna4", 3: "gfx1250"}


def fp8_factors(target: Target) -> tuple[Element, ...]:
    """The types of fp8 that the target's matrix instructions take, in any pairing."""
    if isinstance(target.arch, int):
        return _OCP_FP8 if target.arch >= 89 else ()
    by_version = {3: _FNUZ_FP8, 4: _OCP_FP8} if target.lanes == MFMA_LANES else {2: _OCP_FP8, 3: _OCP_FP8}
    return by_version.get(target.matrix_version, ())


def can_sum(left: Element, right: Element, total: Element) -> bool:
    alike = left is right or (left.is_fp8 and right.is_fp8)
    return alike and all(total in ACCUMULATORS.get(each, ()) for each in (left, right))


def is_wgmma_layout(layout: Layout) -> bool:
    return isinstance(layout, NVMMA) and layout.is_hopper


def shared_operand(scope: Scope, name: str, index: int) -> BufferType:
    """A buffer, or each stage of one, that tensor cores can read as their first or second matrix."""
    buffer, key = scope.buffer(name), ("left", "right")[index]
    matrix = buffer.offsets[0] if buffer.stages else buffer.offsets
    suits = isinstance(buffer.layout, NVMMAShared) and matrix.ndim == 2 and min(matrix.shape) > 1
    require(suits, key, name, "it must be a matrix in a tensor-core layout")
    require(buffer.element.bits <= 32, key, name, "its elements may have at most 32 bits")
    # WarpGroupDotOp::verify: only 16-bit operands may have anything but K contiguous.
    along_k = matrix[(0, 1) if index == 0 else (1, 0)] - matrix[0, 0] == 1
    require(along_k or buffer.element.bits == 16, key, name, "K must be contiguous in it")
    return buffer


@dataclass(frozen=True)
class Mma(Synchronised, tag="mma"):
    """`left @ right + accumulator`. For wgmma `right` is a shared buffer, and `left` may be one."""

    operation = "mma"

    result: Result
    left: Name
    right: Name
    accumulator: Name
    is_async: bool = False  # wgmma only: issued, and then waited for
    times: int = 1  # how often it is issued, with the wait after the last

    def infer(self, scope: Scope) -> None:
        total = scope.tensor(self.accumulator)
        left, right = (self._operand(scope, name, index) for index, name in enumerate((self.left, self.right)))
        *batch, rows, columns = total.shape
        fits = left.shape[:-1] == (*batch, rows) and right.shape == (*batch, left.shape[-1], columns)
        require(fits, "accumulator", total.shape, f"the operands are {list(left.shape)} and {list(right.shape)}")
        summable = can_sum(left.element, right.element, total.element)
        require(summable, "accumulator", total.element, f"it cannot sum {left.element} times {right.element}")
        widths = {each.layout.k_width for each in (left, right) if isinstance(each.layout, DotOperand)}
        require(len(widths) < 2, "right", self.right, "both operands must have one k_width")
        require(is_wgmma_layout(total.layout) or not self.is_async, "is_async", "true", "only wgmma can be")
        require(self.times == 1 or (self.is_async and 1 < self.times <= MAX_TIMES), "times", self.times, _TIMES_RULE)
        check_instruction(total, left, min(widths, default=0))
        scope.define(self.result, total)

    def _operand(self, scope: Scope, name: str, index: int) -> TensorType | BufferType:
        parent, key = scope.tensor(self.accumulator).layout, ("left", "right")[index]
        if is_wgmma_layout(parent) and (index or isinstance(scope.lookup(name), BufferType)):
            return shared_operand(scope, name, index)
        tensor = scope.tensor(name)
        suits = isinstance(tensor.layout, DotOperand) and (tensor.layout.operand, tensor.layout.parent) == (
            index,
            parent,
        )
        require(suits, key, name, f"its layout must be operand {index} of the accumulator's")
        return tensor

    def emit(self, kernel: KernelWriter) -> None:
        layout, operands = kernel.scope.tensor(self.accumulator).layout, self.operands
        if isinstance(layout, AMDMFMA):
            kernel.assign(self.result, "gl.amd.cdna3.mfma", *operands)
        elif isinstance(layout, AMDWMMA):
            kernel.assign(self.result, f"gl.amd.{_WMMA_HOMES[layout.version]}.wmma", *operands)
        elif not is_wgmma_layout(layout):
            kernel.assign(self.result, f"{HOPPER}.mma_v2", *operands)
        else:
            fence_for_async_proxy(kernel, self.flaw)
            for start in (self.accumulator, *[self.result] * (self.times - 1)):
                kernel.assign(self.result, f"{HOPPER}.warpgroup_mma", *operands[:2], start, is_async=self.is_async)
        if self.is_async:
            alive = ", ".join((self.result, *operands[:2]))
            kernel.line(
                f"{self.result} = {HOPPER}.warpgroup_mma_wait({int(self.flaw is Flaw.HIGH_COUNT)}, [{alive}])[0]"
            )

    def evaluate(self, values: Values) -> None:
        left, right, start = (held(values, name) for name in self.operands)
        element = values.scope.tensor(self.accumulator).element
        values[self.result] = exact_product([left] * self.times, right, start, element)

    def flaws(self, scope: Scope) -> tuple[Flaw, ...]:
        is_wgmma = is_wgmma_layout(scope.tensor(self.accumulator).layout)
        return (Flaw.NO_FENCE,) * is_wgmma + (Flaw.HIGH_COUNT,) * self.is_async

    def needs(self, scope: Scope) -> Feature | None:
        layout = scope.tensor(self.accumulator).layout
        if isinstance(layout, NVMMA) and layout.is_for_fp64:
            return Feature.FP64_PRODUCTS
        return Feature.SHORT_OPERANDS if self._is_short(scope) else None

    def _is_short(self, scope: Scope) -> bool:
        """An operand's tile has two runs of `k_width` elements along K, in each of 4 lanes."""
        left = scope.types[self.left]
        if not isinstance(left, TensorType) or not isinstance(left.layout, DotOperand):
            return False
        parent = left.layout.parent
        return isinstance(parent, NVMMA) and not parent.is_for_fp64 and left.shape[-1] < 8 * left.layout.k_width

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        layout = scope.tensor(self.accumulator).layout
        for element in (scope.types[name].element for name in (self.left, self.right)):
            if element.is_fp8 and element not in fp8_factors(target):
                return f"products of {element}"
        if isinstance(layout, AMDMFMA | AMDWMMA):
            return None if layout.version == target.matrix_version else f"version {layout.version} of {layout.tag}"
        return "wgmma" if is_wgmma_layout(layout) and not target.has_wgmma else None

    def traits(self, scope: Scope) -> Iterator[str]:
        total = scope.tensor(self.accumulator)
        yield "wgmma" if is_wgmma_layout(total.layout) else f"product in {total.layout.tag}"
        yield from element_traits(total.element)
        yield from factor_traits(scope.types[self.left].element)
        if self._is_short(scope):
            yield "a K shorter than the operands' tile"
        if self.is_async:
            yield "a separate wait"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.times > 1:
            yield replace(self, times=1)
        elif self.is_async:
            yield replace(self, is_async=False)

    def describe(self, scope: Scope) -> str:
        return f"product of {scope.types[self.left]} and {scope.types[self.right]}"


def factor_traits(element: Element) -> Iterator[str]:
    if element.is_fp8:
        yield "factors of fp8"


def check_instruction(total: TensorType, left: TensorType | BufferType, k_width: int) -> None:
    """The operands must fill the K of one instruction, and each thread hold at least its share of that."""
    layout, depth = total.layout, left.shape[-1]
    if isinstance(layout, NVMMA):
        is_fp64 = left.element is Element.FP64
        needed, share = (4, 1) if is_fp64 else (max(DEPTH_BITS // left.element.bits, 16), 32 // left.element.bits)
        require(layout.is_for_fp64 == is_fp64, "accumulator", layout, "a tile of 8 x 8 is for fp64, and no other is")
        require(not is_fp64 or k_width == 1, "left", f"of k_width {k_width}", "for fp64 it must be 1")
        require(layout.version[1] == 0, "accumulator", layout, "Gluon multiplies only in versions 2.0 and 3.0")
    elif isinstance(layout, AMDMFMA):
        matches = (layout.element_bits == 64) == (left.element is Element.FP64)
        require(matches, "accumulator", layout, "its element_bits must be 64 for fp64, and for nothing else")
        needed, share = layout.instr_shape[2], layout.instr_shape[2] * layout.instr_shape[0] // 64
    else:
        require(isinstance(layout, AMDWMMA), "accumulator", layout, "it must be a matrix instruction's")
        assert isinstance(layout, AMDWMMA)
        needed, share = layout.instr_shape[2], 1
    require(depth >= needed, "left", left.shape, f"K must be at least {needed}")
    require(not k_width or k_width >= share, "left", f"of k_width {k_width}", f"it must be at least {share}")
    if isinstance(layout, NVMMA) and layout.is_hopper:
        (down, across), (_, width, own_depth) = layout.warps_per_cta, layout.instr_shape
        covers = total.shape[0] >= 16 * down >= WARPGROUP_ROWS and total.shape[1] >= width * across
        require(covers and not layout.cga, "accumulator", total.shape, "whole warpgroups of one CTA must tile it")
        matches = own_depth == DEPTH_BITS // left.element.bits and k_width in (0, share)
        require(matches, "accumulator", layout, f"its K and the k_width must be those of {left.element}")


def held(values: Values, name: str) -> Array:
    """The numbers in a tensor or in memory."""
    bits = values.buffers[name].read() if name in values.buffers else values[name]
    return as_numbers(values.scope.types[name].element, bits)


def exact_product(lefts: Sequence[Array], right: Array, start: Array, element: Element) -> Array:
    """`start` plus each of `lefts` times `right`. Refuses data whose sum would depend on the order of adding."""
    limit = MAX_FP8_SUM if right.dtype.name.startswith("float8") else element.exact_range[1]
    left, right, start = (np.asarray(each).astype(np.float64) for each in (lefts, right, start))
    if not all(np.isfinite(each).all() and not (each % 1).any() for each in (left, right, start)):
        raise Invalid("multiplies more than whole numbers; give the operands' loads a span")
    small = max(np.abs(left).max(), np.abs(right).max()) <= MAX_FACTOR
    if not small or (np.abs(left).sum(0) @ np.abs(right) + np.abs(start)).max() > limit:
        raise Invalid("has a product that could round; give the operands' loads a narrower span")
    return np.asarray(left.sum(0) @ right + start + 0.0).astype(element.dtype)
