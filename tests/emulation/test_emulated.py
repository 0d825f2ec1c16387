"""`layoutfuzz.emulated`: ordinary launches of ordinary kernels."""

from math import erf

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.backends import backends
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime import driver
from triton.tools.tensor_descriptor import TensorDescriptor

import layoutfuzz
from layoutfuzz.errors import BadInput

both_vendors = pytest.mark.parametrize("target", ["sm90", "gfx942"])


@pytest.fixture(autouse=True)
def disk_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    return tmp_path


@triton.jit
def add(x, y, z, count, N: tl.constexpr):
    at = tl.program_id(0) * N + tl.arange(0, N)
    total = tl.load(x + at, at < count, eviction_policy="evict_last") + tl.load(y + at, at < count)
    tl.store(z + at, total, at < count, eviction_policy="evict_first")


@triton.jit
def softmax(x, y, width, N: tl.constexpr):
    at, inside = tl.program_id(0) * width + tl.arange(0, N), tl.arange(0, N) < width
    row = tl.load(x + at, inside, -float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(y + at, powers / tl.sum(powers, 0), inside)


@triton.jit
def matmul(a, b, c, depth, M: tl.constexpr, K: tl.constexpr):
    side, step, total = tl.arange(0, M), tl.arange(0, K), tl.zeros((M, M), tl.float32)
    for start in range(0, depth, K):
        left = tl.load(a + side[:, None] * depth + start + step[None, :])
        total = tl.dot(left, tl.load(b + (start + step[:, None]) * M + side[None, :]), total)
    tl.store(c + side[:, None] * M + side[None, :], total)


@triton.jit
def waves(x, y):
    at = tl.arange(0, 64)
    value = tl.load(x + at)
    tl.store(y + at, tl.sin(value) + tl.log(value) * tl.rsqrt(value) + tl.erf(1 / value))


@triton.jit
def tally(counts, locks):
    at = tl.arange(0, 256)
    tl.atomic_add(counts + at % 4, at)
    tl.atomic_cas(locks + at, at % 2, at)


@triton.jit
def double_rows(source, result):
    corner = [tl.program_id(0) * 16, 0]
    result.store(corner, source.load(corner) * 2)


def vectors(count=100):
    return np.arange(count, dtype=np.float32), np.ones(count, np.float32), np.zeros(count, np.float32)


def current_arch():
    return driver.active.get_current_target().arch


@both_vendors
def test_vector_add(target):
    x, y, z = vectors()
    with layoutfuzz.emulated(target):
        add[lambda by: (triton.cdiv(100, by["N"]),)](x, y, z=z, count=100, N=64)
    np.testing.assert_array_equal(z, x + y)


@both_vendors
def test_softmax(target):
    x, y = np.random.default_rng(0).normal(0, 3, (3, 200)).astype(np.float32), np.zeros((3, 200), np.float32)
    with layoutfuzz.emulated(target):
        softmax[(3,)](x, y, 200, N=256)
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(axis=1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize(("target", "stage", "product"), [("sm90", "ptx", "wgmma"), ("gfx942", "llir", "mfma")])
def test_matmul_whose_launch_returns_the_compiled_kernel(target, stage, product):
    a, b = np.random.default_rng(0).integers(-4, 5, (2, 64, 64)).astype(np.float16)
    c = np.zeros((64, 64), np.float32)
    with layoutfuzz.emulated(target):
        kernel = matmul[(1,)](a, b, c, 64, M=64, K=16)
    np.testing.assert_array_equal(c, a @ b)
    assert product in kernel.asm[stage]
    assert (kernel.name, kernel.metadata.num_warps) == ("matmul", 4)


@both_vendors
def test_the_maths_library(target):
    """The largest values take sine's long way, through local memory and carries."""
    x, y = np.geomspace(0.5, 1e20, 64, dtype=np.float32), np.zeros(64, np.float32)
    layoutfuzz.emulate(waves, x, y, target=target)
    x = x.astype(np.float64)
    np.testing.assert_allclose(y, np.sin(x) + np.log(x) / np.sqrt(x) + [erf(1 / each) for each in x], atol=1e-6)


@both_vendors
def test_atomics(target):
    counts, locks = np.zeros(4, np.int32), np.ones(256, np.int32)
    layoutfuzz.emulate(tally, counts, locks, target=target)
    np.testing.assert_array_equal(counts, np.arange(256).reshape(-1, 4).sum(axis=0))
    np.testing.assert_array_equal(locks, [at if at % 2 else 1 for at in range(256)])


@pytest.mark.torch
@pytest.mark.parametrize("target", ["sm90", "sm80", "gfx942"])
def test_descriptors_from_the_host(target):
    torch = pytest.importorskip("torch", reason="torch is not installed")
    x, y = torch.randn(40, 32), torch.zeros(48, 64)
    with layoutfuzz.emulated(target):
        kernel = double_rows[(3,)](*(TensorDescriptor.from_tensor(each, [16, 32]) for each in (x, y[:40, :32])))
    assert torch.equal(y, torch.nn.functional.pad(2 * x, (0, 32, 0, 8)))
    assert ("cp.async.bulk.tensor" in kernel.asm["llir"]) == (target == "sm90")


def test_a_fault_names_its_kernel_and_is_a_runtime_error_too():
    with layoutfuzz.emulated("sm90"), pytest.raises(layoutfuzz.KernelFault, match="of x, which has 400") as raised:
        add[(2,)](*vectors(), 101, N=64)
    assert isinstance(raised.value, RuntimeError)
    assert raised.value.__notes__[0].startswith("a fault in add, emulated for sm90, at line ")


def test_blocks_nest_and_each_target_has_its_own_kernels(disk_cache):
    def state():
        return dict(vars(driver)), [each.driver.is_active() for each in backends.values()], vars(type(add)).copy()

    before = state()
    with layoutfuzz.emulated("H100"):
        first = add[(2,)](*vectors(), 100, N=64)
        with pytest.raises(ZeroDivisionError), layoutfuzz.emulated("gfx942"):
            assert add[(2,)](*vectors(), 100, N=64).metadata.target.arch == current_arch() == "gfx942"
            assert [name for name, each in backends.items() if each.driver.is_active()] == ["amd"]
            raise ZeroDivisionError
        assert add[(2,)](*vectors(), 100, N=64) is first
        assert first.metadata.target.arch == current_arch() == 90
    assert state() == before
    assert add.compile is triton.compile
    assert not list(disk_cache.iterdir())


@pytest.mark.slow
def test_only_a_whole_compile_reaches_the_disk_cache(disk_cache):
    with layoutfuzz.emulated("sm90"):
        kernel = add[(4,)](*vectors(), 100, N=32)
    assert not list(disk_cache.iterdir())
    assert "tt.func" in kernel.asm["ttgir"]
    assert kernel.n_regs > kernel.n_spills == 0
    assert next(disk_cache.rglob("add.cubin")).read_bytes() == kernel.asm["cubin"]


@pytest.mark.slow
def test_a_kernel_that_is_dumped_has_its_registers(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_KERNEL_DUMP", "1")
    monkeypatch.setenv("TRITON_DUMP_DIR", str(tmp_path / "dump"))
    with layoutfuzz.emulated("sm90"):
        assert add[(1,)](*vectors(), 100, N=256).n_regs > 0
    assert list((tmp_path / "dump").rglob("add.ptx"))


@pytest.mark.slow
def test_a_kernel_from_triton_compile_runs_on_its_own_target_only():
    signature = {"x": "*fp32", "y": "*fp32", "z": "*fp32", "count": "i32", "N": "constexpr"}
    kernel, (x, y, z) = triton.compile(ASTSource(add, signature, {"N": 128}), GPUTarget("cuda", 80, 32)), vectors()
    with layoutfuzz.emulated("sm80"):
        kernel[(1, 1, 1)](x, y, z, 100, 128)
    np.testing.assert_array_equal(z, x + y)
    with layoutfuzz.emulated("sm90"), pytest.raises(BadInput, match="compiled for 80, and sm90 is being emulated"):
        kernel[(1, 1, 1)](x, y, z, 100, 128)


def test_the_autotuner_takes_the_first_that_fits_and_remembers_nothing_for_a_gpu(disk_cache):
    configs = [triton.Config({"N": 64}, num_warps=warps) for warps in (64, 2, 4)]
    tuned, (x, y, z) = triton.autotune(configs, ["count"], cache_results=True)(add), vectors()
    with layoutfuzz.emulated("sm90"):
        assert tuned[(2,)](x, y, z, 100).metadata.num_warps == 2
    np.testing.assert_array_equal(z, x + y)
    assert not tuned.cache
    assert not list(disk_cache.iterdir())


def test_the_interpreter_is_not_taken_for_the_emulator(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    with pytest.raises(BadInput, match="TRITON_INTERPRET"), layoutfuzz.emulated("sm90"):
        pytest.fail("the block must not run")
