"""`tl.dot` and `tl.dot_scaled`, for which the compiler picks the instructions, the layouts and the pipeline."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Undefined, require
from layoutfuzz.program import numerics
from layoutfuzz.program.edits import Edit, Role
from layoutfuzz.program.language import ONLY_TRITON
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.types import BlockType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

SCALED_RUN = 32  # elements of K that share one scale
UNIT_SCALE = 127
_MAX_FACTOR = 256  # whole numbers up to this are exact in bf16, and so in every precision that a product may use
MAX_FP8_SUM = 1 << 12  # Hopper adds fp8 products with fewer bits than fp32 has
_MAX_SCALED_SUM = 1 << 20  # in units of the last place
_FORMATS = {
    Element.FP8E4NV: "e4m3",
    Element.FP8E5: "e5m2",
    Element.BF16: "bf16",
    Element.FP16: "fp16",
    Element.U8: "e2m1",
}


class Precision(StrEnum):
    IEEE = "ieee"
    TF32 = "tf32"
    TF32X3 = "tf32x3"
    BF16X3 = "bf16x3"
    BF16X6 = "bf16x6"

    def exists_on(self, target: Target) -> bool:
        if self is Precision.TF32:
            return not target.is_amd or target.name == "gfx942"
        return self is not Precision.TF32X3 or not target.is_amd


def sum_type(element: Element) -> Element:
    return {Element.I8: Element.I32, Element.FP64: Element.FP64}.get(element, Element.FP32)


def least_depth(element: Element, target: Target) -> int:
    """The shortest K that every release takes."""
    return 1 if target.is_amd else 32 if element.bits == 8 else 16


@dataclass(frozen=True)
class _Product(Step):
    operation = "dot"
    languages = ONLY_TRITON
    role = Role.PURE

    result: Result
    left: Name
    right: Name
    accumulator: Name | None = None

    def define_result(self, scope: Scope, left: tuple[int, ...], right: tuple[int, ...], element: Element) -> None:
        chain = len(left) == len(right) and len(left) in (2, 3) and (left[:-2], left[-1]) == (right[:-2], right[-2])
        require(chain, "right", right, f"it cannot follow {list(left)} in a product")
        result = BlockType(element, (*left[:-1], right[-1]))
        require(
            not self.accumulator or scope.block(self.accumulator) == result,
            "accumulator",
            self.accumulator,
            f"it must be {result}",
        )
        scope.define(self.result, result)

    def start(self, values: Values) -> Array:
        return values[self.accumulator].astype(np.float64) if self.accumulator else np.zeros(())

    def describe(self, scope: Scope) -> str:
        return f"{self.tag} of {scope.types[self.left]} and {scope.types[self.right]}"

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        yield from (Edit(names={self.result: name}) for name in (self.accumulator, self.left, self.right) if name)


@dataclass(frozen=True)
class Dot(_Product, tag="dot"):
    precision: Precision | None = None
    half: bool = False  # whether fp16 is added up in fp16
    imprecise: int | None = None  # how many fp8 products may be added up before they go to fp32

    def infer(self, scope: Scope) -> None:
        left, right = scope.block(self.left), scope.block(self.right)
        both_fp8 = left.element.is_fp8 and right.element.is_fp8
        suits = both_fp8 or (left.element is right.element and (left.element.is_float or left.element is Element.I8))
        require(suits, "right", right, f"there is no product of it with {left.element}")
        require(not self.precision or left.element is Element.FP32, "precision", self.precision, "only fp32 has one")
        require(self.imprecise in (None, 32, left.shape[-1]), "imprecise", self.imprecise, "it must be 32 or K")
        require(not self.half or left.element is Element.FP16, "half", self.half, "only fp16 has it")
        self.define_result(scope, left.shape, right.shape, Element.FP16 if self.half else sum_type(left.element))

    def emit(self, kernel: KernelWriter) -> None:
        options: dict[str, object] = {"input_precision": f'"{self.precision}"'} if self.precision else {}
        if (element := kernel.scope.types[self.result].element) is not Element.FP32:
            options["out_dtype"] = element
        options |= {"max_num_imprecise_acc": self.imprecise} if self.imprecise else {}
        kernel.assign(self.result, "tl.dot", *self.operands, **options)

    def evaluate(self, values: Values) -> None:
        types, factors = values.scope.types, []
        for name in (self.left, self.right):
            factors.append(numerics.widened(types[name].element, values[name]))
            if not numerics.are_whole(factors[-1]) or np.abs(factors[-1]).max() > _MAX_FACTOR:
                raise Undefined("multiplies numbers that could round", name)
        element, start = types[self.result].element, self.start(values)
        sizes = np.abs(factors[0]) @ np.abs(factors[1]) + np.abs(start)
        numerics.require_exact_sum(element, start, sizes)
        if types[self.left].element.is_fp8 and sizes.max() > MAX_FP8_SUM:
            raise Undefined("adds more than an fp8 product is sure to hold")
        values[self.result] = (factors[0] @ factors[1] + start).astype(element.dtype)

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        left = scope.block(self.left)
        if left.shape[-1] < least_depth(left.element, target):
            return f"a product of {left.element} with a K of {left.shape[-1]}"
        return None if not self.precision or self.precision.exists_on(target) else f"the precision {self.precision}"

    def traits(self, scope: Scope) -> Iterator[str]:
        left = scope.block(self.left)
        if left.element not in (Element.FP16, Element.BF16):
            yield f"a product of {'fp8' if left.element.is_fp8 else left.element}"
        if self.precision:
            yield "a chosen precision"
        if len(left.shape) == 3:
            yield "a batch of products"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, accumulator=None)
        yield replace(self, precision=None)
        yield replace(self, half=False)
        yield replace(self, imprecise=None)


def fp4_numbers(rows: Array) -> Array:
    """Each byte holds two, the first in its low half."""
    nibbles = np.stack([rows & 15, rows >> 4], -1).reshape(len(rows), -1)
    return np.asarray(nibbles.view(ml_dtypes.float4_e2m1fn), np.float64)


def _last_place(numbers: Array) -> float:
    """The greatest power of two that divides them all."""
    fractions, exponents = np.frexp(numbers[numbers != 0])
    digits = np.ldexp(fractions, 53).astype(np.int64)
    return float(np.ldexp(digits & -digits, exponents - 53).min(initial=np.inf))


@dataclass(frozen=True)
class ScaledDot(_Product, tag="dot-scaled"):
    """An operand of u8 holds two e2m1 numbers to a byte, along K. A scale of `s` stands for 2 ** (s - 127)."""

    left_scale: Name | None = None
    right_scale: Name | None = None

    def infer(self, scope: Scope) -> None:
        shapes = []
        for name, scale, deep in ((self.left, self.left_scale, 1), (self.right, self.right_scale, 0)):
            block = scope.block(name)
            require(
                block.element in _FORMATS and len(block.shape) == 2, "left", block, "it is no operand of dot_scaled"
            )
            breadth, depth = block.shape[1 - deep], block.shape[deep] * (2 if block.element is Element.U8 else 1)
            require(depth >= SCALED_RUN, "left", block, f"K must be at least {SCALED_RUN}")
            wanted = BlockType(Element.U8, (breadth, depth // SCALED_RUN))
            require(
                not scale or (scope.block(scale) == wanted and block.element.bits == 8),
                "left_scale",
                scale,
                f"it must be {wanted}, on a narrow operand",
            )
            shapes.append((breadth, depth) if deep else (depth, breadth))
        require(self.left_scale or self.right_scale, "left_scale", None, "one operand must have a scale")
        self.define_result(scope, shapes[0], shapes[1], Element.FP32)

    def emit(self, kernel: KernelWriter) -> None:
        left, right = (f'"{_FORMATS[kernel.scope.types[name].element]}"' for name in (self.left, self.right))
        sides = self.left, self.left_scale, left, self.right, self.right_scale, right
        kernel.assign(self.result, "tl.dot_scaled", *sides, *filter(None, [self.accumulator]))

    def evaluate(self, values: Values) -> None:
        left = self._scaled(values, self.left, values[self.left], self.left_scale)
        right, start = self._scaled(values, self.right, values[self.right].T, self.right_scale).T, self.start(values)
        unit = min(_last_place(left) * _last_place(right), _last_place(start) if np.isfinite(start).all() else 0)
        sizes = np.abs(left) @ np.abs(right) + np.abs(start)
        if unit < numerics.least_normal(Element.FP32) or sizes.max() > min(unit * _MAX_SCALED_SUM, 2.0**126):
            raise Undefined("adds numbers whose sum could round")
        values[self.result] = (left @ right + start).astype(np.float32)

    def _scaled(self, values: Values, name: str, held: Array, scale: str | None) -> Array:
        """K is the last axis. Most targets multiply in bf16, or fp16 beside such an operand, which must hold it."""
        types = values.scope.types
        if types[name].element is Element.U8:
            numbers = fp4_numbers(held)
        else:
            numbers = numerics.widened(types[name].element, np.ascontiguousarray(held))
        wide = Element.FP16 if Element.FP16 in (types[self.left].element, types[self.right].element) else Element.BF16
        if scale:
            exponents = values[scale].astype(np.int64) - UNIT_SCALE
            if np.abs(exponents).max() > (14 if wide is Element.FP16 else UNIT_SCALE):
                raise Undefined(f"has a scale that {wide} cannot hold", scale)
            numbers = np.ldexp(numbers, exponents.repeat(SCALED_RUN, 1))
        sizes = np.abs(numbers[numbers != 0])
        if not (numerics.holds(wide, sizes) and ((sizes >= numerics.least_normal(wide)) & np.isfinite(sizes)).all()):
            raise Undefined(f"scales to a number that {wide} cannot hold")
        return np.asarray(numbers)

    def traits(self, scope: Scope) -> Iterator[str]:
        yield "scales"
        if Element.U8 in (scope.types[self.left].element, scope.types[self.right].element):
            yield "fp4"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, accumulator=None)
        yield replace(self, left_scale=None)
        yield replace(self, right_scale=None)
