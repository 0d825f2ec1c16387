"""Variations of a user's own cases: their layouts at other sizes and types, with other partners and operations."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked, Distributed, NVMMAShared, Padded, Shared, Swizzled
from layoutfuzz.layouts.bases import log2
from layoutfuzz.ops import Allocate, Combiner, Convert, Reduce, Scan, SharedLoad, SharedStore
from layoutfuzz.ops.combiners import exact_span, must_not_overflow
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.types import TensorType
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.distributed import Room
from layoutfuzz.strategies.moves.combine import add_reduce
from layoutfuzz.strategies.moves.convert import add_convert
from layoutfuzz.strategies.moves.gather import add_gather
from layoutfuzz.strategies.moves.reshape import add_reshape
from layoutfuzz.strategies.moves.shared import inspect_buffers
from layoutfuzz.strategies.patterns import Pattern, patterns_of
from layoutfuzz.strategies.programs import draw_case
from layoutfuzz.strategies.related import draw_partner
from layoutfuzz.strategies.shared import MAX_GROWTH, Shelf, draw_shared
from layoutfuzz.targets import Target

# By the log of the elements in each thread. Real kernels have up to 256, and compile time follows that number.
_REGISTER_BITS = {4: 40, 5: 45, 6: 15}
_PARTNER_REGISTER_BITS = {4: 75, 5: 25}
_SEQUELS = (add_convert, add_reduce, add_reshape, add_gather)
SEQUEL_PERCENT = 20


def draw_near(choose: Chooser, target: Target, seeds: Sequence[Case]) -> Case:
    """There must be a seed, and each must suit `target`."""
    seed = choose.one_of(seeds)
    if not (patterns := patterns_of(seed)):
        return draw_case(choose, target, ("convert", "shared", "reduce", "scan"))
    builder = Builder(choose, target, Scope(seed.num_warps, seed.num_ctas), choose.weighted(_PARTNER_REGISTER_BITS))
    pattern = _retyped(builder, _resized(builder, choose.one_of(patterns)))
    choose.weighted(_variations(builder, pattern))(builder, pattern)
    if choose.chance(SEQUEL_PERCENT):
        choose.one_of(_SEQUELS)(builder)
    inspect_buffers(builder)
    return Case(tuple(builder.block.steps), seed.num_warps, seed.num_ctas, choose.below(1 << 16))


def _resized(builder: Builder, pattern: Pattern) -> Pattern:
    choose, scope = builder.choose, builder.scope
    most = builder.target.lanes * scope.num_warps * scope.num_ctas << choose.weighted(_REGISTER_BITS)
    most = min(most, builder.shared_left // pattern.tensor.element.bytes)
    for _ in range(choose.weighted({0: 5, 1: 3, 2: 2})):
        pattern = choose.one_of(pattern.resizings(larger=True) or [pattern])
    further = choose.weighted({0: 5, 1: 3, 2: 2, 4: 1})
    while (pattern.tensor.size > most or (further := further - 1) >= 0) and (
        smaller := pattern.resizings(larger=False)
    ):
        pattern = choose.one_of(smaller)
    return pattern


def _retyped(builder: Builder, pattern: Pattern) -> Pattern:
    if not builder.choose.chance(50):
        return pattern
    # The user's own type fits, since their kernel has it.
    widest = max(pattern.tensor.element.bytes, builder.shared_left // _footprint(pattern.tensor, pattern.partner))
    return (
        pattern.holding(builder.element(lambda each: each.bytes <= widest and bool(pattern.holding(each)))) or pattern
    )


def _footprint(tensor: TensorType, layout: Distributed | Shared | None) -> int:
    return int(layout.pad(np.array(tensor.size))) if isinstance(layout, Shared) else tensor.size


def _variations(builder: Builder, pattern: Pattern) -> dict[Callable[[Builder, Pattern], None], int]:
    tensor, partner = pattern.tensor, pattern.partner
    storable = tensor.element is not Element.BOOL
    roomy = tensor.size * tensor.element.bytes * MAX_GROWTH <= builder.target.shared_bytes
    combinable = tensor.element is not Element.POINTER
    return {
        _same_pair: 25 * bool(partner),
        _other_tensor: 22 * bool(partner),
        _other_conversion: 16,
        _other_swizzle: 16 * isinstance(partner, Swizzled | NVMMAShared | Padded) * roomy,
        _other_buffer: 13 * storable * roomy,
        _reduction: (45 if pattern.is_combined else 8) * combinable,
        _scan: (30 if pattern.is_combined else 6) * combinable * bool(_scannable_axes(tensor)),
    }


def _room(builder: Builder, tensor: TensorType) -> Room:
    """A partner may have as many registers as the user's layout."""
    room = builder.room(tensor.shape, tensor.linear.block)
    return replace(room, register_bits=max(room.register_bits, room.element_bits - log2(_threads(builder))))


def _threads(builder: Builder) -> int:
    return builder.target.lanes * builder.scope.num_warps


def _related(builder: Builder, tensor: TensorType) -> Distributed:
    """About half the time the tensor's own layout with a few bases moved, or a sibling of it."""
    return draw_partner(builder.choose, _room(builder, tensor), tensor.layout)


def _move(builder: Builder, tensor: TensorType, partner: Distributed | Shared) -> None:
    """Between the tensor's layout and `partner`, in either direction."""
    choose, element, shape = builder.choose, tensor.element, tensor.shape
    if isinstance(partner, Distributed):
        source, result = (partner, tensor.layout) if choose.chance(35) else (tensor.layout, partner)
        builder.add_checked(Convert(builder.name(), builder.load(element, shape, source), result))
        return
    source, result = choose.shuffled([tensor.layout, _related(builder, tensor)])
    value, buffer = builder.load(element, shape, source), builder.name("s")
    builder.shared_left -= _footprint(tensor, partner) * element.bytes
    builder.roots[buffer] = buffer
    if choose.chance(50):
        builder.add(Allocate(buffer, element, shape, partner))
        builder.add(SharedStore(buffer, value))
    else:
        builder.add(Allocate(buffer, element, shape, partner, value))
    builder.add_checked(SharedLoad(builder.name(), buffer, result))


def _same_pair(builder: Builder, pattern: Pattern) -> None:
    assert pattern.partner
    _move(builder, pattern.tensor, pattern.partner)


def _other_tensor(builder: Builder, pattern: Pattern) -> None:
    assert pattern.partner
    _move(builder, replace(pattern.tensor, layout=_related(builder, pattern.tensor)), pattern.partner)


def _other_conversion(builder: Builder, pattern: Pattern) -> None:
    near = (
        replace(pattern.tensor, layout=pattern.partner) if isinstance(pattern.partner, Distributed) else pattern.tensor
    )
    _move(builder, pattern.tensor, _related(builder, near))


def _other_buffer(builder: Builder, pattern: Pattern) -> None:
    tensor = pattern.tensor
    shelf = Shelf(builder.target, tensor.element, tensor.shape, tensor.linear.block, tensor.linear)
    _move(builder, tensor, draw_shared(builder.choose, shelf))


def _other_swizzle(builder: Builder, pattern: Pattern) -> None:
    """One number of the user's shared layout changes."""
    choose, layout = builder.choose, pattern.partner
    options: list[Shared]
    if isinstance(layout, Swizzled):
        size = choose.power_of_two(1, 16)
        options = [replace(layout, vec=size), replace(layout, per_phase=size), replace(layout, max_phase=size)]
    elif isinstance(layout, NVMMAShared):
        others = [replace(layout, swizzle_bytes=width) for width in (0, 32, 64, 128)]
        others += [replace(layout, transposed=not layout.transposed)] * (layout.rank > 1)
        options = [each for each in others if each != layout and each.fits(pattern.tensor.shape)]
    else:
        assert isinstance(layout, Padded)
        interval = choose.one_of(layout.intervals)[0]
        interval = choose.power_of_two(max(1, interval // 4), min(interval * 2, 1 << 16))
        options = [replace(layout, intervals=((interval, choose.power_of_two(1, min(interval, 32))),))]
    _move(builder, pattern.tensor, choose.one_of(options or [layout]))


def _scannable_axes(tensor: TensorType) -> list[int]:
    """ScanLoweringHelper::isSupported takes blocked layouts only, and no axis that CTAs split."""
    dims = range(len(tensor.shape)) if isinstance(tensor.layout, Blocked) else ()
    return [dim for dim in dims if not any(basis[dim] for basis in tensor.linear.block)]


def _operands(
    builder: Builder, tensor: TensorType, length: int, combiners: Sequence[Combiner]
) -> tuple[tuple[str, ...], tuple[str, ...], Combiner]:
    """The names of the results, the loaded sources, and a combiner that takes them."""
    combiner = builder.choose.one_of([each for each in combiners if each.accepts(0, tensor.element)])
    small = combiner.adds and must_not_overflow(tensor.element, overflow_checks=False)
    first = builder.load(
        tensor.element, tensor.shape, tensor.layout, exact_span(tensor.element, length) if small else None
    )
    sources = (first, *(builder.load(Element.I32, tensor.shape, tensor.layout) for _ in range(1, combiner.arity)))
    return tuple(builder.name() for _ in sources), sources, combiner


def _reduction(builder: Builder, pattern: Pattern) -> None:
    choose, tensor = builder.choose, pattern.tensor
    axis = None if choose.chance(10) else choose.below(len(tensor.shape))
    length = tensor.size if axis is None else tensor.shape[axis]
    results, sources, combiner = _operands(builder, tensor, length, [each for each in Combiner if each.commutes])
    builder.add_checked(Reduce(results, sources, axis, combiner))


def _scan(builder: Builder, pattern: Pattern) -> None:
    axis = builder.choose.one_of(_scannable_axes(pattern.tensor))
    results, sources, combiner = _operands(builder, pattern.tensor, pattern.tensor.shape[axis], list(Combiner))
    builder.add_checked(Scan(results, sources, axis, combiner, builder.choose.chance(35)))
