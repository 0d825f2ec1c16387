import numpy as np
import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMAShared
from layoutfuzz.ops import Allocate, TmaLoad
from layoutfuzz.program.data import marker
from layoutfuzz.targets import TARGETS
from tests.support.asynchronous import ROWS, SWIZZLED, TILE, read_back, tma_load, tma_store
from tests.support.cases import case, load, refused


def test_a_load_is_zero_outside_its_tensor():
    values = tma_load((3, 8), (-1, 4)).rounds[0]
    expected = np.zeros(TILE, np.int32)
    expected[1:4, :4] = values.inputs["tensor0"][0, :, 4:]
    assert (values.expected["out_y"][0] == expected).all()


def test_a_store_leaves_the_rest_of_its_tensor_untouched():
    values = tma_store((3, 8), (1, 4)).rounds[0]
    expected = marker(Element.I32, (3, 8))
    expected[1:, 4:] = values.inputs["in_x"][0, :2, :4]
    assert (values.expected["tensor0"][0] == expected).all()


@pytest.mark.parametrize("swizzle", [0, 32, 64, 128])
def test_loads_that_overhang_pass_under_every_swizzle(bench, swizzle):
    bench.assert_passes(tma_load((11, 20), (-2, -4), NVMMAShared(swizzle, 32)))


@pytest.mark.parametrize("target", ["sm90", "sm100", "sm120"])
def test_a_store_that_overhangs_passes(bench, target):
    bench.assert_passes(tma_store((11, 20), (2, 4)), target)


def test_what_tma_cannot_do_is_refused():
    with refused("start", "16 bytes"):
        tma_load(start=(0, 1))
    with refused("start", "from 0"):
        tma_store(start=(-1, 0))
    with refused("TMA, which sm80 lacks"):
        tma_load().check_target(TARGETS["sm80"])


def test_a_load_into_a_used_buffer_owes_a_fence():
    used = load("x", TILE, layout=ROWS), Allocate("s", Element.I32, TILE, SWIZZLED, "x")
    with refused("fenced"):
        assert case(*used, TmaLoad(0, "s", TILE, (0, 0)), *read_back("s"), warps=4).rounds


def test_a_ragged_row_ends_in_zeros_and_only_a_load_may_have_one(bench):
    ragged = tma_load((3, 6), (0, 0))
    values, expected = ragged.rounds[0], np.zeros(TILE, np.int32)
    assert values.inputs["tensor0"].shape == (1, 3, 8)
    expected[:3, :6] = values.inputs["tensor0"][0, :, :6]
    assert (values.expected["out_y"][0] == expected).all()
    bench.assert_passes(ragged)
    with refused("extent", "16 bytes"):
        tma_store((3, 6), (0, 0))
