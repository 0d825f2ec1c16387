"""Products as plain Triton programs ask for them, in every type that a target has."""

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

import layoutfuzz
from tests.support.sweeps import sampled

pytestmark = pytest.mark.slow
E4M3, E5M2, E2M1 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.float4_e2m1fn


def small(rng, *shape):
    return rng.choice([-3, -2, -1, 0, 1, 2, 4], shape)


@triton.jit
def tile(rows: tl.constexpr, columns: tl.constexpr):
    return tl.arange(0, rows)[:, None] * columns + tl.arange(0, columns)[None, :]


@triton.jit
def product(a, b, out, KIND: tl.constexpr, PRECISION: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    left = tl.load(a + tile(M, K)).to(KIND, bitcast=True)
    right = tl.load(b + tile(K, N)).to(KIND, bitcast=True)
    tl.store(out + tile(M, N), tl.dot(left, right, input_precision=PRECISION, out_dtype=out.dtype.element_ty))


FACTORS = {
    "int8": (np.int8, tl.int8, np.int32, None),
    "e4m3": (E4M3, tl.float8e4nv, np.float32, None),
    "e5m2": (E5M2, tl.float8e5, np.float32, None),
    "e5m2 to fp16": (E5M2, tl.float8e5, np.float16, None),
    "tf32": (np.float32, tl.float32, np.float32, "tf32"),
    "tf32x3": (np.float32, tl.float32, np.float32, "tf32x3"),
    "fp64": (np.float64, tl.float64, np.float64, None),
}
PRODUCTS = [
    (target, name, ctas)
    for target, ctas in (("sm80", 1), ("sm90", 1), ("sm100", 1), ("sm120", 1), ("sm90", 2), ("sm100", 2))
    for name in FACTORS
    if (target, name) != ("sm80", "e4m3") and (name, ctas) != ("tf32x3", 2)  # Triton compiles neither
]
QUICK = {("sm80", "fp64", 1), ("sm90", "e4m3", 1), ("sm90", "tf32x3", 1), ("sm100", "e5m2", 1)}


@pytest.mark.parametrize("form", sampled(PRODUCTS, QUICK.__contains__), ids=str)
def test_a_product_is_right(form):
    (target, name, ctas), rng = form, np.random.default_rng(0)
    (dtype, kind, summed, precision), rows = FACTORS[name], 64 * ctas**2
    a, b, out = small(rng, rows, 32), small(rng, 32, 32), np.zeros((rows, 32), summed)
    bits = [each.astype(dtype).view(f"i{np.dtype(dtype).itemsize}") for each in (a, b)]
    layoutfuzz.emulate(product, *bits, out, kind, precision, rows, 32, 32, target=target, num_ctas=ctas)
    np.testing.assert_array_equal(out, a @ b)


@triton.jit
def scaled_product(a, b, a_scales, b_scales, out, FORMATS: tl.constexpr, RUN: tl.constexpr, N: tl.constexpr):
    left = tl.load(a + tile(128, 64 if FORMATS[0] == "e2m1" else 128))
    right = tl.load(b + tile(N, 64 if FORMATS[1] == "e2m1" else 128)).T
    first, second = tl.load(a_scales + tile(128, 128 // RUN)), tl.load(b_scales + tile(N, 128 // RUN))
    if RUN == 16:
        first, second = first.to(tl.float8e4nv, bitcast=True), second.to(tl.float8e4nv, bitcast=True)
    tl.store(out + tile(128, N), tl.dot_scaled(left, first, FORMATS[0], right, second, FORMATS[1]))


def encoded(numbers, name):
    codes = numbers.astype({"e4m3": E4M3, "e5m2": E5M2, "e2m1": E2M1}[name]).view(np.uint8)
    return codes[:, 0::2] | codes[:, 1::2] << 4 if name == "e2m1" else codes


FORMATS = [("e4m3", "e5m2", 32), ("e2m1", "e2m1", 32), ("e5m2", "e2m1", 32), ("e2m1", "e4m3", 32), ("e2m1", "e2m1", 16)]
SCALED = [(target, *each) for target in ("sm100", "sm120") for each in FORMATS]
SCALED += [("sm80", "e5m2", "e2m1", 32), ("sm90", "e2m1", "e4m3", 32)]
QUICK_SCALED = {("sm100", "e5m2", "e2m1", 32), ("sm100", "e2m1", "e2m1", 16), ("sm120", "e2m1", "e2m1", 32)}


@pytest.mark.parametrize("form", sampled(SCALED, QUICK_SCALED.__contains__), ids=str)
def test_each_scale_goes_with_its_own_run_of_elements(form):
    (target, *formats, run), rng = form, np.random.default_rng(0)
    factors, out = [small(rng, rows, 128) for rows in (128, 64)], np.zeros((128, 64), np.float32)
    scales = [2.0 ** rng.integers(-2, 3, (len(each), 128 // run)) for each in factors]
    codes = [each.astype(E4M3 if run == 16 else ml_dtypes.float8_e8m0fnu).view(np.uint8) for each in scales]
    layoutfuzz.emulate(
        scaled_product, *map(encoded, factors, formats), *codes, out, tuple(formats), run, 64, target=target
    )
    a, b = (each * np.repeat(by, run, axis=1) for each, by in zip(factors, scales, strict=True))
    np.testing.assert_array_equal(out, a @ b.T)


@gluon.jit
def product_of_a_pair(a, b, out, ROWS: gl.constexpr):
    """Each CTA loads half of each factor, and all their bytes are counted by the first CTA's mbarrier."""
    left = gl.allocate_shared_memory(a.dtype, a.block_shape, a.layout)
    right = gl.allocate_shared_memory(b.dtype, b.block_shape, b.layout)
    loaded, done = blackwell.mbarrier.allocate_mbarrier(two_ctas=True), blackwell.mbarrier.allocate_mbarrier()
    blackwell.mbarrier.init(loaded, count=1)
    blackwell.mbarrier.init(done, count=1)
    blackwell.mbarrier.expect(loaded, a.nbytes_per_cta + b.nbytes_per_cta)
    blackwell.tma.async_load(a, [0, 0], loaded, left)
    blackwell.tma.async_load(b, [0, 0], loaded, right)
    blackwell.mbarrier.wait(loaded, 0, deps=[left, right])
    tiling: gl.constexpr = blackwell.TensorMemoryLayout([ROWS // 2, 64], 1, cga_layout=[[1, 0]], two_ctas=True)
    total = blackwell.allocate_tensor_memory(gl.float32, [ROWS, 64], tiling)
    blackwell.tcgen05_mma(left, right, total, use_acc=False, mbarriers=[done])
    blackwell.mbarrier.wait(done, 0, deps=[left, right])
    held: gl.constexpr = total.get_reg_layout()
    rows, columns = gl.arange(0, ROWS, gl.SliceLayout(1, held)), gl.arange(0, 64, gl.SliceLayout(0, held))
    gl.store(out + rows[:, None] * 64 + columns[None, :], total.load(held))


@pytest.mark.torch
@pytest.mark.parametrize("rows", [128, 256])
def test_a_pair_of_ctas_shares_one_product(rows):
    torch, rng = pytest.importorskip("torch"), np.random.default_rng(0)
    a, b, out = small(rng, rows, 32), small(rng, 32, 64), np.zeros((rows, 64), np.float32)
    maps = [
        TensorDescriptor.from_tensor(
            torch.tensor(each).half(), list(each.shape), gl.NVMMASharedLayout(64, 16, cga_layout=[split])
        )
        for each, split in ((a, [1, 0]), (b, [0, 1]))
    ]
    done = layoutfuzz.emulate(product_of_a_pair, *maps, out, rows, target="sm100", num_ctas=2)
    assert "tcgen05.mma.cta_group::2" in done.assembly
    np.testing.assert_array_equal(out, a @ b)
