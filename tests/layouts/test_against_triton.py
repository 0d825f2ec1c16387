"""The model owes nothing to Triton, so it is held against Triton's own linear layouts."""

from collections import Counter
from math import prod

import pytest

from layoutfuzz.compiler.builds import locate
from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMAShared, Padded
from layoutfuzz.strategies.distributed import Room, draw_distributed
from layoutfuzz.strategies.shapes import draw_block, draw_shape
from layoutfuzz.strategies.shared import Shelf, draw_shared
from layoutfuzz.targets import TARGETS
from tests.support.drawing import Dice
from tests.support.triton_bases import triton_bases

SM90 = TARGETS["sm90"]


def releases(*older):
    return pytest.mark.parametrize("release", [None, *(pytest.param(each, marks=pytest.mark.slow) for each in older)])


def shape_and_block(dice):
    shape = draw_shape(dice, 16, large=dice.chance(25))
    return shape, draw_block(dice, shape, dice.one_of((1, 1, 2, 4)))


def distributed_sample():
    for dice in map(Dice, range(1600)):
        shape, block = shape_and_block(dice)
        layout = draw_distributed(dice, Room(SM90, dice.power_of_two(1, 32), shape, block))
        yield layout, shape
        # A smaller tensor than it was drawn for, down to fewer elements than there are CTAs.
        yield layout, tuple(max(1, size >> dice.below(4)) for size in shape)


def shared_sample():
    for dice in map(Dice, range(3000)):
        shape, block = shape_and_block(dice)
        element = dice.one_of((Element.I8, Element.FP16, Element.FP32, Element.I64))
        layout = draw_shared(dice, Shelf(SM90, element, shape, block))
        # Gluon has no linear form for padding, or for one element in each CTA. Placement checks cover those.
        if layout.settled and not isinstance(layout, Padded) and layout.bases(shape)[0]:
            yield layout, shape


def lineage(layout):
    name = layout.tag + (f"-v{layout.version[0]}" if hasattr(layout, "version") else "")
    return f"{name} of {lineage(layout.parent)}" if hasattr(layout, "parent") else name


@releases("3.6.0", "3.7.1", "3.8.0")
def test_distributed_layouts_mean_what_triton_takes_them_to(release):
    pairs = list(distributed_sample())
    for (layout, shape), (register, *threads) in zip(pairs, triton_bases(pairs, locate(release, print)), strict=True):
        ours = layout.linear(shape)
        assert [ours.lane, ours.warp, ours.block] == threads, (layout, shape)
        # From 3.9 a blocked layout has no repeated registers.
        assert register in (ours.register, ours.without_repeated_registers().register), (layout, shape)

    roots = ["blocked", "linear", "nvmma-v2", "nvmma-v3"]
    roots += [f"dot-operand of {parent}" for parent in ("blocked", "nvmma-v2", "nvmma-v3")]
    seen = Counter(lineage(layout) for layout, _ in pairs)
    assert min(seen["slice of " * depth + root] for root in roots for depth in (0, 1)) >= 2
    assert sum(count for name, count in seen.items() if name.startswith("slice of slice")) >= 30


@releases("3.7.1", "3.8.0")  # 3.6.0 aborts when asked about a shared layout
def test_shared_layouts_mean_what_triton_takes_them_to(release):
    pairs = list(shared_sample())
    for (layout, shape), theirs in zip(pairs, triton_bases(pairs, locate(release, print)), strict=True):
        assert layout.bases(shape) == theirs, (layout, shape)

    tensor_core = [(layout, shape) for layout, shape in pairs if isinstance(layout, NVMMAShared)]
    swizzled = {(each.swizzle_bytes, each.transposed, each.rank > 2) for each, _ in tensor_core if each.swizzle_bytes}
    assert len(swizzled) == 3 * 2 * 2
    assert any(max(shape) > 256 and prod(shape) > max(shape) for _, shape in tensor_core)


@pytest.mark.slow
def test_an_unswizzled_transposed_buffer_changes_its_meaning_between_releases():
    layout, shape = NVMMAShared(0, 16, transposed=True), (4, 512)
    older, newer = (triton_bases([(layout, shape)], locate(each, print))[0] for each in ("3.7.1", "3.8.0"))
    assert not layout.settled
    assert older != newer == layout.bases(shape)
