"""Rewrites of a whole case, which the passes are made of."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count

from layoutfuzz.case import Case
from layoutfuzz.program.edits import Role
from layoutfuzz.program.step import Program, Step, walk
from layoutfuzz.program.types import MemoryType

Candidate = Callable[[], Case]  # made only when its turn comes; it may raise `Invalid`
Rewrite = Callable[[int, Step], Iterable[Step]]  # from a step's place in `all_steps`, and the step


@dataclass(frozen=True)
class Move:
    """A candidate that can be told again by its `key` after other changes, so that it is not tried after each."""

    key: Hashable
    make: Candidate

    def __call__(self) -> Case:
        return self.make()


def label(step: Step) -> Hashable:
    """What tells a step from the others, and mostly stays while they change."""
    return step.defined or (step.tag, step.operands, *(label(body[0]) for body in step.bodies.values() if body))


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


def renamed(program: Program, names: Mapping[str, str]) -> Program:
    return tuple(step.renamed(names) for step in program) if names else program


def rebuilt(case: Case, program: Program, **changes: int) -> Case:
    """Drops whatever has lost an operand, then whatever no longer serves a purpose."""
    while (pruned := _pruned(program)) != program:
        program = pruned
    return replace(case, steps=program, **changes)  # type: ignore[arg-type]


def _pruned(program: Program) -> Program:
    steps = list(walk(program))
    defined = {name for step in steps for name in step.defined}
    used = _used(steps)

    def keep(place: int, step: Step) -> list[Step]:
        return [step] if defined.issuperset(step.operands) and not step.is_idle(steps[:place], used) else []

    return rewritten(program, keep)


def _used(steps: list[Step]) -> set[str]:
    """Built up from the steps that have an effect, so that a variable which feeds only itself is not among them."""
    used: set[str] = set()
    idle = list(reversed(range(len(steps))))
    while True:
        still = []
        for place in idle:
            if steps[place].is_idle(steps[:place], used):
                still.append(place)
            else:
                used.update(steps[place].operands)
        if still == idle:
            return used
        idle = still


def without(case: Case, places: Iterable[int], keep_stores: bool = False) -> Case:
    """Whatever uses a dropped buffer goes too. Dropped tensors are loaded instead, for later steps that need them."""
    dropped = set(places)
    lost: set[str] = set()
    for place, step in enumerate(case.all_steps):
        buffers = (name for name in step.operands if isinstance(case.scope.types[name], MemoryType))
        if place in dropped or (not step.bodies and not lost.isdisjoint(buffers)):
            dropped.add(place)
            lost.update(step.defined)

    def rewrite(place: int, step: Step) -> Program:
        if place in dropped:
            return case.inputs_in_place_of(step)
        shows_lost = step.role is Role.OUTPUT and not lost.isdisjoint(step.operands)
        return () if shows_lost and not keep_stores else (step,)

    return rebuilt(case, rewritten(case.steps, rewrite))
