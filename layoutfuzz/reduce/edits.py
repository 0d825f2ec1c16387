"""Rewrites of a whole case, which the passes are made of."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count, islice

from layoutfuzz.case import Case
from layoutfuzz.ops import Allocate, AsyncCopy, AsyncWait, Call, Convert, Load, Store, TmemAllocate
from layoutfuzz.program.step import Program, Step, walk
from layoutfuzz.program.types import MemoryType, TensorType

Candidate = Callable[[], Case]  # made only when its turn comes; it may raise `Invalid`
Rewrite = Callable[[int, Step], Iterable[Step]]  # from a step's place in `all_steps`, and the step


def rewritten(program: Program, rewrite: Rewrite) -> Program:
    """Bodies are rewritten before the step that holds them."""
    places = count()

    def visit(steps: Program) -> Program:
        result: list[Step] = []
        for step in steps:
            place = next(places)
            bodies = {key: visit(body) for key, body in step.bodies.items()}
            result += rewrite(place, replace(step, **bodies) if bodies else step)
        return tuple(result)

    return visit(program)


def mapped(program: Program, change: Callable[[Step], Step]) -> Program:
    return rewritten(program, lambda _, step: [change(step)])


def substituted(program: Program, place: int, *steps: Step) -> Program:
    return rewritten(program, lambda index, step: steps if index == place else [step])


def spare_names(case: Case, wanted: int) -> list[str]:
    return list(islice((name for number in count() if (name := f"x{number}") not in case.scope.types), wanted))


def rebuilt(case: Case, program: Program, **changes: int) -> Case:
    """Drops whatever has lost an operand, then whatever no longer serves a purpose."""
    while (pruned := _pruned(program)) != program:
        program = pruned
    return replace(case, steps=program, **changes)  # type: ignore[arg-type]


def _pruned(program: Program) -> Program:
    steps = list(walk(program))
    defined = {name for step in steps for name in step.defined}
    used = {name for step in steps for name in step.operands}
    copied = {step.buffer for step in steps if isinstance(step, AsyncCopy)}
    stored: set[str] = set()

    def keep(_: int, step: Step) -> list[Step]:
        idle = type(step) is Load or step.operation == "view" or (isinstance(step, Allocate) and not step.source)
        if isinstance(step, Store):
            if step.source in stored:
                return []
            stored.add(step.source)
        if isinstance(step, AsyncWait) and step.buffer not in copied:
            return []
        unused = idle and step.defined and used.isdisjoint(step.defined)
        return [] if unused or not defined.issuperset(step.operands) or step == Call(()) else [step]

    return rewritten(program, keep)


def without(case: Case, places: Iterable[int], keep_stores: bool = False) -> Case:
    """Whatever uses a dropped buffer goes too. Dropped tensors are loaded instead, for later steps that need them."""
    dropped = set(places)
    lost: set[str] = set()
    for place, step in enumerate(case.all_steps):
        buffers = (name for name in step.operands if isinstance(case.scope.types[name], MemoryType))
        if place in dropped or (not step.bodies and not lost.isdisjoint(buffers)):
            dropped.add(place)
            lost.update(step.defined)

    def rewrite(place: int, step: Step) -> list[Step]:
        if place not in dropped:
            return [] if isinstance(step, Store) and step.source in lost and not keep_stores else [step]
        if isinstance(step, Allocate | TmemAllocate) and step.source:
            return []
        types = ((name, case.scope.types[name]) for name in step.defined)
        # What a conversion gives is as narrow as what it takes, and a later sum may need that.
        source = case.scope.definitions[step.source] if isinstance(step, Convert) else None
        span = source.span if isinstance(source, Load) else None
        tensors = ((name, each) for name, each in types if isinstance(each, TensorType))
        return [Load(name, each.element, each.shape, each.layout, span) for name, each in tensors]

    return rebuilt(case, rewritten(case.steps, rewrite))
