"""Passes that cut down what a computed program does: its outputs, and the expressions that lead to them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from layoutfuzz.case import Case
from layoutfuzz.program.edits import Edit, Role, spare_names
from layoutfuzz.program.step import Program, Step, walk
from layoutfuzz.program.types import BlockType, DescriptorType, Numbers, PointerType
from layoutfuzz.reduce.edits import Move, label, rebuilt, renamed, rewritten, substituted

_RUNS_OF_A_WARP = 256  # elements; four for each of 64 lanes


def _writes(case: Case) -> list[Step]:
    """The steps that change global memory."""
    effects = (step for step in case.all_steps if not (step.is_pure or step.bodies or step.rebinds))
    types = case.scope.types
    return [
        step for step in effects if any(isinstance(types[name], PointerType | DescriptorType) for name in step.operands)
    ]


def _without_writes(case: Case, kept: Sequence[Step] = ()) -> Program:
    dropped = [step for step in _writes(case) if step not in kept and not step.defined]
    return rewritten(case.steps, lambda _, step: [] if step in dropped else [step])


def only_outputs(case: Case, wanted: Sequence[Step]) -> Case:
    """Just the writes that are among these steps, or that depend on one of them."""
    reached = {name for step in wanted for name in step.defined}
    for step in case.all_steps * 2:  # a loop can carry a value back
        if not reached.isdisjoint(step.operands):
            reached.update(step.defined, step.rebinds)
    kept = [step for step in _writes(case) if step in wanted or not reached.isdisjoint(step.operands)]
    return rebuilt(case, _without_writes(case, kept))


def keep_one_output(case: Case) -> Iterator[Move]:
    for step in _writes(case):
        yield Move(label(step), partial(only_outputs, case, [step]))


def drop_effects(case: Case) -> Iterator[Move]:
    """Writes, assignments, loops and the like, the latest first. What is pure goes by itself once nothing needs it."""
    for place, step in reversed(list(enumerate(case.all_steps))):
        if not step.is_pure and step.role is not Role.INPUT:
            yield Move(label(step), partial(_without_step, case, place))


def _without_step(case: Case, place: int) -> Case:
    return rebuilt(case, substituted(case.steps, place))


def _inputs_of(case: Case, steps: Iterable[Step]) -> Iterator[str]:
    """The numbers that these steps use, among them those that their pointers are made of."""
    for name in (name for step in steps for name in step.operands):
        if isinstance(case.scope.types[name], Numbers):
            yield name
        else:
            yield from _inputs_of(case, [case.scope.definitions[name]])


def store_earlier(case: Case) -> Iterator[Move]:
    """One plain store takes the place of all writes. It shows what a write or branch used, or a value before that."""
    used = list(_inputs_of(case, [*_writes(case), *(step for step in case.all_steps if step.bodies)]))
    makers = [step for step in case.all_steps if not set(used).isdisjoint((*step.defined, *step.rebinds))]
    for name in dict.fromkeys((*_inputs_of(case, makers), *used)):
        if name in case.scope.rebound or case.scope.definitions[name] in case.tested_steps:
            yield Move(name, partial(_showing, case, name))


def store_in_runs(case: Case) -> Iterator[Move]:
    """Shows an unusual step's result, repeated until each thread holds a run of its elements.

    An analysis that is wrong about runs does harm only then. A product or a gather may serve just to bring that about.
    """
    for step in case.tested_steps:
        for name in step.defined if step.is_pure and any(step.traits(case.scope)) else ():
            value = case.scope.types[name]
            if type(value) is BlockType:
                yield Move(name, partial(_showing, case, name, _RUNS_OF_A_WARP * case.num_warps // value.size))


def _showing(case: Case, name: str, copies: int = 1) -> Case:
    """A variable is shown as it ends up."""
    program, store = _without_writes(case), case.output_of(name, copies)
    if name in case.scope.rebound:
        program += store.steps
    else:
        program = rewritten(program, lambda _, step: (step, *store.steps) if name in step.defined else [step])
    return _shared(case, store.ahead + program, store.steps)


def replace_values(case: Case) -> Iterator[Move]:
    """A constant, an argument or a plain load takes the place of a whole expression, the latest first."""
    for place, step in reversed(list(enumerate(case.all_steps))):
        for name in step.defined:
            for number, edit in enumerate(case.values_in_place_of(name)):
                yield Move((name, number), partial(_redefined, case, place, name, edit))


def _redefined(case: Case, place: int, name: str, edit: Edit) -> Case:
    """The old step stays for as long as it has another result or an effect."""
    old = case.all_steps[place].renamed({name: spare_names(case.scope, 1, "t")[0]})
    program = renamed(substituted(case.steps, place, old, *edit.steps), edit.names)
    return _shared(case, edit.ahead + program, edit.steps)


def share_values(case: Case) -> Iterator[Move]:
    yield Move(len(case.all_steps), partial(_shared, case, case.steps, case.all_steps))


def _shared(case: Case, program: Program, among: Iterable[Step]) -> Case:
    """Each of the steps `among` gives way to an earlier one that computes the same."""
    optional = {name for step in among for name in step.defined}
    variables = {name for step in walk(program) for name in step.rebinds}
    names: dict[str, str] = {}

    def visit(steps: Program, known: dict[Step, str]) -> None:
        for step in steps:
            for body in step.bodies.values():
                visit(body, dict(known))
            if step.is_pure and len(step.defined) == 1 and variables.isdisjoint((*step.defined, *step.operands)):
                (name,) = step.defined
                first = known.setdefault(step.renamed(names | {name: "x"}), name)
                if first != name and name in optional:
                    names[name] = first

    visit(program, {})
    kept = rewritten(program, lambda _, step: [step] if names.keys().isdisjoint(step.defined) else [])
    return rebuilt(case, renamed(kept, names))
