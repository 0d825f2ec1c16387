"""From one element type to another, by value or by bits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Undefined, require
from layoutfuzz.program import numerics
from layoutfuzz.program.edits import Edit, Role
from layoutfuzz.program.language import BOTH
from layoutfuzz.program.numerics import FLOAT_DTYPES
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.traits import element_traits
from layoutfuzz.program.types import ScalarType, of_element
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter

_FP8_PARTNERS = (Element.FP16, Element.BF16, Element.FP32)
_TOWARDS_ZERO = {
    Element.FP32: (Element.FP16, Element.BF16, Element.FP8E5),
    Element.FP16: (Element.FP8E5B16,),
}


class Casting(StrEnum):
    NEAREST = "nearest"
    TOWARDS_ZERO = "towards-zero"
    BITS = "bits"

    def allows(self, source: Element, to: Element) -> bool:
        if source is to or not all(each.is_integer or each in (Element.BOOL, *FLOAT_DTYPES) for each in (source, to)):
            return False
        if self is Casting.BITS:
            return source.bits == to.bits
        if self is Casting.TOWARDS_ZERO:
            return to in _TOWARDS_ZERO.get(source, ())
        return (not source.is_fp8 or to in _FP8_PARTNERS) and (not to.is_fp8 or source in _FP8_PARTNERS)


@dataclass(frozen=True)
class Cast(Step, tag="cast"):
    operation = "cast"
    languages = BOTH
    role = Role.PURE

    result: Result
    source: Name
    element: Element
    casting: Casting = Casting.NEAREST

    @property
    def keeps_zeros(self) -> bool:
        return self.element not in (Element.FP8E4B8, Element.FP8E5B16)  # which have only one

    def infer(self, scope: Scope) -> None:
        source = scope.numbers(self.source)
        allowed = self.casting.allows(source.element, self.element)
        require(allowed, "element", self.element, f"{source.element} has no such cast")
        require(source != ScalarType(source.element, constexpr=True), "source", self.source, "it is a constexpr")
        scope.define(self.result, of_element(self.element, source))

    def emit(self, kernel: KernelWriter) -> None:
        options: dict[Casting, dict[str, object]] = {
            Casting.BITS: {"bitcast": True},
            Casting.TOWARDS_ZERO: {"fp_downcast_rounding": '"rtz"'},
        }
        kernel.assign(self.result, f"{self.source}.to", self.element, **options.get(self.casting, {}))

    def evaluate(self, values: Values) -> None:
        source, held = values.scope.types[self.source].element, values[self.source]
        if self.casting is Casting.BITS:
            values[self.result] = self._reinterpreted(source, held, self.source in values.scope.loose)
        elif self.element is Element.BOOL:
            values[self.result] = np.asarray(numerics.as_numbers(source, held) != 0).astype(self.element.dtype)
        elif self.element in FLOAT_DTYPES:
            values[self.result] = self._to_float(source, numerics.widened(source, held))
        else:
            values[self.result] = (
                self._truncated(numerics.widened(source, held)) if source.is_float else held.astype(self.element.dtype)
            )

    def _reinterpreted(self, source: Element, held: Array, is_loose: bool) -> Array:
        result = held.view(self.element.dtype)
        for element, bits in ((source, held), (self.element, result)):
            # Hardware may change a NaN's bits, and a signalling one has rules of its own.
            if element in FLOAT_DTYPES and np.isnan(numerics.widened(element, bits)).any():
                raise Undefined("reinterprets the bits of a NaN")
        if is_loose and not numerics.widened(source, held).all():
            raise Undefined("reinterprets a zero that may have either sign")
        return result

    def _to_float(self, source: Element, numbers: Array) -> Array:
        if source.is_integer and np.abs(numbers).max() >= 2.0**53:
            raise Undefined("converts more digits than the reference can check")
        # Targets differ in what they make of these, and Triton does not say.
        if self.element.is_fp8 and not (np.abs(numbers) <= numerics.largest(self.element)).all():
            raise Undefined(f"narrows a number that {self.element} cannot hold")
        towards_zero = self.casting is Casting.TOWARDS_ZERO
        return numerics.narrowed(self.element, numerics.rounded(self.element, numbers, towards_zero=towards_zero))

    def _truncated(self, numbers: Array) -> Array:
        low, high = self.element.exact_range
        if not ((np.trunc(numbers) >= low) & (np.trunc(numbers) < high + 1.0)).all():
            raise Undefined(f"converts a number that {self.element} cannot hold")
        return np.asarray(np.trunc(numbers)).astype(self.element.dtype)

    def traits(self, scope: Scope) -> Iterator[str]:
        source = scope.types[self.source].element
        yield from element_traits(self.element)
        if self.casting is not Casting.NEAREST:
            yield f"a cast by {self.casting}"
        if source.is_fp8 or self.element.is_fp8:
            yield f"a cast {'to' if self.element.is_fp8 else 'from'} fp8"

    def describe(self, scope: Scope) -> str:
        return f"{super().describe(scope)} to {self.element}"

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        yield Edit(names={self.result: self.source})

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, casting=Casting.NEAREST)
