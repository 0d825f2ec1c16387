"""Variables that loops and branches bind again, and what becomes of the values that nothing has used."""

from layoutfuzz.elements import Element
from layoutfuzz.ops import Assign, Copy, Operator
from layoutfuzz.program.types import Numbers, of_element
from layoutfuzz.strategies.computed import memory, values
from layoutfuzz.strategies.computed.draft import Draft

_FOLDS = {
    Operator.ADD: 10,
    Operator.MULTIPLY: 2,
    Operator.MAXIMUM: 2,
    Operator.MINIMUM: 1,
    Operator.SUBTRACT: 2,
    Operator.XOR: 1,
}


def variable(draft: Draft, wanted: Numbers, reuse_percent: int = 30) -> str:
    """One of that type from outside the open loop or branch, which must be within the function."""
    choose, wanted = draft.choose, of_element(wanted.element, wanted)
    outside = [name for body in draft.bodies[draft.floor : -1] for name in body.live if draft.type_of(name) == wanted]
    if (own := [name for name in outside if name in draft.variables]) and choose.chance(reuse_percent):
        return choose.one_of(own)
    depths = [depth - 1 for depth in draft.loops] or [len(draft.bodies) - 2]
    with draft.at_depth(
        choose.one_of((depths[0], *depths, len(draft.bodies) - 2) if not draft.body.is_loop else (depths[0], *depths))
    ):
        if found := draft.live(lambda each: each == wanted, 35):
            name = draft.add(Copy(draft.name("acc"), found))
        elif choose.chance(15) or not values.is_number(wanted.element):
            name = memory.load(draft, wanted.element, wanted.shape, memory.small_numbers(wanted.element))
        else:
            name = draft.full(wanted.element, wanted.shape, choose.weighted({"0": 6, "1": 3, "2": 1}), "acc")
        draft.variables.add(name)
        return draft.keep(name)


def _folding(draft: Draft, element: Element) -> Operator:
    return draft.choose.weighted({each: weight for each, weight in _FOLDS.items() if each.rule.accepts(element)})


def accumulate(draft: Draft, name: str) -> None:
    own = draft.type_of(name)
    total = variable(draft, own)
    if not own.element.is_fp8 and draft.loops and draft.choose.chance(5):
        # Two accumulators take turns.
        other = variable(draft, own, 0)
        draft.add(Assign((total, other), (draft.apply(_folding(draft, own.element), other, name), total)))
        return
    if not own.element.is_fp8 and draft.choose.chance(88):
        name = draft.apply(_folding(draft, own.element), total, name)
    draft.add(Assign((total,), (name,)))


def add_shuffle(draft: Draft) -> None:
    """A few variables of one type are copied, swapped and computed from each other."""
    choose, wanted = draft.choose, draft.type_of(values.value(draft))
    names = list(dict.fromkeys(variable(draft, wanted, 20) for _ in range(choose.between(2, 3))))
    pool = list(names)
    for _ in range(choose.between(2, 4)):
        targets = choose.shuffled(names)[: choose.weighted({1: 3, 2: 1})]
        if len(pool) == len(names) or choose.chance(30):
            pool.append(draft.apply(_folding(draft, wanted.element), choose.one_of(names), choose.one_of(pool)))
        sources = (choose.one_of([each for each in pool if each != target]) for target in targets)
        draft.add(Assign(targets, tuple(sources)))


def stepping(draft: Draft, loop: int) -> str:
    """An i32 that changes by a constant at the end of each trip of that loop."""
    with draft.at_depth(draft.choose.one_of([depth for depth in draft.loops if depth <= loop]) - 1):
        name = draft.keep(draft.full(Element.I32, (), draft.choose.one_of(("0", "1", "2", "-1")), "k"))
        draft.variables.add(name)
    with draft.at_end_of(loop):
        step = draft.choose.one_of(("1", "1", "2", "3", "-1"))
        draft.add(Assign((name,), (draft.apply(Operator.ADD, name, step),)))
    return name


def leaves(draft: Draft) -> list[str]:
    return [name for name in draft.body.live if name not in draft.used]


def use_leaves(draft: Draft) -> None:
    """Only leaves are stored: a store anchors a layout, and would hide what the layout passes do."""
    is_nested = len(draft.bodies) - 1 > draft.floor
    # A loop's stores through descriptors have a pipeline of their own.
    carried_percent = 80 if draft.body.is_loop and not draft.has("descriptor") else 50
    for name in leaves(draft):
        if is_nested and (not draft.may_store or draft.choose.chance(carried_percent)):
            accumulate(draft, name)
        else:
            memory.store(draft, name)
