"""Compiled kernels put each element where the model says, which also covers padding and Triton 3.6.0."""

import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMAShared, Padded, SharedLinear, Swizzled
from layoutfuzz.layouts.bases import identity
from layoutfuzz.ops import Allocate, Inspect
from tests.support.bench import Bench
from tests.support.cases import blocked, case, load

BUFFERS = [
    ((8, 16), Swizzled(2, 2, 4, (1, 0))),
    ((2, 8, 8), Swizzled(4, 1, 8, (1, 2, 0))),
    ((8, 16), Swizzled(2, 1, 4, (0, 1), ((0, 1),))),
    ((8, 16), Padded(((8, 8), (32, 16)), identity((8, 16), (0, 1)), (), (8, 16))),
    ((8, 16), Padded(((16, 4),), identity((4, 16), (1, 0)), ((4, 0),), (8, 16))),
    ((4, 4), SharedLinear(((0, 1), (1, 2), (3, 0), (2, 1)))),
    ((4, 4), SharedLinear(((0, 1), (1, 2), (1, 0)), ((2, 0),))),
    ((2, 512), NVMMAShared(0, 16)),
    ((8, 128), NVMMAShared(128, 16)),
    ((32, 16), NVMMAShared(32, 16, transposed=True)),
    ((2, 4, 32), NVMMAShared(64, 16, 3)),
    ((16, 2, 8), NVMMAShared(32, 16, 3, transposed=True)),
]


def inspected(shape, layout):
    block = layout.bases(shape)[1]
    cga = tuple(tuple(int(step > 0) for step in basis) for basis in block)
    tensor = load("x", shape, Element.FP16, blocked(len(shape), cga=cga))
    return case(tensor, Allocate("s", Element.FP16, shape, layout, "x"), Inspect("s"), ctas=1 << len(block))


@pytest.mark.parametrize(("shape", "layout"), BUFFERS, ids=str)
def test_bytes_lie_where_the_model_puts_them(bench, shape, layout):
    bench.assert_passes(inspected(shape, layout))


@pytest.mark.slow
def test_bytes_lie_there_on_the_oldest_release_too():
    with Bench("3.6.0") as oldest:
        for shape, layout in BUFFERS:
            oldest.assert_passes(inspected(shape, layout))
