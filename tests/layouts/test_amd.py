"""MFMA and WMMA: the model against Triton's own linear layouts, and the layouts of Triton's own tests as cases."""

from collections import Counter
from itertools import product
from math import prod

import pytest

from layoutfuzz.compiler.builds import locate
from layoutfuzz.elements import Element
from layoutfuzz.layouts import AMDMFMA, AMDWMMA, DotOperand, Layout, Slice
from layoutfuzz.layouts.bases import without
from layoutfuzz.ops import Combiner, Convert, ExpandDims, Load, Reduce, Store
from layoutfuzz.ops.combiners import exact_span
from layoutfuzz.serial import from_json, to_json
from layoutfuzz.strategies.amd import draw_amd_matrix, draw_amd_operand
from layoutfuzz.strategies.shapes import draw_shape, split_bits
from layoutfuzz.targets import TARGETS
from tests.support.cases import case, refused
from tests.support.drawing import Dice
from tests.support.triton_bases import triton_bases

AMD = [target for target in TARGETS.values() if target.is_amd]


def sample(count):
    for dice in map(Dice, range(count)):
        rank = dice.one_of((2, 2, 3))
        shape = draw_shape(dice, 13, rank, large=dice.chance(60))
        layout = draw_amd_matrix(dice, dice.one_of(AMD), split_bits(dice, dice.below(5), rank), ())
        if dice.chance(50) or (isinstance(layout, AMDWMMA) and not layout.fits(shape)):
            layout = draw_amd_operand(dice, layout)
        yield layout, shape
        dim = dice.below(rank)
        yield Slice(dim, layout), without(shape, dim)


def lineage(layout):
    return (
        f"{layout.tag} of {lineage(layout.parent)}" if hasattr(layout, "parent") else f"{layout.tag} {layout.version}"
    )


@pytest.mark.parametrize(
    "release", [None, *(pytest.param(each, marks=pytest.mark.slow) for each in ("3.6.0", "3.7.1", "3.8.0"))]
)
def test_layouts_mean_what_triton_takes_them_to(release):
    pairs = list(sample(1500))
    for (layout, shape), (register, *threads) in zip(pairs, triton_bases(pairs, locate(release, print)), strict=True):
        ours = layout.linear(shape)
        assert [ours.lane, ours.warp, ours.block] == threads, (layout, shape)
        if layout.fixed_register_order:
            assert register == ours.register, (layout, shape)
        assert sorted(filter(any, register)) == sorted(filter(any, ours.register)), (layout, shape)

    seen = Counter(lineage(layout) for layout, _ in pairs)
    roots = [*(f"amd-mfma {version}" for version in (1, 2, 3, 4)), *(f"amd-wmma {version}" for version in (1, 2, 3))]
    assert all(seen["".join(parts)] for parts in product(("", "slice of "), ("", "dot-operand of "), roots))


def test_to_gluon_and_json_agree_with_the_source():
    language = pytest.importorskip("triton.experimental.gluon.language")
    for layout, _ in sample(60):
        assert layout.to_gluon() == eval(layout.source(), {"gl": language})
        assert from_json(Layout, to_json(layout)) == layout


def test_a_layout_that_triton_would_abort_on_is_refused():
    with refused("transposed", "64 x 4"):
        AMDMFMA(3, (64, 4, 64), False, (1, 1))
    with refused("instr_shape", "[16, 16, 16]"):
        AMDWMMA(1, False, (1, 1), (16, 16, 32))
    with refused("tiles_per_warp", "2 entries"):
        AMDMFMA(3, (16, 16, 16), False, (1, 1, 1), 32, (1, 1, 1))


def test_a_description_shows_one_spelling():
    assert str(DotOperand(0, AMDWMMA(2, True, (2, 1)), 8)) == (
        "DotOperand(0, AMDWMMA(2, True, [2, 1], [16, 16, 16], [1, 1], []), 8)"
    )


def mfma(side, warps, transposed=False):
    return AMDMFMA(2, (side, side, 256 // side), transposed, warps)


def shapes(quick, *others):
    return pytest.mark.parametrize("shape", [quick, *(pytest.param(each, marks=pytest.mark.slow) for each in others)])


@shapes((32, 32), (32, 128))
@pytest.mark.parametrize("layout", [mfma(32, *each) for each in product([(4, 1), (1, 4)], [False, True])], ids=str)
def test_the_mfma_layouts_that_triton_reduces_in_its_own_tests(bench, layout, shape):
    kinds = [(Element.I32, Combiner.SUM), (Element.FP32, Combiner.MAX), (Element.FP16, Combiner.SUM)]
    steps = []
    for index, (element, combiner) in enumerate(kinds):
        source = f"x{index}"
        steps.append(Load(source, element, shape, layout, exact_span(element, prod(shape))))
        for axis in (0, 1):
            line, wide, whole = (f"{letter}{index}{axis}" for letter in "lwt")
            steps += [Reduce((line,), (source,), axis, combiner), Store(line, copies=True), ExpandDims(wide, line)]
            steps += [Reduce((whole,), (wide,), 1 - axis, combiner), Store(whole)]
    bench.assert_passes(case(*steps, warps=4, overflow_checks=shape != (32, 32)), "gfx942")


PAIRS = [
    (mfma(side, first), mfma(side, second, transposed))
    for side, grids in ((32, ((2, 2), (4, 1))), (16, ((4, 4), (16, 1))))
    for first, second in (grids, grids[::-1])
    for transposed in (False, True)
]


@shapes((64, 64), (16, 16), (64, 1), (1, 64), (128, 128), (256, 256))
@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: " to ".join(map(str, pair)))
def test_the_mfma_pairs_that_triton_converts_in_its_own_tests(bench, pair, shape):
    steps = Load("x", Element.FP16, shape, pair[0]), Convert("y", "x", pair[1]), Store("y", copies=True)
    # Transposing the largest takes more shared memory than gfx942 has.
    target = "gfx950" if shape == (256, 256) and pair[1].transposed else "gfx942"
    bench.assert_passes(case(*steps, warps=prod(pair[0].warps_per_cta)), target)
