"""Features of Triton that reach the PTX decoder in forms of their own."""

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma
from triton.experimental.gluon.nvidia import hopper
from triton.language.extra import cuda
from triton.tools.tensor_descriptor import TensorDescriptor

import layoutfuzz
from tests.emulator.test_products import encoded, small, tile


@triton.jit
def say(x, wide):
    cuda.gdc_wait()
    tl.device_print("x", tl.load(x + tl.arange(0, 32)))
    tl.device_print("wide", wide)
    tl.device_print("bits", wide, hex=True)
    cuda.gdc_launch_dependents()


def test_a_dependent_launch_prints_as_printf_does(capsys):
    layoutfuzz.emulate(say, np.arange(32, dtype=np.float16) / 4, -(2**40), num_warps=1, launch_pdl=True)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 3 * 32
    assert lines[5] == "pid (0, 0, 0) idx ( 5) x: 1.250000"
    assert lines[32::32] == [
        "pid (0, 0, 0) idx () wide: -1099511627776",
        "pid (0, 0, 0) idx () bits: 0xffffff0000000000",
    ]


@gluon.jit
def patches(images, out):
    held: gl.constexpr = gl.BlockedLayout([1, 1], [4, 8], [4, 1], [1, 0])
    buffer, landed = gl.allocate_shared_memory(images.dtype, [16, 8], images.layout), mbarrier.allocate_mbarrier()
    mbarrier.init(landed, count=1)
    mbarrier.expect(landed, 16 * 8 * 4)
    tma.async_load_im2col(images, [0, -1, 0, 0], [0, 1], landed, buffer)
    mbarrier.wait(landed, 0)
    rows, columns = gl.arange(0, 16, gl.SliceLayout(1, held)), gl.arange(0, 8, gl.SliceLayout(0, held))
    gl.store(out + rows[:, None] * 8 + columns[None, :], buffer.load(held))


@pytest.mark.torch
def test_im2col_takes_one_tap_of_a_strided_convolution():
    torch, out = pytest.importorskip("torch"), np.zeros((16, 8), np.float32)
    images = torch.arange(2 * 4 * 5 * 8.0).view(2, 4, 5, 8)
    window = {"pixel_box_lower_corner": [-1, 0], "pixel_box_upper_corner": [-1, -1], "element_strides": [1, 2, 1, 1]}
    described = hopper.TensorDescriptorIm2Col.from_tensor(images, [16, 8], gl.NVMMASharedLayout(32, 32), **window)
    layoutfuzz.emulate(patches, described, out)
    padded = np.pad(images.numpy(), [(0, 0), (1, 0), (0, 0), (0, 0)])
    np.testing.assert_array_equal(out, padded[:, 0:4:2, 1:].reshape(16, 8))


@triton.jit
def mixed_product(a, b, out):
    ones = tl.full([128, 4], 127, tl.uint8)
    total = tl.dot_scaled(tl.load(a + tile(128, 128)), ones, "e5m2", b.load([0, 64]).T, ones, "e2m1")
    tl.store(out + tile(128, 128), total)


@pytest.mark.slow
@pytest.mark.torch
def test_tma_pads_fp4_for_a_product_with_fp8():
    torch, rng = pytest.importorskip("torch"), np.random.default_rng(0)
    a, b, out = small(rng, 128, 128), small(rng, 128, 256), np.zeros((128, 128), np.float32)
    described = TensorDescriptor.from_tensor(torch.tensor(encoded(b, "e2m1")), [128, 64])
    done = layoutfuzz.emulate(mixed_product, encoded(a, "e5m2"), described, out, target="sm100")
    assert "kind::mxf8f6f4" in done.assembly
    np.testing.assert_array_equal(out, a @ b[:, 128:].T)
