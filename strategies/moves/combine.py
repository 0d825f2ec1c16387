"""Reductions and scans."""

from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked, Distributed, Shape
from layoutfuzz.ops import Combiner, ExpandDims, Reduce, Scan
from layoutfuzz.ops.combiners import exact_span, must_not_overflow
from layoutfuzz.program.types import TensorType
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.distributed import draw_blocked, draw_distributed

_REDUCE_WITH = {Combiner.SUM: 10, Combiner.MAX: 3, Combiner.XOR: 3, Combiner.ARGMAX: 4}
_SCAN_WITH = {
    Combiner.SUM: 8,
    Combiner.MAX: 1,
    Combiner.XOR: 2,
    Combiner.ARGMAX: 1,
    Combiner.TWIST: 4,
    Combiner.AFFINE: 4,
}


def add_reduce(builder: Builder) -> None:
    choose, combiner = builder.choose, builder.choose.weighted(_REDUCE_WITH)
    source = builder.live(lambda tensor: _takes_any_data(builder, combiner, tensor))
    shape = builder.scope.tensor(source).shape if source else builder.shape()
    axis = None if choose.chance(12) else _draw_axis(choose, shape)
    if source:
        layout = builder.scope.tensor(source).layout
    else:
        layout = draw_distributed(choose, builder.room(shape, whole_axis=None if choose.chance(50) else axis))
    sources = _sources(builder, combiner, source, shape, layout, prod(shape) if axis is None else shape[axis])
    results = tuple(builder.name() for _ in sources)
    builder.add_checked(Reduce(results, sources, axis, combiner))
    if isinstance(builder.scope.types[results[0]], TensorType) and choose.chance(25):
        builder.add_checked(ExpandDims(builder.name(), results[0]))


def add_scan(builder: Builder) -> None:
    choose, combiner = builder.choose, builder.choose.weighted(_SCAN_WITH)

    # A scan keeps its layout, so a second one along that axis would be lowered as the first was.
    earlier = (step for step in builder.block.steps if isinstance(step, Scan))
    scanned = {(builder.scope.tensor(step.sources[0]).linear, step.axis) for step in earlier}

    def open_axes(tensor: TensorType) -> list[int]:
        whole = (dim for dim in range(len(tensor.shape)) if not any(basis[dim] for basis in tensor.linear.block))
        return [dim for dim in whole if tensor.shape[dim] > 1 and (tensor.linear, dim) not in scanned]

    def suits(tensor: TensorType) -> bool:
        # ScanLoweringHelper::isSupported takes blocked layouts only, and no axis that CTAs split.
        blocked = isinstance(tensor.layout, Blocked)
        return blocked and bool(open_axes(tensor)) and _takes_any_data(builder, combiner, tensor)

    if source := builder.live(suits):
        tensor = builder.scope.tensor(source)
        shape, layout, axis = tensor.shape, tensor.layout, choose.one_of(open_axes(tensor))
    else:
        shape = builder.shape()
        axis = _draw_axis(choose, shape)
        layout = draw_blocked(choose, builder.room(shape, whole_axis=axis))
    sources = _sources(builder, combiner, source, shape, layout, shape[axis])
    builder.add_checked(Scan(tuple(builder.name() for _ in sources), sources, axis, combiner, choose.chance(35)))


def _draw_axis(choose: Chooser, shape: Shape) -> int:
    """Along an axis of one element there is nothing to combine, so that is seldom chosen."""
    return choose.weighted({dim: 5 if size > 1 else 1 for dim, size in enumerate(shape)})


def _needs_small_data(builder: Builder, combiner: Combiner, element: Element) -> bool:
    return combiner.adds and must_not_overflow(element, builder.overflow_checks)


def _takes_any_data(builder: Builder, combiner: Combiner, tensor: TensorType) -> bool:
    return combiner.accepts(0, tensor.element) and not _needs_small_data(builder, combiner, tensor.element)


def _sources(
    builder: Builder, combiner: Combiner, first: str | None, shape: Shape, layout: Distributed, length: int
) -> tuple[str, ...]:
    def load(position: int) -> str:
        def accepts(element: Element) -> bool:
            # Combiners that subtract would trip an overflow check on unsigned data, and rightly.
            subtracts = builder.overflow_checks and not combiner.commutes
            return combiner.accepts(position, element) and not (subtracts and element.exact_range[0] == 0)

        element = builder.element(accepts)
        span = exact_span(element, length) if _needs_small_data(builder, combiner, element) else None
        return builder.load(element, shape, layout, span)

    return (first or load(0), *map(load, range(1, combiner.arity)))
