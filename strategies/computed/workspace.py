"""Memory that a program loads and stores by turns. Passes that move, merge or repeat a load must see the stores."""

from math import prod

from layoutfuzz.layouts import Shape
from layoutfuzz.ops import Barrier, Operator, Read, Where, Workspace, Write
from layoutfuzz.program.types import Numbers, numbers_type
from layoutfuzz.strategies.computed import indices, memory, values
from layoutfuzz.strategies.computed.draft import Draft


def _workspace(draft: Draft) -> tuple[str, Numbers]:
    """The program's own pointers into it, which stay the same throughout the function, and what they point to."""

    def make() -> str:
        element, shape = draft.element(values.is_number), draft.shape()
        array = draft.parameter(Workspace(draft.name("w"), element, memory.small_numbers(element)))
        terms, span = indices.store_terms(draft, shape, 15)
        if prod(draft.theme.grid) > 1:
            terms.insert(0, draft.scaled(indices.program_number(draft), span))
        return memory.offset(draft, array, terms)

    with draft.at_depth(draft.floor):
        pointers = draft.once("workspace", make)
    loaded = draft.scope.pointers(pointers).loaded
    return pointers, numbers_type(loaded.element, loaded.shape)


def _load(draft: Draft, pointers: str, shape: Shape) -> tuple[str, str | None]:
    draft.add(Barrier())
    mask = indices.mask(draft, draft.choose.one_of((shape, ()))) if draft.choose.chance(30) else None
    return draft.add(Read(draft.name(), pointers, mask, mask and "0")), mask


def add_turn(draft: Draft) -> None:
    """A load, a store, or an update in place after which the old value is still wanted."""
    choose, (pointers, held) = draft.choose, _workspace(draft)
    kind = choose.weighted({"update": 6, "load": 2, "store": 2})
    old, mask = _load(draft, pointers, held.shape) if kind != "store" else (None, None)
    if kind != "load":
        new = draft.apply(Operator.ADD, old, "1") if old and choose.chance(50) else values.like(draft, held)
        draft.add(Barrier())
        draft.add(Write(pointers, new, indices.mask(draft, held.shape) if choose.chance(15) else None))
    if old:
        draft.used.discard(old)
        draft.keep(draft.add(Where(draft.name(), mask, old, "2")) if mask and choose.chance(60) else old)
