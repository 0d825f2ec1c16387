from dataclasses import replace

import numpy as np
import pytest

from layoutfuzz.check.launches import initial_memory
from layoutfuzz.elements import Element
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.layouts import Blocked, Linear, NVMMAShared, TensorMemory
from layoutfuzz.layouts.tensor_memory import atoms
from layoutfuzz.ops import (
    Allocate,
    Call,
    Store,
    TensorMma,
    TmemAllocate,
    TmemCells,
    TmemCopy,
    TmemLoad,
    TmemSlice,
    TmemStore,
)
from layoutfuzz.targets import TARGETS
from tests.support.asynchronous import FP16, ROWS, SMALL
from tests.support.blackwell import BY_ROW, FP32, NARROW, SUMS, accumulator, factors, read_sums
from tests.support.cases import case, evaluate, load, refused


def reader(cells, atom, shape):
    rest = [
        basis for basis in (*cells.words, *cells.rows[:5]) if any(basis) and basis not in atom.registers + atom.lanes
    ]
    return Linear((*cells.packed, *atom.registers, *rest), atom.lanes, cells.rows[5:], (), shape)


@pytest.mark.parametrize(
    ("element", "tiling"),
    [(FP32, TensorMemory((128, 16))), (Element.FP16, TensorMemory((64, 16), 2)), (Element.I8, TensorMemory((128, 32)))],
)
def test_every_shape_of_instruction_reads_what_another_stored(bench, element, tiling):
    shape = (128, tiling.block[1])
    cells = tiling.cells(shape, shape, element.bits)
    first, *others = (reader(cells, atom, shape) for atom in atoms(cells))
    loads = [step for at, each in enumerate(others) for step in (TmemLoad(f"y{at}", "t", each), Store(f"y{at}"))]
    program = case(load("x", shape, element, first), TmemAllocate("t", element, shape, tiling, "x"), *loads, warps=4)
    bench.assert_passes(program, "sm100")
    assembly = bench.binary(program, "sm100").assembly
    assert all(f".{name}." in assembly for name in ("32x32b", "16x32bx2", "16x64b", "16x128b", "16x256b"))


def test_a_slice_changes_only_its_columns(bench):
    half = load("z", (128, 8), FP32, Blocked((1, 8), (32, 1), (4, 1), (0, 1)))
    program = case(*accumulator(), TmemSlice("u", "t", 8, 8), half, TmemStore("u", "z"), *read_sums(), warps=4)
    got = evaluate(program, in_c=np.zeros(SUMS), in_z=np.ones((128, 8)))["y"]
    assert got[5].tolist() == [0] * 8 + [1] * 8
    bench.assert_passes(program, "sm100")


def test_blocks_of_64_rows_share_the_rows_of_each_warp(bench):
    tiling = TensorMemory((64, 16))
    cells = tiling.cells(SUMS, SUMS, 32)
    filled = load("x", SUMS, FP32, reader(cells, atoms(cells)[0], SUMS)), TmemAllocate("t", FP32, SUMS, tiling, "x")
    program = case(*filled, TmemCells("u", "t"), *read_sums("u"), warps=4)
    rows = evaluate(program, in_x=np.arange(128).repeat(16))["y"][:, 0]
    assert rows[[0, 15, 16, 32, 48]].tolist() == [0, 15, 64, 16, 80]
    bench.assert_passes(program, "sm100")


@pytest.mark.parametrize("swizzle", [32, 64])
def test_a_copy_undoes_the_swizzle(bench, swizzle):
    buffer = load("x", SUMS, FP32, ROWS), Allocate("s", FP32, SUMS, NVMMAShared(swizzle, 32), "x")
    memory = TmemAllocate("t", FP32, SUMS, TensorMemory(SUMS))
    bench.assert_passes(case(*buffer, memory, TmemCopy("t", "s"), *read_sums(), warps=4), "sm100")


def test_what_hardware_cannot_do_is_refused():
    with refused("no warp reaches it"):
        case(*accumulator(), TmemLoad("y", "t", ROWS), warps=4)
    with refused("outside any call"):
        case(Call(accumulator()), warps=4)
    with refused("no more tensor memory"):
        case(TmemAllocate("t", FP32, (3, 128, 256), TensorMemory(SUMS)), warps=4)
    with refused("tensor memory, which sm90 lacks"):
        case(*accumulator(), TmemLoad("y", "t", BY_ROW), warps=4).check_target(TARGETS["sm90"])


def test_a_product_may_reuse_only_the_operand_that_it_collected(bench):
    wide, by_row = (128, 32), Blocked((1, 32), (32, 1), (4, 1), (0, 1))
    right = load("b", (16, 32), FP16, ROWS, SMALL), Allocate("s1", FP16, (16, 32), NARROW, "b")
    sums = load("c", wide, FP32, by_row, SMALL), TmemAllocate("t", FP32, wide, TensorMemory(SUMS), "c")
    program = case(
        *factors()[:2], *right, *sums, TensorMma("s0", "s1", "t"), TmemLoad("y", "t", by_row), Store("y"), warps=4
    )
    bench.assert_passes(program, "sm100")
    binary = bench.binary(program, "sm100")
    if ".collector::a::fill" not in binary.assembly:
        pytest.skip("the installed Triton does not use the collector")
    unfilled = replace(binary, assembly=binary.assembly.replace(".collector::a::fill", ""))
    assert "not in the collector" in str(run_emulated(unfilled, [initial_memory(program.rounds[0])]))
