"""Which families of layouts each operation of a case moves data between."""

from dataclasses import fields

from layoutfuzz.case import Case
from layoutfuzz.layouts import Layout
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Step, walk
from layoutfuzz.program.types import MemoryType, TensorType, TmemType

ARROW = " -> "  # between the two families, in the keys of a summary's `tried`
# A step with no result writes to the first of these fields that it has.
_WRITTEN = ("accumulator", "memory", "buffer")


def layout_pairs(case: Case) -> list[tuple[str, str, str]]:
    """For each step under test: its operation, a family that it reads, and one that it writes.

    Global memory and scalars have no layout, so a step with one of them on one side has the same family on both.
    A loop or a call has the pairs of the steps inside it.
    """
    steps = case.tested_steps or [step for step in case.all_steps if step.operation in case.operations]
    return [(step.operation, *pair) for step in steps for pair in dict.fromkeys(_pairs(step, case.scope))]


def _pairs(step: Step, scope: Scope) -> list[tuple[str, str]]:
    if step.bodies:
        inner = [each for body in step.bodies.values() for each in walk(body)]
        inner = [each for each in inner if each.counts(scope)] or inner
        carried = [(family, family) for family in _families(step.defined, scope)]
        return carried + [pair for each in inner if not each.bodies for pair in _pairs(each, scope)]
    written = step.defined or tuple(getattr(step, key) for key in _WRITTEN if getattr(step, key, None))[:1]
    sources = _families(tuple(name for name in step.operands if name not in written), scope)
    named = [value.tag for each in fields(step) if isinstance(value := getattr(step, each.name), Layout)]
    results = _families(written, scope) + named
    if sources and results:
        return [(source, result) for source in sources for result in results]
    return [(family, family) for family in sources + results]


def _families(names: tuple[str, ...], scope: Scope) -> list[str]:
    types = (scope.types[name] for name in names)
    return [
        (each.tiling if isinstance(each, TmemType) else each.layout).tag
        for each in types
        if isinstance(each, TensorType | MemoryType)
    ]
