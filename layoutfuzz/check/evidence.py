"""Runs a failing case again, to learn every wrong element and whose value each one holds."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from layoutfuzz.case import Case
from layoutfuzz.check.checker import Checker
from layoutfuzz.check.comparison import differences, likeliest_start, misplaced
from layoutfuzz.check.launches import initial_memory, launches
from layoutfuzz.check.setup import Setup
from layoutfuzz.compiler.client import Compiler, request_for
from layoutfuzz.compiler.messages import Binary, Stage
from layoutfuzz.elements import Array, Element, as_bits
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.engines.runs import Run
from layoutfuzz.errors import Invalid, Unsupported
from layoutfuzz.layouts import Shape
from layoutfuzz.layouts.bases import flatten, span
from layoutfuzz.ops import Load
from layoutfuzz.outcome import Kind, Outcome
from layoutfuzz.program.data import marker
from layoutfuzz.program.numerics import as_numbers
from layoutfuzz.program.ports import Port
from layoutfuzz.program.step import Step


@dataclass(frozen=True)
class Origin:
    name: str  # of a parameter of the kernel, or of a buffer
    shape: Shape
    element: int  # row-major


@dataclass(frozen=True)
class Slip:
    """One wrong element, in the first input, trip and copy that has it wrong."""

    got: str
    expected: str
    copy: int
    unwritten: bool
    origin: Origin | None  # the only element that has this value on every input


@dataclass(frozen=True)
class Wrong:
    name: str
    shape: Shape
    slips: dict[int, Slip]  # by row-major element


@dataclass(frozen=True)
class Evidence:
    outcome: Outcome
    wrong: tuple[Wrong, ...] = ()
    distinct: bool = False  # whether the inputs were replaced by distinct values


@dataclass(frozen=True)
class _Contents:
    name: str
    element: Element
    shape: Shape
    values: Array  # by input, trip, copy and element


def examine(setup: Setup, case: Case, *, assemble: bool) -> Evidence:
    with closing(Compiler(setup.compiler)) as compiler:
        outcome = Checker(setup, compiler, None).check(case, assemble=assemble)
        if not outcome.failure or outcome.failure.kind is not Kind.WRONG_RESULT:
            return Evidence(outcome)
        binary = compiler.compile(request_for(case, case.kernel(setup.features).module, setup.target, Stage.ASSEMBLY))
    if not isinstance(binary, Binary):
        return Evidence(outcome)
    if case.scope.arrays:
        return Evidence(outcome, tuple(_wrong_in_arrays(case, binary, outcome.failure.round)))
    plain = _wrong_elements(case, binary)
    # Shrinking leaves small numbers that many elements share. Other inputs need no other kernel.
    widened, distinct = replace(case, steps=tuple(map(_without_span, case.steps))), None
    with suppress(Invalid, Unsupported):
        distinct = _wrong_elements(widened, binary) if widened != case else None
    if not distinct:
        return Evidence(outcome, plain)
    if any(slip.origin for wrong in distinct for slip in wrong.slips.values()):
        return Evidence(outcome, distinct, distinct=True)
    # No value has merely moved, so any match among the small numbers is chance.
    return Evidence(outcome, tuple(map(_untraced, plain)))


def _wrong_in_arrays(case: Case, binary: Binary, launch: int) -> Iterator[Wrong]:
    """A computed value is seldom a copy, so none is traced to its source."""
    values, (run,) = case.rounds[launch], run_emulated(binary, [launches(case, binary)[launch]])
    for port in case.scope.arrays:
        got, before = run.memory[port.name].view(port.element.dtype), values.initial(port.name).ravel()
        right = values.expected.get(port.name, before).ravel()
        untouched = (as_bits(got) == as_bits(before)) & (port.pattern is None)
        shown = as_numbers(port.element, got), as_numbers(port.element, right)
        slips = {
            int(at) - port.skew: Slip(str(shown[0][at]), str(shown[1][at]), 0, bool(untouched[at]), None)
            for at in differences(values, port.name, got, right)
            if at >= port.skew
        }
        if slips:
            yield Wrong(port.name, (len(got) - port.skew,), slips)


def _without_span(step: Step) -> Step:
    if isinstance(step, Load):
        return replace(step, span=None)
    return replace(step, **{key: tuple(map(_without_span, body)) for key, body in step.bodies.items()})


def _untraced(wrong: Wrong) -> Wrong:
    return replace(wrong, slips={element: replace(slip, origin=None) for element, slip in wrong.slips.items()})


def _wrong_elements(case: Case, binary: Binary) -> tuple[Wrong, ...]:
    runs = run_emulated(binary, [initial_memory(values) for values in case.rounds])
    if runs[-1].fault:
        return ()
    inputs = [
        _of_port(case.scope.ports[name], [values.inputs[name] for values in case.rounds])
        for name in case.rounds[0].inputs
    ]
    compared = (_compare(right, got, inputs) for right, got in (*_outputs(case, runs), *_buffers(case, runs)))
    return tuple(wrong for wrong in compared if wrong.slips)


def _of_port(port: Port, arrays: list[Array]) -> _Contents:
    shape = port.shape[1 + port.copies :] or (1,)
    values = np.stack([array.reshape(port.shape[0], -1, prod(shape)) for array in arrays])
    return _Contents(port.name, port.element, shape, values)


def _outputs(case: Case, runs: list[Run]) -> Iterator[tuple[_Contents, Array]]:
    for name, port in case.scope.ports.items():
        right = _of_port(port, [(values.inputs | values.expected)[name] for values in case.rounds])
        yield right, _of_port(port, [run.memory[name].view(port.element.dtype) for run in runs]).values


def _buffers(case: Case, runs: list[Run]) -> Iterator[tuple[_Contents, Array]]:
    """Each CTA counts as a copy, in which the parts of the other CTAs are right."""
    for index, first in enumerate(case.rounds[0].placements):
        name = first.step.operands[0]
        buffer, placements = case.scope.buffer(name), [values.placements[index] for values in case.rounds]
        offset, block = (
            span(flatten(basis, buffer.shape) for basis in each) for each in buffer.layout.bases(buffer.shape)
        )
        held, ctas = block[:, None] ^ offset, np.arange(len(block))[:, None]
        right = np.zeros((len(runs), 1, len(block), prod(buffer.shape)), buffer.element.dtype)
        for number, placement in enumerate(placements):
            right[number, 0][:, held] = placement.values
        got, size = right.copy(), buffer.element.bytes
        for number, (placement, run) in enumerate(zip(placements, runs, strict=True)):
            if run.shared is None or run.shared.shape[1] // size <= placement.offsets[-1]:
                continue
            if misplaced(placement, run.shared):
                memory = run.shared[:, : run.shared.shape[1] // size * size].copy().view(right.dtype)
                start = likeliest_start(as_bits(memory)[0], placement.offsets, as_bits(placement.values)[0])
                got[number, 0][ctas, held] = memory[:, start + placement.offsets]
        yield _Contents(name, buffer.element, buffer.shape, right), got


def _compare(right: _Contents, got: Array, inputs: list[_Contents]) -> Wrong:
    differs = as_bits(got) != as_bits(right.values)
    elements = np.flatnonzero(differs.any((0, 1, 2)))
    if not len(elements):
        return Wrong(right.name, right.shape, {})
    rounds, trips, copies = np.unravel_index(differs.reshape(-1, got.shape[-1]).argmax(0)[elements], got.shape[:-1])
    held = got[:, trips, copies, elements]
    unwritten = (as_bits(held) == as_bits(marker(right.element, (1,)))).all(0)
    origins: dict[int, Origin] = {}
    for source in reversed([*inputs, right]):
        if source.element is right.element:
            origins |= _origins(held, source)
    expected = right.values[rounds, trips, copies, elements]
    slips = {
        int(element): Slip(
            str(held[rounds[at], at]), str(expected[at]), int(copies[at]), bool(unwritten[at]), origins.get(at)
        )
        for at, element in enumerate(elements)
    }
    return Wrong(right.name, right.shape, slips)


def _origins(held: Array, source: _Contents) -> dict[int, Origin]:
    """For each column of `held` that just one element of `source` matches on every input, that element."""

    def keys(columns: Array) -> Array:
        return np.ascontiguousarray(as_bits(columns).T).view(f"V{len(columns) * columns.itemsize}").ravel()

    known, first, counts = np.unique(
        keys(source.values[:, :, 0].reshape(len(held), -1)), return_index=True, return_counts=True
    )
    places = np.minimum(np.searchsorted(known, keys(held)), len(known) - 1)
    return {
        int(at): Origin(source.name, source.shape, int(first[places[at]]) % prod(source.shape))
        for at in np.flatnonzero((known[places] == keys(held)) & (counts[places] == 1))
    }
