"""After a shape has changed somewhere, makes the shapes and layouts that depend on it follow."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any

from layoutfuzz.case import Case
from layoutfuzz.errors import Invalid
from layoutfuzz.layouts import Shape
from layoutfuzz.layouts.bases import replaced
from layoutfuzz.ops import Allocate, Histogram, Load, Reinterpret, Reshape, ReshapeView, SharedStore, SliceView
from layoutfuzz.program.data import Span
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Program, Step, walk
from layoutfuzz.program.types import BufferType, ScalarType
from layoutfuzz.reduce.edits import mapped, rebuilt
from layoutfuzz.reduce.resizing import Resize, resized


def refitted(
    case: Case, program: Program, shapes: Mapping[str, Shape] | None = None, how: Resize = Resize.TIGHT
) -> Case:
    """`program` differs from `case`'s in its shapes or views. `shapes` gives more results a new one, by name."""
    program = mapped(program, lambda step: _with_shape(step, shapes or {}))
    # Buffers come first, because a tensor that is stored must have its buffer's shape.
    scope, fitted = Scope(case.num_warps, case.num_ctas), {}
    for step in walk(program):
        if not step.bodies and any(isinstance(case.scope.types[name], BufferType) for name in step.defined):
            fitted[step] = _fit(case, scope, step, how)
            scope.add(replace(fitted[step], source=None) if isinstance(step, Allocate) else fitted[step])  # type: ignore[call-arg]
    stored = {step.source: scope.lookup(step.buffer) for step in walk(program) if isinstance(step, SharedStore)}
    stored |= {
        step.source: scope.lookup(step.result) for step in walk(program) if isinstance(step, Allocate) and step.source
    }
    wanted = {name: buffer.shape for name, buffer in stored.items() if isinstance(buffer, BufferType)}
    bins = {step.source: step.bins for step in walk(program) if isinstance(step, Histogram)}

    def fit(step: Step) -> Step:
        if isinstance(step, Load) and step.result in bins:
            step = replace(step, span=Span(0, bins[step.result] - 1))
        if step in fitted or step.bodies:
            return fitted.get(step, step)
        step = _fit(case, scope, _with_shape(step, wanted), how)
        if step.defined:
            scope.add(step)
        return step

    return rebuilt(case, mapped(program, fit))


def _with_shape(step: Step, shapes: Mapping[str, Shape]) -> Step:
    shape = shapes.get(step.defined[0]) if step.defined else None
    if shape and isinstance(step, Histogram):
        return replace(step, bins=shape[0])
    return replace(step, shape=shape) if shape and hasattr(step, "shape") else step  # type: ignore[call-arg]


def _fit(case: Case, scope: Scope, step: Any, how: Resize) -> Step:
    source = (
        scope.lookup(step.operands[0]) if step.operands and not isinstance(step, Allocate) and step.defined else None
    )
    if isinstance(source, ScalarType):
        raise Invalid("uses a scalar")
    if source and isinstance(step, Reshape | ReshapeView | Reinterpret):
        element = getattr(step, "element", source.element)
        step = replace(step, shape=_with_size(step.shape, prod(source.shape) * source.element.bytes // element.bytes))
    if source and isinstance(step, SliceView) and step.dim < len(source.shape):
        old_size, size = (
            case.scope.buffer(case.scope.definitions[step.result].operands[0]).shape[step.dim],
            source.shape[step.dim],
        )
        length = max(1, step.length * size // old_size)
        step = replace(step, length=length, start=step.start * size // old_size // length * length)
    if not hasattr(step, "layout"):
        return step  # type: ignore[no-any-return]
    old = case.scope.types[step.result]
    assert not isinstance(old, ScalarType)
    shape = (step.bins,) if isinstance(step, Histogram) else getattr(step, "shape", None) or source.shape  # type: ignore[union-attr]
    rank = step.layout.rank
    return replace(step, layout=resized(step.layout, old.shape[-rank:], shape[-rank:], how))  # type: ignore[no-any-return]


def _with_size(shape: Shape, size: int) -> Shape:
    while prod(shape) > max(size, 1):
        shape = replaced(shape, shape.index(max(shape)), max(shape) // 2)
    return replaced(shape, 0, shape[0] * max(1, size // prod(shape)))
