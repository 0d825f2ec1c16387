"""Reductions and scans: alone, joined to arithmetic, and carried through loops."""

from layoutfuzz.elements import Element
from layoutfuzz.ops import Combiner, Cumulate, ExpandDims, Fold, Folding, Operator, Reduce, Scan
from layoutfuzz.program.data import Span
from layoutfuzz.strategies.computed import indices, memory, values, variables
from layoutfuzz.strategies.computed.draft import Draft


def _summable(draft: Draft) -> str:
    """People widen halves before they add them up."""
    name = values.tensor(draft)
    if draft.is_plain and draft.choose.chance(10):
        name = values.flattened(draft, name)
    own = draft.type_of(name)
    return (
        draft.cast(name, Element.FP32)
        if own.element.is_float and own.element.bits == 16 and draft.choose.chance(75)
        else name
    )


def _outer_product(draft: Draft) -> str:
    """Summed along its middle axis it is a matrix product, and the compiler may make it one."""
    element, (m, k, n) = draft.element(values.is_number), (draft.choose.one_of((16, 16, 16, 8)) for _ in range(3))
    left, right = (
        memory.load(draft, element, (m, k)),
        memory.load(draft, element, (k, n), memory.small_numbers(element)),
    )
    sides = (draft.add(ExpandDims(draft.name(), name, axis)) for name, axis in ((left, 2), (right, 0)))
    return draft.apply(Operator.MULTIPLY, *sides)


def _combined(draft: Draft, name: str, combiners: list[Combiner]) -> tuple[tuple[str, ...], tuple[str, ...], Combiner]:
    own = draft.type_of(name)
    combiner = draft.choose.one_of([each for each in combiners if each.accepts(each is Combiner.AFFINE, own.element)])
    sources: tuple[str, ...] = (name,)
    if combiner.arity == 2:
        second = (
            indices.index_value(draft, own.shape)
            if draft.choose.chance(50)
            else memory.load(draft, Element.I32, own.shape)
        )
        sources = (second, name) if combiner is Combiner.AFFINE else (name, second)
    return tuple(draft.name() for _ in sources), sources, combiner


def _add_running(draft: Draft) -> None:
    """As in a norm or an online softmax: each trip loads a tile, and folds what it reduces to into a variable."""
    element, shape = draft.element(values.is_number), draft.shape() or draft.shape(1)
    foldings = (Folding.SUM, Folding.SUM, Folding.MAX, Folding.MIN)
    axis = len(shape) - 1 if draft.choose.chance(80) else 0
    reduced = Fold(draft.name(), memory.load(draft, element, shape), axis, draft.choose.one_of(foldings))
    variables.accumulate(draft, draft.add(reduced))


def add_reduce(draft: Draft) -> None:
    choose = draft.choose
    if draft.is_plain and draft.body.is_loop and choose.chance(40):
        _add_running(draft)
        return
    name = _outer_product(draft) if draft.is_plain and choose.chance(8) else _summable(draft)
    own = draft.type_of(name)
    axis = (
        1 if len(own.shape) == 3 and choose.chance(60) else choose.one_of((len(own.shape) - 1, *range(len(own.shape))))
    )
    if draft.is_plain and choose.chance(20):
        results, sources, combiner = _combined(draft, name, [each for each in Combiner if each.commutes])
        draft.add(Reduce(results, sources, axis, combiner))
    else:
        folding = choose.one_of(
            [
                each
                for each in (Folding.SUM,) * 3 + (Folding.MAX, *Folding)
                if each.accepts(own.element, draft.scope.language)
            ]
        )
        is_whole = draft.is_plain and not folding.finds_place and choose.chance(10)
        results = (
            draft.add(
                Fold(draft.name(), name, None if is_whole else axis, folding, draft.is_plain and choose.chance(15))
            ),
        )
    kept = [draft.keep(result) for result in results]
    # As in a softmax, the result goes back to what it came from.
    if len(own.shape) <= 2 and len(own.shape) > len(draft.type_of(kept[0]).shape) and choose.chance(20):
        back = indices.expanded(draft, kept[0], own.shape, 1 - axis) if draft.type_of(kept[0]).shape else kept[0]
        draft.keep(draft.apply(Operator.SUBTRACT, name, draft.cast(back, own.element)))


def add_scan(draft: Draft) -> None:
    choose, name = draft.choose, _summable(draft)
    own = draft.type_of(name)
    axis, reverse = choose.below(len(own.shape)), choose.chance(30)
    if choose.chance(45):
        results, sources, combiner = _combined(draft, name, [*Combiner])
        draft.add(Scan(results, sources, axis, combiner, reverse))
    else:
        multiplies = choose.chance(20)
        if multiplies:
            name = draft.apply(
                Operator.SUBTRACT, draft.scaled(memory.load(draft, own.element, own.shape, Span(0, 1)), 2), "1"
            )
        results = (draft.add(Cumulate(draft.name(), name, axis, multiplies, reverse)),)
    for result in results:
        draft.keep(result)
