"""Small correct programs over tensor memory and tcgen05."""

from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMA, Blocked, NVMMAShared, TensorMemory
from layoutfuzz.ops import Allocate, Store, TmaToProduct, TmemAllocate, TmemLoad
from tests.support.asynchronous import FP16, ROWS, SMALL
from tests.support.cases import case, load

FP32, SQUARE, SUMS = Element.FP32, (16, 16), (128, 16)
BY_ROW = Blocked((1, 16), (32, 1), (4, 1), (0, 1))  # each thread has a row, as 32x32b has it
NARROW = NVMMAShared(32, 16)


def factors():
    """The buffers s0 and s1."""
    left = load("a", SUMS, FP16, ROWS, SMALL), Allocate("s0", FP16, SUMS, NARROW, "a")
    return *left, load("b", SQUARE, FP16, ROWS, SMALL), Allocate("s1", FP16, SQUARE, NARROW, "b")


def accumulator(name="t", source="c"):
    return load(source, SUMS, FP32, BY_ROW, SMALL), TmemAllocate(name, FP32, SUMS, TensorMemory(SUMS), source)


def read_sums(memory="t", result="y"):
    return TmemLoad(result, memory, BY_ROW), Store(result)


def tma_to_product(target, workers=0, stages=2, tiles=5, flaw=None):
    """By wgmma on sm90."""
    ring = Allocate("s", FP16, (stages, *SUMS), NARROW)
    passing = TmaToProduct("s", "s1", "t", tiles=tiles, workers=workers, flaw=flaw)
    if target == "sm90":
        return case(
            *factors()[2:], load("t", SUMS, FP32, NVMMA((3, 0), (4, 1), (16, 16, 16)), SMALL), ring, passing, warps=4
        )
    return case(*factors()[2:], *accumulator(), ring, passing, *read_sums(), warps=4)
