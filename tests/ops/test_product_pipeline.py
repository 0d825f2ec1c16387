import pytest

from layoutfuzz.layouts import TensorMemory
from layoutfuzz.ops import Allocate, IndexView, ProductToThreads, SharedStore, TmemAllocate
from tests.support.asynchronous import FP16, ROWS, SMALL
from tests.support.blackwell import BY_ROW, FP32, NARROW, SQUARE, SUMS, factors, tma_to_product
from tests.support.cases import case, load

SHAPES = [(0, 3, 2), (1, 2, 5)]  # workers, stages and tiles


@pytest.mark.parametrize(("workers", "stages", "tiles"), SHAPES)
@pytest.mark.parametrize("target", ["sm90", "sm100"])
def test_tma_feeds_the_tensor_cores(bench, target, workers, stages, tiles):
    bench.assert_passes(tma_to_product(target, workers, stages, tiles), target)


@pytest.mark.parametrize(("workers", "stages", "tiles"), SHAPES)
def test_tcgen05_feeds_threads(bench, workers, stages, tiles):
    rights = [Allocate("s2", FP16, (3, *SQUARE), NARROW)]
    for at in range(3):
        rights += (
            load(f"x{at}", SQUARE, FP16, ROWS, SMALL),
            IndexView(f"v{at}", "s2", at),
            SharedStore(f"v{at}", f"x{at}"),
        )
    ring = TmemAllocate("t", FP32, (stages, *SUMS), TensorMemory(SUMS))
    passing = ProductToThreads("t", "s0", "s2", BY_ROW, tiles=tiles, workers=workers)
    bench.assert_passes(case(*factors()[:2], *rights, ring, passing, warps=4), "sm100")
