"""Loads and stores on global memory: how data enters a program, and how results reach a check."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import require
from layoutfuzz.layouts import Distributed, Linear, Shape
from layoutfuzz.layouts.bases import span
from layoutfuzz.program.data import Span
from layoutfuzz.program.edits import ANY_VALUE, Role
from layoutfuzz.program.features import Feature
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Program, Result, Step
from layoutfuzz.program.traits import COPIES_CHECKED, tensor_traits
from layoutfuzz.program.types import TensorType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter

MAX_PACK = 32  # registers that one `map_elementwise` call compares
_COPIES_DIFFER = 85  # stands in for an element whose register copies are not all alike


def from_storage(expression: str, element: Element) -> str:
    if element is Element.BOOL:
        return f"{expression} != 0"
    return _cast(expression, element, element)


def to_storage(expression: str, element: Element) -> str:
    return _cast(expression, element, element.storage)


def _cast(expression: str, element: Element, to: Element) -> str:
    if element.storage is element:
        return expression
    return f"{expression}.to({to.gluon}{', bitcast=True' if element.is_fp8 else ''})"


def declare_mask(scope: Scope, name: str, shape: Shape) -> None:
    scope.input(f"mask_{name}", Element.BOOL, shape, Span(0, 1))


def load_mask(kernel: KernelWriter, name: str, tensor: TensorType) -> str:
    return from_storage(kernel.load(f"mask_{name}", tensor.shape, tensor.layout), Element.BOOL)


def mask_of(values: Values, name: str) -> Array:
    return values.input(f"mask_{name}").astype(bool)


@dataclass(frozen=True)
class Load(Step, tag="load"):
    """A new input. Without a `span` its elements are distinct values from the whole of the type."""

    operation = "global"
    role = Role.INPUT

    result: Result
    element: Element
    shape: Shape
    layout: Distributed
    span: Span | None = None

    def infer(self, scope: Scope) -> None:
        if self.span:
            low, high = (-8, 8) if self.span.is_of_fp8_numbers(self.element) else self.element.exact_range
            fits = low <= self.span.low and self.span.high <= min(high, Element.I64.exact_range[1])
            require(fits, "span", f"{self.span.low} to {self.span.high}", f"{self.element} holds {low} to {high}")
        scope.define(self.result, TensorType(self.element, self.shape, self.layout))
        scope.input(f"in_{self.result}", self.element, self.shape, self.span)

    def emit(self, kernel: KernelWriter) -> None:
        loaded = kernel.load(f"in_{self.result}", self.shape, self.layout)
        kernel.line(f"{self.result} = {from_storage(loaded, self.element)}")

    def evaluate(self, values: Values) -> None:
        values[self.result] = values.input(f"in_{self.result}")

    def counts(self, scope: Scope) -> bool:
        return False

    def traits(self, scope: Scope) -> Iterable[str]:
        return tensor_traits(scope.tensor(self.result))

    def describe(self, scope: Scope) -> str:
        return f"{self.tag} of {scope.types[self.result]}"

    @cached_property
    def complexity(self) -> int:
        return super().complexity + (0 if self.span else ANY_VALUE)

    def retyped(self, old: Element, new: Element) -> Self:
        """The span narrows, so that a sum of all elements stays exact."""
        step, most = super().retyped(old, new), new.exact_range[1] // prod(self.shape)
        if self.element is old and self.span and self.span.high > most:
            return replace(step, span=Span(0, max(1, most)))
        return step


def loads_in_place_of(step: Step, scope: Scope) -> Program:
    """A new input for each tensor that `step` defines."""
    source = scope.definitions[step.operands[0]] if step.operands else None
    loads = []
    for name in step.defined:
        if isinstance(tensor := scope.types[name], TensorType):
            # Data that was only moved about is as narrow as before, and a later sum may need that.
            moved = isinstance(source, Load) and (source.element, source.shape) == (tensor.element, tensor.shape)
            span = source.span if moved and isinstance(source, Load) else None
            loads.append(Load(name, tensor.element, tensor.shape, tensor.layout, span))
    return tuple(loads)


@dataclass(frozen=True)
class MaskedLoad(Load, tag="masked-load"):
    """A random half of the elements are loaded, and the rest are 1."""

    role = Role.OTHER

    def infer(self, scope: Scope) -> None:
        super().infer(scope)
        declare_mask(scope, self.result, self.shape)

    def emit(self, kernel: KernelWriter) -> None:
        mask = load_mask(kernel, self.result, kernel.scope.tensor(self.result))
        loaded = kernel.call("gl.load", kernel.pointers(f"in_{self.result}", self.shape, self.layout), mask, other=1)
        kernel.line(f"{self.result} = {from_storage(loaded, self.element)}")

    def evaluate(self, values: Values) -> None:
        super().evaluate(values)
        values[self.result] = np.where(mask_of(values, self.result), values[self.result], self.element.dtype.type(1))

    def counts(self, scope: Scope) -> bool:
        return True

    def traits(self, scope: Scope) -> Iterable[str]:
        return (self.tag, *super().traits(scope))

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield Load(self.result, self.element, self.shape, self.layout, self.span)


@dataclass(frozen=True)
class Store(Step, tag="store"):
    """An output. `gl.store` writes one copy of a repeated element; with `copies`, every copy is checked."""

    operation = "global"
    role = Role.OUTPUT

    source: Name
    copies: bool = False

    def infer(self, scope: Scope) -> None:
        scope.output(f"out_{self.source}", self.source, copies=self.copies)

    def emit(self, kernel: KernelWriter) -> None:
        port, value = kernel.scope.ports[f"out_{self.source}"], kernel.scope.types[self.source]
        stored = to_storage(self.source, port.element)
        assert port.layout
        if self.copies:
            spread = port.layout.with_copies()
            if isinstance(value, TensorType):
                known_order = value.layout.fixed_register_order
                merged = _merge_register_copies(kernel, stored, port.layout) if known_order else stored
                # The conversion only relabels the threads, so each stores the very copy that it holds.
                relabelled = kernel.call(
                    "gl.convert_layout", merged, f"gl.SliceLayout(0, {kernel.layout(spread)})", True
                )
                stored = f"gl.expand_dims({relabelled}, 0)"
            # A term for each dimension would take longer to compile than most operations under test.
            numbers = f"gl.arange(0, {prod(spread.shape)}).reshape({list(spread.shape)})"
            pointers = f"{kernel.base(port.name)} + {kernel.call('gl.set_auto_layout', numbers, spread)}"
        elif isinstance(value, TensorType):
            pointers = kernel.pointers(port.name, value.shape, value.layout)
        else:
            pointers = kernel.base(port.name)
        kernel.line(f"gl.store({pointers}, {stored})")

    def evaluate(self, values: Values) -> None:
        values.output(f"out_{self.source}")[...] = values[self.source]

    def counts(self, scope: Scope) -> bool:
        return False

    def needs(self, scope: Scope) -> Feature | None:
        value = scope.types[self.source]
        relabels_ctas = self.copies and isinstance(value, TensorType) and value.linear.repeats("block")
        return Feature.CTA_COPIES if relabels_ctas else None

    def traits(self, scope: Scope) -> Iterable[str]:
        return (COPIES_CHECKED,) if self.copies else ()

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.copies:
            yield replace(self, copies=False)

    def fallback(self, scope: Scope) -> Program:
        return (Store(self.source),) if self.copies else ()

    def is_idle(self, earlier: Sequence[Step], used: Set[str]) -> bool:
        return any(isinstance(step, Store) and step.source == self.source for step in earlier)


def _merge_register_copies(kernel: KernelWriter, value: str, layout: Linear) -> str:
    """Spoils each element whose copies within one thread differ, since a conversion looks only at the first."""
    repeated = [1 << bit for bit, step in enumerate(layout.flat("register")) if not step and 1 << bit < MAX_PACK]
    if not repeated or Feature.REPEATED_REGISTERS not in kernel.features:
        return value
    pack, others = 2 * repeated[-1], span(repeated)[1:]
    results = [f"r{first}" for first in range(pack)]
    for first in (first for first in range(pack) if not first & sum(repeated)):
        alike = " & ".join(f"(r{first} == r{first | other})" for other in others)
        results[first] = f"gl.where({alike}, r{first}, {_COPIES_DIFFER})"
    merge = kernel.helper(
        f"merge{sum(repeated)}", [f"r{index}" for index in range(pack)], [f"return {', '.join(results)}"]
    )
    return kernel.call("gl.map_elementwise", merge, value, pack=pack) + "[0]"


@dataclass(frozen=True)
class MaskedStore(Step, tag="masked-store"):
    """A random half of the elements are stored, and the rest of the output must stay untouched."""

    operation = "global"
    function = "gl.store"

    source: Name

    def infer(self, scope: Scope) -> None:
        declare_mask(scope, f"for_{self.source}", scope.tensor(self.source).shape)
        scope.output(f"part_{self.source}", self.source)

    def emit(self, kernel: KernelWriter) -> None:
        tensor = kernel.scope.tensor(self.source)
        pointers = kernel.pointers(f"part_{self.source}", tensor.shape, tensor.layout)
        mask = load_mask(kernel, f"for_{self.source}", tensor)
        kernel.line(kernel.call(self.function, pointers, to_storage(self.source, tensor.element), mask))

    def evaluate(self, values: Values) -> None:
        mask = mask_of(values, f"for_{self.source}")
        values.output(f"part_{self.source}")[mask] = values[self.source][mask]

    def traits(self, scope: Scope) -> Iterable[str]:
        return (self.tag,)
