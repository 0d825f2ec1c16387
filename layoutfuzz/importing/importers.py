"""One function for each TTGIR operation that becomes a case. Each raises BadInput with the reason if it cannot."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput
from layoutfuzz.importing.drafts import Draft, pair_case
from layoutfuzz.importing.ttgir import Details
from layoutfuzz.importing.types import Typed
from layoutfuzz.layouts import Distributed, Shared, Slice
from layoutfuzz.layouts.bases import without
from layoutfuzz.ops import AsyncCopy, AsyncWait, Combiner, DirectLoad, Reduce, Scan, SharedStore
from layoutfuzz.ops.combiners import exact_span, must_not_overflow
from layoutfuzz.targets import Target


class Imported(NamedTuple):
    case: Case
    changes: tuple[str, ...] = ()  # how the case differs from the operation


def _tensor(typed: Typed | None) -> tuple[Typed, Distributed]:
    if typed is None or not isinstance(typed.layout, Distributed):
        raise BadInput("it lacks a tensor with a distributed layout")
    return typed, typed.layout


def _buffer(typed: Typed | None) -> tuple[Typed, Shared]:
    if typed is None or not isinstance(typed.layout, Shared):
        raise BadInput("it lacks a buffer with a shared layout")
    return typed, typed.layout


def _first(details: Details) -> Typed | None:
    return next(iter(details.operands), None)


def _buffer_changes(buffer: Typed) -> tuple[str, ...]:
    rotating = ("Gluon has no rotating layout, so the linear layout with the same placement stands in",)
    sliced = ("the last slice of the buffer stands for any of that size",)
    return rotating * buffer.is_rotating + sliced * (buffer.shape != buffer.allocated)


def convert(details: Details, target: Target) -> Imported:
    (tensor, source), (result, layout) = _tensor(_first(details)), _tensor(details.result)
    if result.shape != tensor.shape:
        raise BadInput("its two types differ in shape")
    return Imported(pair_case(source, layout, tensor.shape, tensor.element, target))


def load(details: Details, target: Target) -> Imported:
    (buffer, shared), (tensor, layout) = _buffer(_first(details)), _tensor(details.result)
    draft = _access(buffer, tensor, target)
    whole = draft.filled(buffer.element, buffer.allocated, shared)
    draft.read(draft.last_slice(whole, buffer.allocated, buffer.shape), tensor.shape, layout)
    return Imported(draft.case(), _buffer_changes(buffer))


def _access(buffer: Typed, tensor: Typed, target: Target) -> Draft:
    if buffer.shape != tensor.shape:
        raise BadInput("its two types differ in shape")
    return Draft(target, [(buffer.layout, buffer.allocated), (tensor.layout, tensor.shape)])


def store(details: Details, target: Target, step: Callable[[str, str], SharedStore] = SharedStore) -> Imported:
    # In the generic form the buffer is an operand.
    written = next((each for each in (details.result, *details.operands) if each and _is_buffer(each)), None)
    given = next((each for each in details.operands if not _is_buffer(each)), None)
    (buffer, shared), (tensor, layout) = _buffer(written), _tensor(given)
    draft, whole_shape = _access(buffer, tensor, target), buffer.allocated
    source = draft.load(buffer.element, tensor.shape, layout)
    whole = (draft.allocate if buffer.shape == whole_shape else draft.filled)(buffer.element, whole_shape, shared)
    draft.steps.append(write := step(draft.last_slice(whole, whole_shape, buffer.shape), source))
    if isinstance(write, AsyncCopy):
        draft.steps.append(AsyncWait(write.buffer))
    draft.read(whole, whole_shape, draft.plain(whole_shape, shared))
    return Imported(draft.case(), _buffer_changes(buffer))


def _is_buffer(typed: Typed) -> bool:
    return isinstance(typed.layout, Shared)


def allocate(details: Details, target: Target) -> Imported:
    (tensor, layout), (buffer, shared) = _tensor(_first(details)), _buffer(details.result)
    if not buffer.allocated == buffer.shape == tensor.shape:
        raise BadInput("its two types differ in shape")
    return Imported(pair_case(layout, shared, tensor.shape, tensor.element, target), _buffer_changes(buffer))


def copy(details: Details, target: Target, *, by_offsets: bool = False) -> Imported:
    """Our tensors are row-major in global memory, and a copy that needs them otherwise cannot be made."""
    with suppress(BadInput):
        return store(details, target, partial(DirectLoad, by_offsets=by_offsets) if target.is_amd else AsyncCopy)
    case, changes = store(details, target)
    return Imported(case, (*changes, "a plain store with the same layouts stands in for the copy"))


def _combiner(details: Details) -> Combiner:
    """The nearest of ours, since a lowering may have instructions of its own for a maximum or an XOR."""
    first, *others = details.operands
    if len(others) == 1 and Combiner.ARGMAX.accepts(1, others[0].element):
        liked = Combiner.ARGMAX
    elif any(name.startswith(("arith.max", "arith.min")) for name in details.body):
        liked = Combiner.MAX
    else:
        liked = Combiner.XOR if "arith.xori" in details.body else Combiner.SUM
    for combiner in (liked, Combiner.XOR):
        if combiner.accepts(0, first.element):
            return combiner
    raise BadInput(f"layoutfuzz cannot combine elements of type {first.element}")


def combine(details: Details, target: Target, *, is_scan: bool = False) -> Imported:
    (tensor, layout), axis = _tensor(_first(details)), details.axis
    if axis is None or axis >= len(tensor.shape):
        raise BadInput("its axis cannot be read")
    # Our combiner would have to bitcast fp8, which trips a bug that the user's own may never meet.
    operands = tuple(replace(each, element=Element.U8) if each.element.is_fp8 else each for each in details.operands)
    changes = ("bytes stand in for fp8",) * (operands != details.operands)
    details = replace(details, operands=operands)
    draft, combiner, shape = Draft(target, [(layout, tensor.shape)]), _combiner(details), tensor.shape

    def source(operand: Typed) -> str:
        small = combiner.adds and must_not_overflow(operand.element, overflow_checks=False)
        return draft.load(operand.element, shape, layout, exact_span(operand.element, shape[axis]) if small else None)

    sources = tuple(map(source, details.operands[: combiner.arity]))
    results = tuple(draft.name() for _ in sources)
    if is_scan:
        draft.steps.append(Scan(results, sources, axis, combiner, details.reverse))
    else:
        draft.steps.append(Reduce(results, sources, axis, combiner))
    for name in results:
        if is_scan:
            draft.watch(name, shape, layout)
        else:
            draft.watch(name, without(shape, axis), Slice(axis, layout) if len(shape) > 1 else None)
    changes += ("only its first operand is combined",) * (len(operands) > combiner.arity)
    return Imported(draft.case(), changes)


IMPORTERS: dict[str, Callable[[Details, Target], Imported]] = {
    "ttg.convert_layout": convert,
    "amdg.in_thread_transpose": convert,  # which Triton lowers as a conversion
    "ttg.local_alloc": allocate,
    "ttg.local_store": store,
    "ttg.local_load": load,
    "ttg.async_copy_global_to_local": copy,
    "amdg.buffer_load_to_local": partial(copy, by_offsets=True),
    "tt.reduce": combine,
    "tt.scan": partial(combine, is_scan=True),
}
