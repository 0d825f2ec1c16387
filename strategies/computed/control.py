"""Loops, branches and calls around other moves."""

from collections.abc import Callable
from dataclasses import replace

from layoutfuzz.elements import Element
from layoutfuzz.ops import Assign, Assume, Barrier, For, If, Invoke, LoopOptions, Operator, Read, ReturnIf, While
from layoutfuzz.program.data import Span
from layoutfuzz.program.step import is_literal, walk
from layoutfuzz.program.types import ScalarType
from layoutfuzz.strategies.computed import indices, memory, values, variables
from layoutfuzz.strategies.computed.draft import Body, Draft

Move = Callable[[Draft], None]
MAX_DEPTH = 3
_TESTS_OF_A_RANGE = 2
_OTHER_BOUNDS = (0, 0, 1, 2, 3, 4, -2)
_BOUND_ELEMENTS = (Element.U32, Element.U8, Element.U16, Element.I8, Element.I16, Element.U64)


def add_control(draft: Draft, inner: Move) -> None:
    is_top = len(draft.bodies) == 1
    kinds: dict[Callable[[Draft, Move], None], int] = {
        _add_for: (40 if draft.has("dot") else 16) if is_top else 10 * (len(draft.loops) < 2),
        _add_while: 2 * (len(draft.loops) < 2),
        _add_if: 3 if is_top else 5,
        _add_return: int(is_top),
    }
    draft.choose.weighted(kinds)(draft, inner)


def _bound(draft: Draft, usual: tuple[int, ...]) -> str:
    """Mostly one of `usual` on the first launch. On the others it may leave the range empty, or inverted."""
    choose, is_inner = draft.choose, bool(draft.loops)
    kinds = {"literal": 5, "stepping": (9 if draft.theme.has_known_bounds else 4) * is_inner}
    if not draft.theme.has_known_bounds:
        kinds |= {"argument": 14, "loaded": 2 + 5 * is_inner, "computed": 2 + 2 * is_inner}
    match choose.weighted(kinds):
        case "argument":
            return draft.scalar(choose.one_of(usual), _OTHER_BOUNDS)
        case "literal":
            return str(choose.one_of(usual))
        case "loaded":
            return _loaded_bound(draft, Span(0, max(usual)))
        case "stepping":
            return variables.stepping(draft, draft.loops[-1])
        case _:
            scalar = indices.any_scalar(draft)
            return draft.apply(choose.one_of((Operator.REMAINDER, Operator.MINIMUM)), scalar, str(max(usual)), stem="k")


def _loaded_bound(draft: Draft, span: Span) -> str:
    if draft.choose.chance(35):
        return memory.load(draft, Element.I32, (), span)
    # It is loaded here, but from an address that no enclosing loop changes.
    with draft.at_depth(draft.floor):
        pointer = memory.load_pointers(draft, Element.I32, (), span, 0)
    return draft.add(Read(draft.name("k"), pointer))


def _options(draft: Draft, nests: bool) -> LoopOptions | None:
    choose, has_dot = draft.choose, draft.has("dot")
    may_specialize = not draft.target.is_amd and not draft.loops and draft.scope.num_warps in (4, 8)
    may_specialize &= not draft.has("workspace")  # whose barriers would be those of one partition
    options = LoopOptions(
        num_stages=choose.one_of((2, 3, 4, 1)) if choose.chance(55 if draft.has("descriptor") else 30) else None,
        loop_unroll_factor=choose.between(2, 3) if choose.chance(8) else None,
        flatten=nests and choose.chance(20 if draft.theme.has_known_bounds else 60),
        warp_specialize=may_specialize and choose.chance(40 if has_dot and draft.has("descriptor") else 2),
        disallow_acc_multi_buffer=has_dot and choose.chance(8),
        disable_licm=choose.chance(4),
    )
    return options if options.given and draft.is_plain else None


def _fill(draft: Draft, inner: Move) -> None:
    choose, theme = draft.choose, draft.theme
    is_outer_loop = draft.body.is_loop and len(draft.bodies) == 2
    nesting = 60 if theme.is_control_flow and is_outer_loop else 12 if draft.has("dot") else 20
    for _ in range(1 if theme.is_tidy and draft.has("dot") else choose.weighted({1: 6, 2: 3, 3: 1})):
        if draft.is_crowded:
            break
        if len(draft.bodies) <= MAX_DEPTH and choose.chance(nesting):
            add_control(draft, inner)
        elif draft.is_odd(16 if theme.is_control_flow else 4):
            variables.add_shuffle(draft)
        else:
            inner(draft)
    if choose.chance(2):
        draft.add(Barrier())
    if draft.body.is_loop and choose.chance(70 if theme.has_known_bounds else 8):
        variables.stepping(draft, len(draft.bodies) - 1)
    variables.use_leaves(draft)


def _close(draft: Draft, holder: For | While | If) -> None:
    draft.adopt(holder)
    rebound = [name for step in walk((holder,)) for name in step.rebinds]
    # Their last values count, whatever the body made of the earlier ones.
    draft.used.difference_update(rebound)
    # The compiler may think that it knows their range, and only a comparison shows what it thinks.
    reachable = {name for body in draft.in_reach for name in body.live}
    for name in dict.fromkeys(name for name in rebound if name in reachable):
        if draft.is_crowded or draft.type_of(name) != ScalarType(Element.I32):
            continue
        for _ in range(_TESTS_OF_A_RANGE if draft.theme.has_known_bounds else draft.choose.chance(8)):
            _add_test(draft, name, draft.choose.between(-1, 9))


def _add_test(draft: Draft, name: str, number: int) -> None:
    test = draft.apply(draft.choose.one_of(indices.COMPARISONS), name, str(number))
    draft.keep(draft.cast(test, Element.I32))


def _retyped(draft: Draft, start: str, stop: str) -> tuple[str, str, int]:
    """Bounds of another type, and how far they were moved: unsigned ones may lie where the top bit turns on."""
    element = draft.choose.one_of(_BOUND_ELEMENTS)
    low, high = element.exact_range
    base = high // 2 - 1 if not low and element.bits < 64 and draft.choose.chance(50) else 0
    start, stop = (draft.cast(draft.at_run_time(each), element) for each in (start, stop))
    if base:
        start, stop = (draft.apply(Operator.ADD, each, str(base), stem="k") for each in (start, stop))
    return start, stop, base


def _add_for(draft: Draft, inner: Move) -> None:
    choose, usual = draft.choose, (2, 3) if draft.loops else (3, 4, 5, 2)
    start, stop, stride = _bound(draft, (0, 1, -2)) if draft.is_odd(25) else "0", _bound(draft, usual), "1"
    base = 0
    odd_kinds = {"down": 4, "strided": 4, "run-time": 2, "wide": 2, "retyped": 1}
    match kind := choose.weighted(odd_kinds) if draft.is_odd(35) else "up":
        case "down":
            start, stop, stride = stop, start, choose.one_of(("-1", "-2"))
        case "strided":
            stride = choose.one_of(("2", "3", "16"))
            stop = str(int(stop) * int(stride) - 1) if is_literal(stop) else draft.scaled(stop, stride)
        case "run-time":
            stride = draft.scalar(2, (2, 3, 16))
        case "wide":
            start, stop = (each if is_literal(each) else draft.cast(each, Element.I64) for each in (start, stop))
        case "retyped":
            start, stop, base = _retyped(draft, start, stop)
    is_static = all(map(is_literal, (start, stop, stride))) and choose.chance(12)
    is_simple = kind == "up" and start == "0" and not is_static and len(draft.bodies) == 1
    outlives = is_simple and choose.weighted({False: 250, True: 1})
    # What is assumed in the body need not hold if there is no trip.
    assumed = draft.at_run_time(stop) if kind == "up" and not is_literal(stop) and choose.chance(6) else None
    loop = For(draft.name("i"), stop, (), start, stride, static=is_static, outlives=outlives)
    draft.scope.add(loop)
    with draft.inside(Body(is_loop=True)) as body:
        moved_back = draft.apply(Operator.SUBTRACT, loop.counter, str(base), stem="k") if base else loop.counter
        body.counter = draft.cast(moved_back, Element.I32) if kind == "retyped" else loop.counter
        body.live.append(body.counter)
        draft.used.add(body.counter)
        if assumed:
            draft.add(Assume(assumed))
        _fill(draft, inner)
    options = None if is_static else _options(draft, any(isinstance(step, For) for step in body.steps))
    _close(draft, replace(loop, body=body.program, options=options))
    if outlives:
        memory.store(draft, loop.counter)
    if assumed:
        _add_test(draft, assumed, choose.below(2))


def _add_while(draft: Draft, inner: Move) -> None:
    limit = _bound(draft, (2, 3, 4))
    if counts_down := draft.choose.chance(30):
        counter, test, limit = draft.full(Element.I32, (), limit, "i"), Operator.GREATER, "0"
    else:
        counter, test = draft.full(Element.I32, (), "0", "i"), Operator.LESS
    with draft.inside(Body(is_loop=True, counter=counter, live=[counter])) as body:
        draft.used.add(counter)
        _fill(draft, inner)
        draft.add(Assign((counter,), (draft.apply(Operator.SUBTRACT if counts_down else Operator.ADD, counter, "1"),)))
    _close(draft, While(counter, test, limit, body.program, draft.is_plain and draft.choose.chance(10)))


def _condition(draft: Draft) -> str:
    if draft.choose.chance(25):
        return indices.mask(draft, ())
    scalar = draft.live(lambda each: isinstance(each, ScalarType) and values.is_number(each.element), 85)
    scalar = scalar or draft.scalar(draft.choose.one_of(_OTHER_BOUNDS), _OTHER_BOUNDS)
    if draft.type_of(scalar).element.is_integer:
        scalar = indices.bent(draft, scalar, 20)
    return draft.apply(draft.choose.one_of(indices.COMPARISONS), scalar, str(draft.choose.below(6)))


def _add_if(draft: Draft, inner: Move) -> None:
    condition, sides = _condition(draft), []
    for _ in range(1 + draft.choose.chance(40)):
        with draft.inside(Body()) as body:
            if draft.choose.chance(10):
                draft.add(Assume(draft.at_run_time(indices.any_scalar(draft)), draft.choose.chance(35)))
            _fill(draft, inner)
        sides.append(body.program)
    _close(draft, If(condition, *sides))


def _add_return(draft: Draft, inner: Move) -> None:
    if draft.choose.chance(50):
        variables.use_leaves(draft)
    draft.add(ReturnIf(_condition(draft)))
    inner(draft)


def add_call(draft: Draft, inner: Move) -> None:
    choose = draft.choose
    noinline = not any(body.is_loop for body in draft.bodies) and choose.chance(45)
    with draft.inside(Body(is_call=True, only_scalars=noinline)) as body:
        for _ in range(choose.between(1, 2)):
            inner(draft)
        gives = [name for name in variables.leaves(draft) if not noinline or not draft.type_of(name).shape]
        draft.used.update(gives)
        variables.use_leaves(draft)
        gives = [draft.at_run_time(name) for name in gives]
        if choose.chance(25):
            draft.adopt(ReturnIf(_condition(draft), tuple(gives)))
            gives = [draft.at_run_time(values.like(draft, draft.type_of(name), exact=True)) for name in gives]
    results = tuple(draft.name() for _ in gives)
    draft.adopt(Invoke(body.program, results, tuple(gives), noinline))
    for result, given in zip(results, gives, strict=True):
        draft.scope.types[result], draft.scope.definitions[result] = draft.type_of(given), draft.body.steps[-1]
        draft.keep(result)
