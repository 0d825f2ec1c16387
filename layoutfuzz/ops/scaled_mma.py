"""Products of fp8 or fp4 factors, in which each run of 32 along K has a power of two for its scale."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts import AMDMFMA, AMDWMMA, DotOperand, Layout, TensorMemory, TensorScales
from layoutfuzz.ops.asynchronous import BLACKWELL
from layoutfuzz.ops.dot import SCALED_RUN, UNIT_SCALE, fp4_numbers
from layoutfuzz.ops.mma import held, shared_operand
from layoutfuzz.ops.tcgen05 import TensorMma
from layoutfuzz.ops.tmem import one_stage
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.types import BufferType, TensorType, TmemType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

FORMATS = {Element.FP8E4NV: "e4m3", Element.FP8E5: "e5m2", Element.U8: "e2m1"}  # a byte holds two fp4, along K
K_WIDTH = 16  # in bytes, on AMD's matrix cores
_FINEST = 2.0**-6  # every term of a sum must be a multiple of this


def per_byte(element: Element) -> int:
    return 2 if element is Element.U8 else 1


def operand_layout(index: int, parent: AMDMFMA | AMDWMMA, element: Element) -> DotOperand:
    """WMMA counts the K of an operand's parent in bytes."""
    if isinstance(parent, AMDWMMA):
        parent = replace(parent, instr_shape=(*parent.instr_shape[:2], parent.instr_shape[2] // per_byte(element)))
    return DotOperand(index, parent, K_WIDTH)


def _checked_depth(left: TensorType | BufferType, right: TensorType | BufferType, total: TensorType | TmemType) -> int:
    for key, factor in (("left", left), ("right", right)):
        require(factor.element in FORMATS and len(factor.shape) == 2, key, factor, "it must be a matrix of fp8 or u8")
    depth = left.shape[1] * per_byte(left.element)
    fits = total.shape == (left.shape[0], right.shape[1]) and depth == right.shape[0] * per_byte(right.element)
    require(fits and total.element is Element.FP32, "accumulator", total, "it must be fp32, and match the operands")
    return depth


def _scaled(values: Values, name: str, scale: str | None, *, transposed: bool) -> Array:
    """With K last."""
    factors = held(values, name).T if transposed else held(values, name)
    if values.scope.types[name].element is Element.U8:
        factors = fp4_numbers(factors)
    powers = np.repeat(held(values, scale).astype(int) - UNIT_SCALE, SCALED_RUN, -1) if scale else 0
    return np.ldexp(factors.astype(np.float64), powers)


def _exact_sum(values: Values, step: "ScaledMma | ScaledTensorMma", start: Array) -> Array:
    left = _scaled(values, step.left, step.left_scale, transposed=False)
    right = _scaled(values, step.right, step.right_scale, transposed=True).T
    grain = _FINEST**0.5
    if not all(np.isfinite(each).all() and not (each % grain).any() for each in (left, right, start)):
        raise Invalid("multiplies numbers that are too fine; give the loads of its operands and scales a span")
    if (np.abs(left) @ np.abs(right) + np.abs(start)).max() > _FINEST * Element.FP32.exact_range[1]:
        raise Invalid("has a product that could round; give the loads of its operands and scales a narrower span")
    return np.asarray(left @ right + start + 0.0).astype(np.float32)


def _scaled_traits(scope: Scope, left: str, right: str) -> Iterator[str]:
    yield "scales"
    yield from ("fp4" for name in (left, right) if scope.types[name].element is Element.U8)


@dataclass(frozen=True)
class ScaledMma(Step, tag="scaled-mma"):
    """On gfx950 and gfx1250. A scale has a row for each row of `left` or column of `right`, in any layout."""

    operation = "mma"

    result: Result
    left: Name
    right: Name
    accumulator: Name
    left_scale: Name | None = None
    right_scale: Name | None = None

    def infer(self, scope: Scope) -> None:
        left, right, total = (scope.tensor(name) for name in (self.left, self.right, self.accumulator))
        depth, parent = _checked_depth(left, right, total), total.layout
        if not isinstance(parent, AMDMFMA | AMDWMMA) or not _has_scaled_instruction(parent):
            raise Invalid(f"is in {parent}, which is not the layout of a scaled instruction", "accumulator")
        require(depth >= parent.instr_shape[2], "left", left.shape, f"K must be at least {parent.instr_shape[2]}")
        for index, (factor, scale) in enumerate(((left, self.left_scale), (right, self.right_scale))):
            key, wanted = ("left", "right")[index], operand_layout(index, parent, factor.element)
            require(factor.layout == wanted, key, factor, f"its layout must be {wanted}")
            shape = total.shape[index], depth // SCALED_RUN
            fits = not scale or (scope.tensor(scale).element, scope.tensor(scale).shape) == (Element.U8, shape)
            require(fits, f"{key}_scale", scale, f"it must be {list(shape)} of u8")
        scope.define(self.result, total)

    def emit(self, kernel: KernelWriter) -> None:
        is_mfma = isinstance(kernel.scope.tensor(self.accumulator).layout, AMDMFMA)
        home, kind = ("gl.amd.cdna4", "mfma") if is_mfma else ("gl.amd.gfx1250", "wmma")
        arguments: list[object] = []
        for name, scale in ((self.left, self.left_scale), (self.right, self.right_scale)):
            factor = kernel.scope.tensor(name)
            if scale:
                layout = kernel.call(f"{home}.get_{kind}_scale_layout", factor.layout, kernel.scope.tensor(scale).shape)
                scale = kernel.call("gl.convert_layout", scale, layout)
            arguments += [name, scale, f'"{FORMATS[factor.element]}"']
        kernel.assign(self.result, f"{home}.{kind}_scaled", *arguments, self.accumulator)

    def evaluate(self, values: Values) -> None:
        values[self.result] = _exact_sum(values, self, values[self.accumulator])

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        layout = scope.tensor(self.accumulator).layout
        assert isinstance(layout, AMDMFMA | AMDWMMA)
        return None if layout.version == target.matrix_version else "scaled products"

    def traits(self, scope: Scope) -> Iterator[str]:
        yield f"product in {scope.tensor(self.accumulator).layout.tag}"
        yield from _scaled_traits(scope, self.left, self.right)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, left_scale=None, right_scale=None)
        yield replace(self, left_scale=None)
        yield replace(self, right_scale=None)

    def describe(self, scope: Scope) -> str:
        return f"scaled product of {scope.types[self.left]} and {scope.types[self.right]}"


def _has_scaled_instruction(layout: Layout) -> bool:
    if isinstance(layout, AMDMFMA):
        return (layout.version, layout.element_bits) == (4, 32) and layout.instr_shape in ((16, 16, 128), (32, 32, 64))
    return isinstance(layout, AMDWMMA) and (layout.version, layout.instr_shape[2]) == (3, 128)


@dataclass(frozen=True)
class ScaledTensorMma(TensorMma, tag="scaled-tensor-mma"):
    """On Blackwell. The factors are buffers, and the scales lie in tensor memory."""

    left_scale: Name = field(kw_only=True)
    right_scale: Name = field(kw_only=True)

    def infer(self, scope: Scope) -> None:
        left, right = shared_operand(scope, self.left, 0), shared_operand(scope, self.right, 1)
        total = one_stage(scope, self.accumulator)
        depth = _checked_depth(left, right, total)
        # Beside fp8, fp4 needs a layout with gaps.
        require(per_byte(left.element) == per_byte(right.element), "right", right, "both or neither must be fp4")
        whole = total.tiling == TensorMemory(total.shape) and total.shape[0] == 128
        require(whole, "accumulator", total, "it must be one block of 128 rows")
        for key, name, side in zip(("left", "right"), (self.left_scale, self.right_scale), total.shape, strict=True):
            shape = side, depth // SCALED_RUN
            fits = scope.tmem(name) == TmemType(Element.U8, shape, TensorScales(), shape)
            require(fits, f"{key}_scale", name, f"it must be {list(shape)} scales of u8")

    def call(self, kernel: KernelWriter, **options: object) -> str:
        formats = (f'"{FORMATS[kernel.scope.types[name].element]}"' for name in (self.left, self.right))
        return kernel.call(f"{BLACKWELL}.tcgen05_mma_scaled", *self.operands, *formats, **options)

    def evaluate(self, values: Values) -> None:
        total = values.buffers[self.accumulator]
        total.write(_exact_sum(values, self, np.zeros(()) if self.overwrites else total.read()))

    def traits(self, scope: Scope) -> Iterator[str]:
        yield "tcgen05"
        yield from _scaled_traits(scope, self.left, self.right)

    def describe(self, scope: Scope) -> str:
        return f"scaled {super().describe(scope)}"
