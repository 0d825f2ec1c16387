import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

import layoutfuzz
from layoutfuzz.targets import TARGETS


@gluon.jit
def row_sums(x, y, rows, scale, LAYOUT: gl.constexpr):
    row = gl.program_id(0) * 8 + gl.arange(0, 8, gl.SliceLayout(1, LAYOUT))
    column = gl.arange(0, 32, gl.SliceLayout(0, LAYOUT))
    block = gl.load(x + row[:, None] * 32 + column[None, :], row[:, None] < rows, 0)
    gl.store(y + row, gl.sum(block, 1) * scale, row < rows)


def launch(target, x, y, rows):
    layout = gl.BlockedLayout([1, 2], [TARGETS[target].lanes // 8, 8], [1, 2], [1, 0])
    return layoutfuzz.emulate(row_sums, x, y, rows, 0.5, target=target, num_warps=2, grid=(3,), LAYOUT=layout)


@pytest.mark.parametrize("target", ["gfx942", "gfx1250"])
def test_a_grid_with_scalars_and_masks(target):
    x, y = np.arange(21 * 32, dtype=np.float32).reshape(21, 32), np.zeros(21, np.float32)
    assert "amdgpu_kernel" in launch(target, x, y, 21).assembly
    assert y.tolist() == (x.sum(axis=1) / 2).tolist()


def test_a_mask_that_lets_too_much_through_is_a_fault():
    with pytest.raises(layoutfuzz.KernelFault, match=r"out-of-bounds access.* of x"):
        launch("gfx942", np.zeros((21, 32), np.float32), np.zeros(24, np.float32), 22)


@triton.jit(repr=lambda _: "chosen_name")
def undefined(x, out, distance):
    tl.store(out, tl.load(x).to(tl.int32))
    tl.store(out + 1, tl.load(x + 1).to(tl.int8))
    tl.store(out + 2, 5 << distance)
    tl.store(out + 3, 5 // (distance - 33))


def test_what_triton_leaves_undefined_may_be_stored():
    layoutfuzz.emulate(undefined, np.float32([1e30, 200]), out := np.zeros(4, np.int32), 33, target="gfx942")
    assert out[:3].tolist() == [2**31 - 1, -56, 10]


def test_a_kernel_has_the_name_that_its_repr_gives():
    with layoutfuzz.emulated("gfx942"):
        kernel = undefined[(1,)](np.zeros(2, np.float32), np.zeros(4, np.int32), 2)
    assert kernel.name == kernel.metadata.name == "chosen_name"


@triton.jit
def product(a, b, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, TYPE: tl.constexpr, PRECISION: tl.constexpr):
    m, n, k = tl.arange(0, M)[:, None], tl.arange(0, N), tl.arange(0, K)
    left, right = tl.load(a + m * K + k).to(TYPE), tl.load(b + k[:, None] * N + n).to(TYPE)
    tl.store(c + m * N + n, tl.dot(left, right, input_precision=PRECISION))


@pytest.mark.parametrize(
    ("target", "element", "shape", "instruction"),
    [
        ("gfx942", "float8e4b8", (32, 32, 16), "mfma.f32.32x32x16.fp8.fp8"),
        ("gfx942", "float32", (16, 16, 8), "mfma.f32.16x16x8.xf32"),
        ("gfx942", "float64", (16, 16, 4), "mfma.f64.16x16x4f64"),
        ("gfx942", "float16", (64, 4, 64), "mfma.f32.4x4x4f16"),
        ("gfx1100", "int8", (16, 16, 16), "wmma.i32.16x16x16.iu8"),
        ("gfx1201", "float8e5", (16, 16, 16), "wmma.f32.16x16x16.bf8.bf8"),
        ("gfx1250", "float8e4nv", (16, 16, 64), "wmma.f32.16x16x64.fp8.fp8"),
    ],
)
def test_a_product_in_each_kind_of_type(target, element, shape, instruction):
    (m, n, k), chance = shape, np.random.default_rng(0)
    a, b = (chance.integers(-3, 4, size).astype(np.float32) for size in ((m, k), (k, n)))
    c, precision = np.zeros((m, n), np.float32), "tf32" if element == "float32" else "ieee"
    ran = layoutfuzz.emulate(product, a, b, c, m, n, k, getattr(tl, element), precision, target=target, num_warps=1)
    assert instruction in ran.assembly
    assert (c == a @ b).all()


@triton.jit
def scaled_product(a, a_scales, b, b_scales, c):
    rows, columns = tl.arange(0, 32)[:, None], tl.arange(0, 32)
    left, right = tl.load(a + rows * 64 + tl.arange(0, 64)), tl.load(b + tl.arange(0, 128)[:, None] * 32 + columns)
    blocks = rows * 4 + tl.arange(0, 4)
    total = tl.dot_scaled(left, tl.load(a_scales + blocks), "e2m1", right, tl.load(b_scales + blocks), "e4m3")
    tl.store(c + rows * 32 + columns, total)


@pytest.mark.parametrize("target", ["gfx950", "gfx1250"])
def test_a_product_of_scaled_blocks(target):
    chance, c = np.random.default_rng(0), np.zeros((32, 32), np.float32)
    a, b, scales = (chance.integers(-2, 3, shape) for shape in ((32, 128), (128, 32), (2, 32, 4)))
    codes, (a_scales, b_scales) = a.astype(ml_dtypes.float4_e2m1fn).view(np.uint8), (scales + 127).astype(np.uint8)
    packed = codes[:, ::2] | codes[:, 1::2] << 4, a_scales, b.astype(ml_dtypes.float8_e4m3fn).view(np.uint8), b_scales
    assert "f8f6f4" in layoutfuzz.emulate(scaled_product, *packed, c, target=target, num_warps=2).assembly
    factors = np.repeat(2.0**scales, 32, axis=2)
    assert (c == (a * factors[0]) @ (b * factors[1].T)).all()


@triton.jit
def add_to_tiles(x, y):
    source = tl.make_tensor_descriptor(x, [20, 24], [24, 1], [16, 16])
    target = tl.make_tensor_descriptor(y, [20, 24], [24, 1], [16, 16])
    tile = source.load([16, 16])
    target.store([0, 0], tile + 1)
    target.store([16, 16], tile + 2)


def test_gfx1250_copies_ragged_tiles():
    x, (y, wanted) = np.arange(480, dtype=np.float32).reshape(20, 24), np.zeros((2, 20, 24), np.float32)
    assert "tensor.load.to.lds" in layoutfuzz.emulate(add_to_tiles, x, y, target="gfx1250").assembly
    wanted[:16, :16], wanted[16:, 16:] = np.pad(x[16:, 16:], ((0, 12), (0, 8))) + 1, x[16:, 16:] + 2
    assert (y == wanted).all()


@triton.jit
def show(x):
    tl.device_print("x", tl.load(x + tl.arange(0, 2)))


def test_device_print(capsys):
    layoutfuzz.emulate(show, np.array([-1.5, 2], np.float32), target="gfx1200", num_warps=2, grid=(2,))
    assert set(capsys.readouterr().out.splitlines()) == {
        f"pid ({program}, 0, 0) idx ({index}) x: {text}"
        for program in (0, 1)
        for index, text in enumerate(["-1.500000", "2.000000"])
    }
