"""Integer expressions: offsets, masks and bounds. They are what Triton's axis analysis reasons about."""

from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Shape, Slice
from layoutfuzz.ops import Arange, ExpandDims, Hint, Operator, ProgramId, Promise, Where
from layoutfuzz.program.numerics import holds_literal
from layoutfuzz.program.types import ScalarType
from layoutfuzz.strategies.computed.draft import Draft

_LITERALS = (1, 2, 4, 16, 3, 8, 32, 64, 5, 7, 15, 0, 128, 256, 12, 48, -1, -2, -4, -8, -16, -32, -64, -256)
_DIVISORS = (2, 4, 8, 16, 32, 64, 2, 4, 8, 16, 3, 6, 12, 1, -2, -16)
_ALIGNED = (16, 32, 0, 64, 48, 256, -16, -64, -256)
_UNALIGNED = (2, 3, 4, 5, 8, 7, 12, 100, -1, -2, -8, -30)
_SCALES = tuple(f"{2.0**exponent:.30f}".rstrip("0") for exponent in (-24, -20, -14, -7))
COMPARISONS = tuple(each for each in Operator if each.rule.compares)
_BENDS = {
    Operator.ADD: 10,
    Operator.SUBTRACT: 10,
    Operator.MULTIPLY: 8,
    Operator.DIVIDE: 8,
    Operator.REMAINDER: 10,
    Operator.AND: 5,
    Operator.OR: 4,
    Operator.XOR: 4,
    Operator.LEFT: 3,
    Operator.RIGHT: 4,
    Operator.MINIMUM: 4,
    Operator.MAXIMUM: 4,
    Operator.NEGATE: 2,
    Operator.INVERT: 1,
    Operator.ABS: 1,
}
_DIVISIONS = (Operator.DIVIDE, Operator.REMAINDER, Operator.CEILING_DIVIDE, Operator.ROUNDED_RATIO)
_NARROW = (Element.I8, Element.U8, Element.I16, Element.U32, Element.I64)


def literal(draft: Draft, element: Element, options: tuple[int, ...] = _LITERALS) -> str:
    if element.is_float and options is _LITERALS:
        return draft.choose.one_of(("1", "2", "0", "-1", "3", "-2", "0.5", "-0.0"))
    return draft.choose.one_of([str(each) for each in options if holds_literal(element, str(each))])


def program_number(draft: Draft) -> str:
    """Counts through the whole grid."""

    def make() -> str:
        number = draft.add(ProgramId(draft.name("pid")))
        for axis in range(1, len(draft.theme.grid)):
            earlier = draft.scaled(number, draft.add(ProgramId(draft.name("k"), axis, count=True)))
            number = draft.apply(Operator.ADD, earlier, draft.add(ProgramId(draft.name("pid"), axis)), stem="pid")
        return number

    return draft.once("program", make)


def any_scalar(draft: Draft) -> str:
    """An i32: a counter, a variable, the program's number or an argument."""
    choose = draft.choose
    if found := draft.live(lambda value: isinstance(value, ScalarType) and value.element is Element.I32, 55):
        return found
    if prod(draft.theme.grid) > 1 and choose.chance(40):
        return draft.scaled(program_number(draft), choose.one_of((1, 16, *draft.theme.sizes)))
    values = choose.weighted({_ALIGNED: 9, _UNALIGNED: 6, (*_ALIGNED, *_UNALIGNED, 1): 2, (1,): 1})
    return draft.scalar(choose.one_of(values), values)


def partner(draft: Draft, operator: Operator, name: str, depth: int = 0) -> str:
    """A second operand for `name`: a literal, a scalar, or something else made from `name` itself."""
    choose, element = draft.choose, draft.type_of(name).element
    kind = choose.weighted({"literal": 11, "scalar": 5, "relative": 6 if depth < 2 and element.is_integer else 0})
    if operator is Operator.RATIO:
        return choose.one_of(("2", "4", "0.5", "-2"))
    if operator in (Operator.LEFT, Operator.RIGHT):
        if kind == "relative":
            return draft.apply(Operator.AND, bent_once(draft, name, depth + 1), "3")
        return draft.cast(draft.scalar(2, (0, 3, 4)), element) if kind == "scalar" else str(choose.between(1, 5))
    divides = operator in _DIVISIONS
    if element.is_float and (operator is Operator.MULTIPLY or operator.rule.compares) and choose.chance(25):
        return choose.one_of(_SCALES)
    if kind == "literal":
        return literal(draft, element, _DIVISORS if divides else _LITERALS)
    if kind == "scalar":
        values = choose.one_of(((16, 32, 64, 48), (2, 3, 4, 8, -2)))
        return draft.cast(draft.scalar(choose.one_of(values), values) if divides else any_scalar(draft), element)
    if not divides and choose.chance(50):
        return bent_once(draft, name, depth + 1)
    # Constant in runs, and a multiple of something: the two facts that the analysis tracks beside contiguity.
    level = draft.apply(Operator.DIVIDE, name, literal(draft, element, _DIVISORS[:6]))
    return draft.scaled(draft.apply(Operator.ADD, level, "1"), int(literal(draft, element, (1, 2, 4, 8, 16))))


def compared(draft: Draft, name: str, depth: int = 0) -> str:
    test = draft.choose.one_of((Operator.LESS, *COMPARISONS))
    operands = name, partner(draft, test, name, depth)
    return draft.apply(test, *(operands[::-1] if draft.choose.chance(15) else operands))


def bent_once(draft: Draft, name: str, depth: int = 0) -> str:
    choose, element = draft.choose, draft.type_of(name).element
    if depth < 2 and choose.chance(9):
        condition = compared(draft, name if choose.chance(70) else any_scalar(draft), depth + 1)
        return draft.add(
            Where(draft.name("offs"), condition, draft.at_run_time(name), partner(draft, Operator.ADD, name, depth + 1))
        )
    if depth < 2 and choose.chance(7):
        narrow = draft.cast(name, choose.one_of(_NARROW))
        return draft.cast(bent_once(draft, narrow, depth + 1) if choose.chance(50) else narrow, element)
    operator = choose.weighted(_BENDS)
    operands = (name, partner(draft, operator, name, depth)) if operator.rule.arity == 2 else (name,)
    turned = operator not in (*_DIVISIONS, Operator.LEFT, Operator.RIGHT) and choose.chance(20)
    return draft.apply(operator, *(operands[::-1] if turned else operands), stem="offs")


def bent(draft: Draft, name: str, percent: int) -> str:
    """So often, after a few random integer operations."""
    if draft.choose.chance(percent):
        # Most operations leave the analysis knowing nothing, and so nothing wrong. An aligned shift leaves it all.
        if draft.type_of(name).shape and draft.choose.chance(40):
            is_known = draft.choose.chance(50)
            shift = (
                str(draft.choose.one_of(_ALIGNED))
                if is_known
                else draft.scalar(draft.choose.one_of(_ALIGNED), _ALIGNED)
            )
            name = draft.apply(draft.choose.one_of((Operator.ADD, Operator.SUBTRACT)), name, shift, stem="offs")
        for _ in range(draft.choose.weighted({1: 6, 2: 4, 3: 1})):
            name = bent_once(draft, name)
        return hinted(draft, name, 12)
    return name


def odd_index(draft: Draft, shape: Shape) -> str:
    """Of another type than i32, and often computed in it."""
    choose = draft.choose
    name = coordinate(draft, shape, choose.below(len(shape)), 0) if shape else any_scalar(draft)
    name = draft.cast(name, choose.one_of((Element.I8, *_NARROW)))
    if choose.chance(40):
        return name
    operator = choose.one_of((Operator.ADD, Operator.SUBTRACT, Operator.MULTIPLY))
    return draft.apply(operator, name, draft.cast(draft.scalar(100, (100, 3, 120)), draft.type_of(name).element))


def hinted(draft: Draft, name: str, percent: int) -> str:
    scope, value = draft.scope, draft.type_of(name)
    is_fresh = bool(draft.body.steps) and name in draft.body.steps[-1].defined and name not in draft.variables
    if not (is_fresh and scope.definitions[name].takes_hints and draft.choose.chance(percent)):
        return name
    promise = draft.choose.one_of([*Promise]) if value.shape else Promise.MULTIPLE
    return draft.add(
        Hint(draft.name("offs"), name, promise, promise is not Promise.MULTIPLE and draft.choose.chance(40))
    )


def expanded(draft: Draft, name: str, shape: Shape, axis: int) -> str:
    """A vector, laid along `axis` of a tensor of `shape`. Gluon has two dimensions at most."""
    if (layout := draft.layout(shape)) and len(shape) > 1:
        name = draft.converted(name, Slice(1 - axis, layout))
    for dim in range(len(shape)):
        if dim != axis:
            name = draft.add(ExpandDims(draft.name("offs"), name, dim))
    return name


def counting(draft: Draft, shape: Shape, axis: int) -> str:
    """The vector 0, 1, 2, ... for that axis."""
    layout = draft.layout(shape)
    layout = Slice(1 - axis, layout) if layout and len(shape) > 1 else layout
    return draft.once((shape[axis], layout), lambda: draft.add(Arange(draft.name("offs"), (shape[axis],), 0, layout)))


def coordinate(draft: Draft, shape: Shape, axis: int, bend_percent: int) -> str:
    if draft.is_plain and draft.choose.chance(bend_percent // 8):
        start = draft.choose.one_of((1, 2, 4, 16, shape[axis]))
        vector = draft.add(Arange(draft.name("offs"), (shape[axis],), start))
    else:
        vector = counting(draft, shape, axis)
    return expanded(draft, bent(draft, vector, bend_percent), shape, axis)


def _order(draft: Draft, shape: Shape) -> list[int]:
    """The axes, the contiguous one first."""
    return list(draft.choose.shuffled(range(len(shape)))) if draft.choose.chance(25) else [*reversed(range(len(shape)))]


def load_terms(draft: Draft, shape: Shape, bend_percent: int) -> list[str]:
    """What to add to a pointer, to get a tensor of them. Loads may meet, so anything goes."""
    terms, stride = {}, 1
    for axis in _order(draft, shape):
        factor: int | str = stride
        if draft.choose.chance(bend_percent // 3):
            factor = any_scalar(draft) if draft.choose.chance(60) else literal(draft, Element.I32)
        elif draft.choose.chance(bend_percent // 2):
            factor = 1  # rows that overlap: with no stride to align them, only the analysis says where they start
        elif draft.choose.chance(20):
            factor = draft.scalar(stride, (stride, 2 * stride) if stride > 1 else (1,))
        terms[axis] = draft.scaled(coordinate(draft, shape, axis, bend_percent), factor)
        stride *= shape[axis]
    return [terms[axis] for axis in sorted(terms)]


def store_terms(draft: Draft, shape: Shape, bend_percent: int) -> tuple[list[str], int]:
    """No two elements meet. Also returns how many elements they span."""
    terms, stride = {}, 1
    for axis in _order(draft, shape):
        vector = counting(draft, shape, axis)
        if draft.choose.chance(bend_percent):
            vector = _shuffled(draft, vector, shape[axis])
        if draft.choose.chance(bend_percent // 2):
            stride += draft.choose.one_of((1, 2, 16) if stride > 1 else (1, 2))
        factor = draft.scalar(stride, (stride,)) if draft.choose.chance(15) else stride
        terms[axis] = draft.scaled(expanded(draft, vector, shape, axis), factor)
        stride *= shape[axis]
    return [terms[axis] for axis in sorted(terms)], stride


def _shuffled(draft: Draft, vector: str, size: int) -> str:
    number = draft.choose.below(size)
    match draft.choose.below(4):
        case 0:
            return draft.apply(Operator.SUBTRACT, str(size - 1), vector, stem="offs")
        case 1:
            return draft.apply(Operator.XOR, vector, str(number), stem="offs")
        case 2:
            moved = draft.apply(Operator.ADD, vector, str(number))
        case _:
            moved = draft.scaled(vector, number | 1)
    return draft.apply(Operator.REMAINDER, moved, str(size), stem="offs")


def summed(draft: Draft, terms: list[str]) -> str:
    total = terms[0]
    for term in terms[1:]:
        total = draft.apply(Operator.ADD, total, term, stem="offs")
    return total


def index_value(draft: Draft, shape: Shape) -> str:
    """An i32 expression of that shape, for its own sake."""
    if not shape:
        return draft.at_run_time(bent(draft, any_scalar(draft), 80))
    total = summed(draft, load_terms(draft, shape, 40 if len(shape) > 1 else 6))
    return bent(draft, total, 100)


def mask(draft: Draft, shape: Shape) -> str:
    """Booleans that broadcast to `shape`. One mask often serves several steps."""
    if found := draft.live(lambda value: value.element is Element.BOOL and value.shape in (shape, ()), 50):
        return found
    return (
        draft.once(("mask", shape), lambda: _new_mask(draft, shape))
        if draft.choose.chance(60)
        else _new_mask(draft, shape)
    )


def _new_mask(draft: Draft, shape: Shape) -> str:
    choose = draft.choose
    if not shape or choose.chance(12):
        return compared(draft, any_scalar(draft))
    tests = []
    for axis in choose.shuffled(range(len(shape)))[: choose.between(1, 2)]:
        if choose.chance(55):
            tests.append(_within_length(draft, shape, axis))
        else:
            tests.append(compared(draft, coordinate(draft, shape, axis, 50)))
    if len(tests) == 1:
        return draft.apply(Operator.INVERT, tests[0], stem="mask") if choose.chance(8) else tests[0]
    return draft.apply(choose.weighted({Operator.AND: 6, Operator.OR: 2, Operator.XOR: 1}), *tests, stem="mask")


def _within_length(draft: Draft, shape: Shape, axis: int) -> str:
    """The everyday mask, which in a loop may close in on the last trips."""
    size, position = shape[axis], coordinate(draft, shape, axis, 15)
    counter = draft.bodies[draft.loops[-1]].counter if draft.loops and draft.choose.chance(60) else None
    if counter:
        position = draft.apply(
            Operator.ADD, draft.scaled(draft.cast(counter, Element.I32), size), position, stem="offs"
        )
    whole = size * (3 if counter else 1)
    limits = draft.choose.one_of(((whole - 1, whole // 2 + 1, 3), (whole // 32 * 16, 16, 0, 16 * size)))
    return draft.apply(Operator.LESS, position, draft.scalar(limits[0], limits))
