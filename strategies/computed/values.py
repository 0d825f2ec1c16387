"""Moves that make one value from others."""

from collections.abc import Callable
from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Shape
from layoutfuzz.layouts.bases import log2
from layoutfuzz.ops import (
    Assume,
    Broadcast,
    Cast,
    Casting,
    Count,
    Elementwise,
    ExpandDims,
    Flip,
    Join,
    Operator,
    Permute,
    Reshape,
    Rmw,
    Sort,
    Split,
    Take,
    Where,
)
from layoutfuzz.ops.elementwise import promoted
from layoutfuzz.program import numerics
from layoutfuzz.program.data import Span
from layoutfuzz.program.numerics import FLOAT_DTYPES
from layoutfuzz.program.patterns import Edges
from layoutfuzz.program.types import Numbers
from layoutfuzz.strategies.computed import indices, memory
from layoutfuzz.strategies.computed.draft import Draft

MAX_RANK = 4
_MOST_CASTS = 5  # of one loaded value
_MOST_SORTED = 256  # elements, since a sorting network is slow to compile


def is_number(element: Element) -> bool:
    return element.is_integer or element.is_float


def fresh(draft: Draft, element: Element, shape: Shape) -> str:
    if is_number(element) and draft.choose.chance(25 if draft.has("index") else 6):
        made = indices.index_value(draft, shape)
        return draft.cast(made if element.is_integer else draft.apply(Operator.REMAINDER, made, "4"), element)
    if shape and is_number(element) and draft.choose.chance(4):
        return draft.full(element, shape, draft.cast(draft.at_run_time(indices.any_scalar(draft)), element))
    return memory.load(draft, element, shape)


def value(
    draft: Draft,
    accepts: Callable[[Element], bool] = is_number,
    suits: Callable[[Shape], bool] = lambda _: True,
    shape: Callable[[], Shape] | None = None,
) -> str:
    """Mostly an earlier value. `shape` draws one that `suits`, for a new value."""
    found = draft.live(lambda each: accepts(each.element) and suits(each.shape), 70)
    return found or draft.keep(fresh(draft, draft.element(accepts), (shape or draft.shape)()))


def tensor(draft: Draft, accepts: Callable[[Element], bool] = is_number) -> str:
    return value(draft, accepts, bool, lambda: draft.shape() or draft.shape(1))


def like(draft: Draft, wanted: Numbers, *, exact: bool = False) -> str:
    """A value of that element. Unless `exact`, its shape need only broadcast to the one wanted."""

    def suits(each: Numbers) -> bool:
        if exact or each.shape == wanted.shape:
            return each.shape == wanted.shape
        return (len(each.shape) < 2 and set(each.shape) <= set(wanted.shape)) or _broadcasts(each.shape, wanted.shape)

    found = draft.live(lambda each: each.element is wanted.element and suits(each), 55) or draft.live(suits, 35)
    if not found:
        shape = (
            (draft.choose.one_of(wanted.shape),)
            if wanted.shape and not exact and draft.choose.chance(20)
            else wanted.shape
        )
        found = draft.keep(fresh(draft, wanted.element, shape))
    own = draft.type_of(found).shape
    if own and len(own) < len(wanted.shape):
        axis = draft.choose.one_of([axis for axis, size in enumerate(wanted.shape) if size == own[0]])
        found = indices.expanded(draft, found, wanted.shape, axis)
    return draft.cast(found, wanted.element)


def _broadcasts(small: Shape, large: Shape) -> bool:
    return len(small) == len(large) and all(one in (1, other) for one, other in zip(small, large, strict=True))


def add_index(draft: Draft) -> None:
    if draft.choose.chance(8):
        draft.add(Assume(draft.at_run_time(indices.any_scalar(draft)), draft.choose.chance(35)))
    match draft.choose.weighted({"value": 45, "load": 35, "windows": 20 * draft.is_plain}):
        case "value":
            draft.keep(indices.index_value(draft, draft.shape()))
        case "load":
            draft.keep(memory.load(draft, draft.element(), draft.shape()))
        case _:
            draft.keep(memory.load_windows(draft, draft.element()))


def add_operand(draft: Draft) -> None:
    """Something for a loop to work on, in a program that is about its control flow."""
    if draft.choose.chance(50):
        draft.keep(draft.at_run_time(indices.bent(draft, indices.any_scalar(draft), 70)))
    else:
        draft.keep(memory.load(draft, draft.element(), draft.shape()))


def add_arithmetic(draft: Draft) -> None:
    choose, first = draft.choose, draft.at_run_time(value(draft, lambda each: not each.is_fp8))
    own = draft.type_of(first)
    if choose.chance(14):
        on_data = is_number(own.element) and choose.chance(50)
        condition = indices.compared(draft, first) if on_data else indices.mask(draft, own.shape)
        other = (
            indices.literal(draft, own.element) if is_number(own.element) and choose.chance(40) else like(draft, own)
        )
        draft.keep(draft.add(Where(draft.name(), condition, first, other)))
        return
    offered = [
        each for each in Operator if each.rule.accepts(own.element) and draft.scope.language in each.rule.languages
    ]
    everyday = [each for each in (Operator.ADD, Operator.SUBTRACT, Operator.MULTIPLY) if each in offered]
    operator = choose.one_of(everyday * 3 + offered)
    if operator.rule.is_infix and is_number(own.element) and choose.chance(20):
        _add_mixed(draft, operator, first)
        return
    if operator is Operator.CLAMP:
        others = [choose.one_of(("-1", "-2", "0")), choose.one_of(("1", "2"))]
    else:
        others = [_second(draft, operator, first) for _ in range(operator.rule.arity - 1)]
    draft.keep(draft.apply(operator, first, *others))


def _add_mixed(draft: Draft, operator: Operator, first: str) -> None:
    """The second operand has another type, and Triton promotes one of the two."""
    own = draft.type_of(first)
    element = draft.choose.one_of([each for each in Element if promoted(operator, own.element, each)])
    is_shift = operator in (Operator.LEFT, Operator.RIGHT)
    second = memory.load(draft, element, own.shape, Span(1, 4) if is_shift else None)
    draft.keep(draft.add(Elementwise(draft.name(), operator, (first, second), mixed=True)))


def _second(draft: Draft, operator: Operator, first: str) -> str:
    own = draft.type_of(first)
    is_picky = operator in (Operator.RATIO, Operator.LEFT, Operator.RIGHT)
    if operator is not Operator.HIGH_PRODUCT and is_number(own.element) and (is_picky or draft.choose.chance(40)):
        return indices.partner(draft, operator, first)
    return like(draft, own)


def add_cast(draft: Draft) -> None:
    choose = draft.choose
    elements = [each for each in draft.target.elements if each.is_integer or each in (Element.BOOL, *FLOAT_DTYPES)]
    elements += 2 * [each for each in elements if each in FLOAT_DTYPES]
    is_new = choose.chance(60)
    name = (
        memory.load(draft, choose.one_of(elements), draft.shape(), Edges.ANY)
        if is_new
        else draft.at_run_time(value(draft, bool))
    )
    # Each pair of types has a conversion of its own, and a further one adds little to a compile.
    for _ in range(choose.between(1, _MOST_CASTS) if is_new else 1):
        _add_one_cast(draft, name, elements, is_new)


def _add_one_cast(draft: Draft, name: str, elements: list[Element], has_edges: bool) -> None:
    choose, source = draft.choose, draft.type_of(name).element
    casting = choose.weighted({Casting.NEAREST: 8, Casting.BITS: 1, Casting.TOWARDS_ZERO: 3})
    casting = casting if any(casting.allows(source, each) for each in elements) else Casting.NEAREST
    to = choose.one_of([each for each in elements if casting.allows(source, each)])
    if has_edges and casting is not Casting.BITS and source.is_float and (to.is_fp8 or to.is_integer):
        low, high = (-numerics.largest(to), numerics.largest(to)) if to.is_fp8 else to.exact_range
        # Powers of two that every float type holds. The first of these steps also takes out the NaNs.
        least, most = (int(each / abs(each or 1)) << log2(min(abs(int(each)), 1 << 15) or 1) for each in (low, high))
        name = draft.apply(Operator.MINIMUM, draft.apply(Operator.MAXIMUM, name, str(least)), str(most))
    draft.keep(draft.add(Cast(draft.name(), name, to, casting)))


def flattened(draft: Draft, name: str) -> str:
    """The compiler may think that the order of such a vector does not matter."""
    own = draft.type_of(name)
    return draft.add(Reshape(draft.name(), name, (own.size,))) if len(own.shape) > 1 else name


def add_reshape(draft: Draft) -> None:
    choose, name = draft.choose, tensor(draft, bool)
    own = draft.type_of(name)
    shape, rank = own.shape, len(own.shape)
    may_grow = rank < MAX_RANK and 2 * own.size <= draft.theme.most_elements
    kinds = {
        "reshape": 5,
        "permute": 5 * (rank > 1),
        "join": 2 * may_grow,
        "split": 2 * (own.size > 2),
        "broadcast": 2 * may_grow,
    }
    match choose.weighted(kinds):
        case "reshape":
            made = draft.add(Reshape(draft.name(), name, _factored(draft, own.size, choose.between(1, 3))))
        case "permute":
            order = choose.shuffled(range(rank))
            made = draft.add(Permute(draft.name(), name, order[::-1] if order == tuple(range(rank)) else order))
        case "join":
            made = draft.add(Join(draft.name(), name, like(draft, own, exact=True)))
            if choose.chance(50):
                made = draft.add(Reshape(draft.name(), made, (*shape[:-1], 2 * shape[-1])))
        case "split":
            if rank == 1 or shape[-1] != 2:
                name = draft.add(Reshape(draft.name(), name, (*_factored(draft, own.size // 2, min(rank, 2)), 2)))
            made, other = draft.name(), draft.name()
            draft.add(Split((made, other), name))
            draft.keep(other)
        case _:
            axis, size = (
                choose.below(rank + 1),
                min(choose.one_of(draft.theme.sizes), max(1, 1 << log2(draft.theme.most_elements) >> log2(own.size))),
            )
            wider = draft.add(ExpandDims(draft.name(), name, axis))
            made = draft.add(Broadcast(draft.name(), wider, (*shape[:axis], size, *shape[axis:])))
    draft.keep(made)


def _factored(draft: Draft, size: int, rank: int) -> Shape:
    shape: list[int] = []
    for _ in range(rank - 1):
        shape.append(draft.choose.power_of_two(1, size // prod(shape)))
    return (*shape, size // prod(shape))


def _below(draft: Draft, shape: Shape, limit: int) -> str:
    if draft.choose.chance(50):
        return memory.load(draft, Element.I32, shape, Span(0, limit - 1))
    return draft.apply(Operator.AND, indices.index_value(draft, shape), str(limit - 1))


def add_gather(draft: Draft) -> None:
    name = tensor(draft)
    shape = draft.type_of(name).shape
    axis = draft.choose.below(len(shape))
    length = draft.choose.one_of((shape[axis], min(draft.choose.one_of(draft.theme.sizes), 2 * shape[axis])))
    chosen = _below(draft, (*shape[:axis], length, *shape[axis + 1 :]), shape[axis])
    draft.keep(draft.add(Take(draft.name(), name, chosen, axis)))


def add_histogram(draft: Draft) -> None:
    bins = min(draft.choose.one_of(draft.theme.sizes), 128)
    found = draft.live(lambda each: each.element is Element.I32 and bool(each.shape), 50)
    name = (
        draft.apply(Operator.AND, found, str(bins - 1))
        if found
        else _below(draft, draft.shape() or draft.shape(1), bins)
    )
    name = flattened(draft, name)
    mask = (
        indices.compared(draft, indices.index_value(draft, draft.type_of(name).shape))
        if draft.choose.chance(35)
        else None
    )
    draft.keep(draft.add(Count(draft.name(), name, (bins,), mask)))


def add_sort(draft: Draft) -> None:
    def suits(shape: Shape) -> bool:
        return bool(shape) and min(shape) > 1 and prod(shape) <= _MOST_SORTED and shape[-1] <= 32

    choose = draft.choose
    name = value(
        draft, is_number, suits, lambda: tuple(choose.power_of_two(2, 16) for _ in range(choose.between(1, 2)))
    )
    shape = draft.type_of(name).shape
    if choose.chance(35):
        draft.keep(draft.add(Flip(draft.name(), name, choose.below(len(shape)))))
    else:
        top = choose.power_of_two(2, shape[-1]) if choose.chance(30) else None
        draft.keep(draft.add(Sort(draft.name(), name, bool(top) or choose.chance(40), top)))


def add_atomic(draft: Draft) -> None:
    name = value(draft, Rmw.ADD.accepts)
    if draft.may_store:
        memory.update(draft, name)


def add_descriptor(draft: Draft) -> None:
    element, shape = draft.element(is_number), draft.shape() or draft.shape(1)
    row = max(16 // element.bytes, min(shape[-1], 256))
    draft.keep(memory.load(draft, element, (*(min(size, 256) for size in shape[:-1]), row)))
