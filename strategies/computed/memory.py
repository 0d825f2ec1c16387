"""How values enter and leave a program: loads, stores and atomics, through pointers and descriptors."""

from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Shape
from layoutfuzz.ops import (
    Assign,
    AtomicUpdate,
    BlockLoad,
    BlockStore,
    Caching,
    Copy,
    HostDescriptor,
    MakeDescriptor,
    Offset,
    Operator,
    Ordering,
    Read,
    Reshape,
    Rmw,
    Where,
    Write,
)
from layoutfuzz.ops.descriptors import MAX_BLOCK, can_reduce
from layoutfuzz.program.arrays import ALIGNMENT
from layoutfuzz.program.data import Span
from layoutfuzz.program.patterns import Edges
from layoutfuzz.strategies.computed import indices
from layoutfuzz.strategies.computed.draft import Data, Draft

_STORED_TRIPS = 4  # that a descriptor has room for; it drops what later ones store


def small_numbers(element: Element) -> Span:
    return Span(0, 1) if element is Element.BOOL else Span(0, 5) if element.startswith("u") else Span(-3, 3)


def _data(draft: Draft, element: Element) -> Data:
    if element.is_integer and not draft.has("dot") and draft.choose.chance(40):
        return Edges.ANY if draft.choose.chance(50) else Span(max(element.exact_range[0], -100), 100)
    if element.is_float and draft.theme.has_edges and draft.choose.chance(70):
        return Edges.SPECIAL
    # Large enough to be spoilt by a detour through a narrower type, and small enough to be added up.
    if element.bits >= 32 and draft.choose.chance(15):
        limit = min(element.exact_range[1], 1 << 40) >> (10 if element.is_float else 4)
        return Span(0, limit)
    return small_numbers(element)


def _bend_percent(draft: Draft) -> int:
    return 0 if draft.theme.is_tidy else 55 if draft.has("index") else 4


def offset(draft: Draft, pointer: str, terms: list[str]) -> str:
    """People add the terms to the pointer one by one, or sum them first."""
    if len(terms) > 1 and draft.choose.chance(50):
        terms = [indices.hinted(draft, indices.summed(draft, terms), _bend_percent(draft) // 3)]
    for term in terms:
        wide = draft.choose.chance(6) and not term.lstrip("-").isdigit()
        pointer = draft.add(Offset(draft.name("ptrs"), pointer, draft.cast(term, Element.I64) if wide else term))
    return pointer


def _carried(draft: Draft, pointer: str) -> str:
    """A name for it that a loop may bind again."""
    is_new = bool(draft.body.steps) and pointer in draft.body.steps[-1].defined
    return pointer if is_new else draft.add(Copy(draft.name("ptrs"), pointer))


def _advance(draft: Draft, pointer: str, distance: str) -> None:
    draft.add(Assign((pointer,), (draft.add(Offset(draft.name("ptrs"), pointer, distance)),)))


def load_pointers(draft: Draft, element: Element, shape: Shape, data: Data, percent: int) -> str:
    choose, pointer = draft.choose, draft.array(element, data)
    if choose.chance(percent // 10):
        pointer = draft.add(Where(draft.name("ptrs"), indices.mask(draft, ()), pointer, draft.array(element, data)))
    terms = indices.load_terms(draft, shape, percent if len(shape) > 1 else percent // 3)
    if terms and choose.chance(percent // (3 if len(shape) > 1 else 1)):
        terms = [indices.bent(draft, indices.summed(draft, terms), 100)]
    if prod(draft.theme.grid) > 1 and choose.chance(70):
        terms.insert(0, draft.scaled(indices.program_number(draft), prod(shape)))
    if choose.chance(percent // 3 if shape else 90):
        terms.insert(0, indices.bent(draft, indices.any_scalar(draft), percent))
    pointer = offset(draft, pointer, terms)
    if choose.chance(percent // 7):
        return draft.add(Offset(draft.name("ptrs"), pointer, indices.odd_index(draft, shape), choose.chance(15)))
    return pointer


def _moving_pointers(draft: Draft, element: Element, shape: Shape, data: Data, percent: int) -> str:
    """Made before the loop, and moved on each trip: by its counter, by a loaded index, or by binding a name again."""
    choose, loop = draft.choose, draft.loops[-1]
    counter, distance = draft.bodies[loop].counter, choose.one_of((prod(shape), *shape))
    kind = choose.weighted({"counter": 10 * bool(counter), "pointers": 7, "offsets": 1 + percent // 8, "table": 2})
    with draft.at_depth(choose.one_of(draft.loops) - 1):
        if kind == "offsets":
            carried = draft.add(Copy(draft.name("offs"), _any_offsets(draft, shape, percent)))
        else:
            carried = load_pointers(draft, element, shape, data, percent)
            carried = _carried(draft, carried) if kind == "pointers" else carried
    if kind == "table":
        return offset(draft, carried, [_looked_up(draft, shape)])
    if counter and kind == "counter":
        moved = draft.scaled(draft.cast(counter, Element.I32), distance)
        return offset(draft, carried, [indices.bent(draft, moved, percent // 2)])
    step = indices.literal(draft, Element.I32) if choose.chance(percent) else str(distance)
    with draft.at_end_of(loop):
        if kind == "pointers":
            _advance(draft, carried, step)
        else:
            moved = (
                indices.bent_once(draft, carried)
                if choose.chance(percent)
                else draft.apply(Operator.ADD, carried, step)
            )
            draft.add(Assign((carried,), (moved,)))
    return carried if kind == "pointers" else offset(draft, draft.array(element, data), [carried])


def _any_offsets(draft: Draft, shape: Shape, percent: int) -> str:
    return indices.summed(draft, indices.load_terms(draft, shape, percent // 2) or [indices.any_scalar(draft)])


def _looked_up(draft: Draft, shape: Shape) -> str:
    """An offset from a table, as in paged attention: one for the whole tile, or one for each row."""
    rows = shape[:1] if draft.choose.chance(50) else ()
    entries = draft.scaled(load(draft, Element.I32, rows, Span(0, 7)), shape[-1] if shape else 1)
    return indices.expanded(draft, entries, shape, 0) if rows else entries


def load(draft: Draft, element: Element, shape: Shape, data: Data | None = None) -> str:
    choose, percent, data = draft.choose, _bend_percent(draft), data or _data(draft, element)
    if _suits_descriptor(draft, element, shape) and not draft.is_odd(25):
        return _load_block(draft, element, shape, data)
    moves = draft.loops and not draft.is_odd(12)
    pointers = (_moving_pointers if moves else load_pointers)(draft, element, shape, data, percent)
    caching = choose.one_of([*Caching]) if draft.is_odd(6) else None
    if element.is_fp8 or element is Element.BOOL or not choose.chance(15 + percent // 2):
        return draft.add(Read(draft.name(), pointers, caching=caching))
    other = draft.live(lambda value: value.element is element and value.shape in (shape, ()), 20) or choose.one_of(
        ("0", "1", "2", *["-0.0"] * (element.is_float and choose.chance(35)))
    )
    return draft.add(Read(draft.name(), pointers, indices.mask(draft, shape), other, caching))


def load_windows(draft: Draft, element: Element) -> str:
    """Rows that start anywhere. Each is loaded in vectors as wide as the analysis takes its start to be aligned."""
    shape = draft.target.lanes * draft.scope.num_warps, draft.choose.one_of((2, 4))
    terms = [indices.coordinate(draft, shape, 0, 100), indices.coordinate(draft, shape, 1, 0)]
    return draft.add(Read(draft.name(), offset(draft, draft.array(element, _data(draft, element)), terms)))


def _own_pointers(draft: Draft, array: str, shape: Shape) -> tuple[str, int | None]:
    """Pointers that no other trip or program has, as long as they are advanced by the number returned, if any."""
    programs, loops = prod(draft.theme.grid), draft.loops
    counter = draft.bodies[loops[0]].counter if len(loops) == 1 and draft.choose.chance(60) else None
    with draft.before_loops():
        terms, span = indices.store_terms(draft, shape, _bend_percent(draft) // 5)
        if programs > 1:
            terms.insert(0, draft.scaled(indices.program_number(draft), span))
        pointers = offset(draft, array, terms)
        if loops and not counter:
            return _carried(draft, pointers), programs * span
    return offset(draft, pointers, [draft.scaled(counter, programs * span)] if counter else []), None


def store(draft: Draft, name: str) -> None:
    choose, value = draft.choose, draft.type_of(name)
    if _suits_descriptor(draft, value.element, value.shape) and choose.chance(50):
        _store_block(draft, name)
        return
    pointers, distance = _own_pointers(draft, draft.array(value.element, None), value.shape)
    mask = indices.mask(draft, value.shape) if choose.chance(3 + _bend_percent(draft) // 6) else None
    caching = choose.one_of([each for each in Caching if each is not Caching.VOLATILE]) if choose.chance(3) else None
    draft.add(Write(pointers, name, mask, caching))
    if distance:
        _advance(draft, pointers, str(distance))


def update(draft: Draft, name: str) -> None:
    """An atomic: with pointers of its own if its order would show, and otherwise with any."""
    choose, value = draft.choose, draft.type_of(name)
    element, shape = value.element, value.shape
    rmw = choose.one_of([each for each in (Rmw.ADD, *Rmw) if each.accepts(element)])
    ordering = choose.weighted({None: 2, Ordering.RELAXED: 4, Ordering.ACQUIRE: 1, Ordering.RELEASE: 1})
    array, has_result = draft.array(element, small_numbers(element), aligned=True), choose.chance(35)
    masked = not has_result and rmw is not Rmw.COMPARE_AND_SWAP and choose.chance(40)
    if rmw.commutes and not has_result:
        pointers, distance = offset(draft, array, indices.load_terms(draft, shape, 60)), None
    else:
        pointers, distance = _own_pointers(draft, array, shape)
    expected = load(draft, element, shape, small_numbers(element)) if rmw is Rmw.COMPARE_AND_SWAP else None
    mask, result = indices.mask(draft, shape) if masked else None, draft.name() if has_result else None
    draft.add(AtomicUpdate(rmw, pointers, draft.at_run_time(name), mask, result, expected, ordering))
    if result:
        draft.keep(result)
    if distance:
        _advance(draft, pointers, str(distance))


def _suits_descriptor(draft: Draft, element: Element, shape: Shape) -> bool:
    fits = (
        bool(shape)
        and element is not Element.BOOL
        and shape[-1] * element.bytes >= ALIGNMENT
        and max(shape) <= MAX_BLOCK
    )
    return fits and draft.has("descriptor") and not any(body.only_scalars for body in draft.bodies)


def _descriptor(
    draft: Draft, element: Element, block: Shape, extents: Shape, data: Data | None, may_move: bool = False
) -> str:
    choose, name = draft.choose, draft.name("desc")
    slack, with_nan = int(choose.chance(15)), element.is_float and draft.theme.has_edges and choose.chance(40)
    if draft.theme.has_host_descriptors:
        span, edges = (data, None) if isinstance(data, Span) else (None, data)
        return draft.parameter(HostDescriptor(name, element, span, edges, block, extents, slack, with_nan))
    length = draft.scalar(extents[0], (extents[0], block[0])) if choose.chance(40) else None
    base, is_local = draft.array(element, data, aligned=True), choose.chance(20)
    if is_local and may_move and draft.loops and choose.chance(70):
        # As in a grouped matmul, each trip describes another tensor. So the descriptor cannot be hoisted.
        with draft.before_loops():
            base = _carried(draft, base)
        with draft.at_end_of(choose.one_of(draft.loops)):
            _advance(draft, base, str(prod(block)))
    with draft.at_depth(len(draft.bodies) - 1 if is_local else draft.floor):
        return draft.add(MakeDescriptor(name, base, block, extents, slack, with_nan, length))


def _load_block(draft: Draft, element: Element, shape: Shape, data: Data) -> str:
    if len(shape) < 3 and draft.is_odd(12):
        # One block of a batch, which the compiler folds into a load of lower rank.
        return draft.add(Reshape(draft.name(), _load_block(draft, element, (1, *shape), data), shape))
    choose, moving = draft.choose, draft.choose.below(len(shape))
    counter = draft.bodies[draft.loops[-1]].counter if draft.loops else None
    extents, offsets = [], []
    for axis, size in enumerate(shape):
        whole = size * (4 if axis == moving else 1)
        extents.append(max(1, whole - choose.weighted({0: 7, 1: 1, size // 2 + 1: 1, whole - 2: 1})))
        if axis == moving and (counter or prod(draft.theme.grid) > 1):
            offsets.append(draft.scaled(draft.cast(counter or indices.program_number(draft), Element.I32), size))
        else:
            unit = ALIGNMENT // element.bytes if axis == len(shape) - 1 else 1
            offsets.append(str(unit * choose.weighted({0: 10, 1: 2, -1: 1})))
    descriptor = _descriptor(draft, element, shape, tuple(extents), data, may_move=True)
    return draft.add(BlockLoad(descriptor, tuple(offsets), draft.name()))


def _store_block(draft: Draft, name: str) -> None:
    choose, value, programs = draft.choose, draft.type_of(name), prod(draft.theme.grid)
    element, (rows, *rest) = value.element, value.shape
    reductions = [each for each in Rmw if can_reduce(each, element)]
    rmw = choose.one_of(reductions) if reductions and choose.chance(25) else None
    short = choose.below(rows) if rest and choose.chance(30) else 0
    data = small_numbers(element) if rmw else None
    loops, distance = draft.loops, programs * rows
    extents = (distance * (_STORED_TRIPS if loops else 1) - short, *rest)
    descriptor = _descriptor(draft, element, value.shape, extents, data)
    with draft.before_loops():
        first = draft.scaled(indices.program_number(draft), rows) if programs > 1 else "0"
        first = draft.add(Copy(draft.name("k"), draft.at_run_time(first))) if loops else first
    draft.add(BlockStore(descriptor, (first, *("0" for _ in rest)), name, rmw))
    if loops:
        draft.add(Assign((first,), (draft.apply(Operator.ADD, first, str(distance), stem="k"),)))
