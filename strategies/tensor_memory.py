"""Layouts of tensor memory, and the distributed layouts in which warps can reach it."""

from layoutfuzz.layouts import Linear, Shape, TensorMemory
from layoutfuzz.layouts.bases import log2
from layoutfuzz.layouts.tensor_memory import Cells, atoms
from layoutfuzz.strategies.choices import Chooser


def draw_tiling(choose: Chooser, shape: Shape, least_columns: int, col_stride: int, rows: int = 0) -> TensorMemory:
    rows = rows or (64 if shape[0] == 64 or choose.chance(30) else 128)
    columns = choose.power_of_two(min(least_columns, shape[1]), shape[1]) if choose.chance(40) else shape[1]
    return TensorMemory((rows, columns), col_stride)


def draw_reader(choose: Chooser, cells: Cells, shape: Shape, num_warps: int) -> Linear:
    """Any shape of instruction, with what it leaves shared out among registers and the further warps."""
    options = atoms(cells)
    # There is one form of 16x32bx2 for each column bit, and it should not crowd out the others.
    atom = choose.weighted({each: 1 if each.lanes[4] in cells.words else 4 for each in options})
    left = [
        basis for basis in (*cells.words, *cells.rows[:5]) if any(basis) and basis not in atom.registers + atom.lanes
    ]
    left = list(choose.shuffled(left)) if choose.chance(50) else left
    warps = [left.pop() if left else (0, 0) for _ in range(log2(num_warps) - 2)]
    return Linear((*cells.packed, *atom.registers, *left), atom.lanes, (*cells.rows[5:], *warps), (), shape)
