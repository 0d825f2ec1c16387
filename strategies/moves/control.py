"""Calls, loops and branches around other moves."""

from collections.abc import Callable

from layoutfuzz.ops import Barrier, Branch, Call, Convert, Loop
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.moves.shared import allocate, load_from, read_back, read_back_since, store_to

Move = Callable[[Builder], None]


def add_call(builder: Builder, inner: Move) -> None:
    """The neighbours matter as much as the body, since caller and callee share one scratch memory."""
    if builder.choose.chance(25):
        allocate(builder)  # it is read only after the call
    if builder.choose.chance(60):
        inner(builder)
    with builder.nested(is_call=True) as body:
        _fill(builder, inner)
    builder.adopt(Call(tuple(body.steps)))
    if builder.choose.chance(50):
        inner(builder)


def add_loop(builder: Builder, inner: Move) -> None:
    kinds = {_add_tensor_loop: 5, _add_buffer_loop: 2, _add_branch: 4}
    builder.choose.weighted(kinds)(builder, inner)


def _fill(builder: Builder, inner: Move) -> None:
    outside = set(builder.roots)
    _maybe_barrier(builder)
    for _ in range(builder.choose.weighted({1: 7, 2: 3})):
        inner(builder)
    # The next trip of a loop would overwrite what this one stored.
    read_back_since(builder, outside if builder.scope.trips == 1 else set())
    _maybe_barrier(builder)


def _maybe_barrier(builder: Builder) -> None:
    if builder.choose.chance(30):
        builder.add(Barrier())


def _successor(builder: Builder, model: str) -> str:
    """A tensor of `model`'s type, made from the newest live one that can become it."""
    wanted = builder.scope.tensor(model)
    for name in reversed(builder.block.tensors):
        tensor = builder.scope.tensor(name)
        if name != model and (tensor.element, tensor.shape) == (wanted.element, wanted.shape):
            result = builder.name()
            builder.add_checked(Convert(result, name, wanted.layout))
            return result
    return builder.load(wanted.element, wanted.shape, wanted.layout)


def _add_tensor_loop(builder: Builder, inner: Move) -> None:
    initial, carried, trips = builder.tensor(), builder.name(), builder.choose.between(1, 3)
    builder.add_placeholder(Loop(trips, (), (carried,), (initial,), (carried,)))
    with builder.nested(trips) as body:
        body.tensors.append(carried)
        _fill(builder, inner)
        updated = _successor(builder, carried)
    builder.adopt(Loop(trips, tuple(body.steps), (carried,), (initial,), (updated,)))
    builder.watch(carried)


def _add_buffer_loop(builder: Builder, inner: Move) -> None:
    """Double buffering: each trip writes one buffer and reads the other, and then they swap."""
    first = allocate(builder)
    initial, carried = (first, allocate(builder, like=first)), (builder.name("v"), builder.name("v"))
    read_back(builder, first)
    trips = builder.choose.between(1, 3)
    builder.add_placeholder(Loop(trips, (), carried, initial, carried))
    builder.roots |= dict(zip(carried, initial, strict=True))
    with builder.nested(trips) as body:
        for access, view in builder.choose.shuffled(zip((store_to, load_from), carried, strict=True)):
            access(builder, view)
        if builder.choose.chance(40):
            _fill(builder, inner)
    builder.adopt(Loop(trips, tuple(body.steps), carried, initial, carried[::-1]))
    builder.unread |= {root: [root] for root in initial}


def _add_branch(builder: Builder, inner: Move) -> None:
    choose = builder.choose
    model, taken = builder.tensor(), not choose.chance(50)
    sides, gives = [], []
    for runs in (taken, not taken):
        unread, tested = {root: list(views) for root, views in builder.unread.items()}, builder.tested
        with builder.nested() as side:
            if runs or choose.chance(40):
                _fill(builder, inner)
            gives.append(_successor(builder, model) if choose.chance(60) else model)
        sides.append(tuple(side.steps))
        if not runs:
            builder.unread, builder.tested = unread, tested
    result = builder.name()
    builder.add_placeholder(Branch(taken, (), (), (result,), (model,), (model,)))
    builder.adopt(Branch(taken, sides[0], sides[1], (result,), (gives[0],), (gives[1],)))
    builder.watch(result)
