"""`layoutfuzz.emulate`, as a user calls it."""

import ml_dtypes
import numpy as np
import pytest
from triton.compiler.errors import CompilationError
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

import layoutfuzz
from layoutfuzz.errors import BadInput

ROW = gl.constexpr(gl.BlockedLayout([1], [32], [4], [0]))


@gluon.jit
def scale(x, y, factor, count, N: gl.constexpr):
    at = gl.program_id(0) * N + gl.arange(0, N, ROW)
    gl.store(y + at, gl.load(x + at, at < count) * factor, at < count)


@gluon.jit
def cast(x, y):
    at = gl.arange(0, 128, ROW)
    gl.store(y + at, gl.load(x + at).to(y.dtype.element_ty))


@gluon.jit
def number_programs(y):
    place = (gl.program_id(2) * gl.num_programs(1) + gl.program_id(1)) * gl.num_programs(0) + gl.program_id(0)
    gl.atomic_add(y + place, place + 1)


@gluon.jit
def total(x, y, layout: gl.constexpr):
    gl.store(y + gl.program_id(0), gl.sum(gl.load(x + gl.program_id(0) * 256 + gl.arange(0, 256, layout)), 0))


@gluon.jit
def inline(y, TEXT: gl.constexpr):
    at = gl.arange(0, 128, ROW)
    gl.store(y + at, gl.inline_asm_elementwise(TEXT, "=r,r", [at], gl.int32, is_pure=False, pack=1))


@gluon.jit
def checked(x):
    gl.device_assert(gl.load(x) > 0, "must be positive")


@gluon.jit
def hoard(y, N: gl.constexpr):
    buffer = gl.allocate_shared_memory(gl.int32, [N, 128], gl.SwizzledSharedLayout(1, 1, 1, [0]))
    at = gl.arange(0, 128, ROW)
    buffer.index(0).store(at)
    gl.store(y + at, buffer.index(gl.load(y)).load(ROW))


@gluon.jit
def hoard_and_inline(y, TEXT: gl.constexpr):
    hoard(y, 1)
    inline(y, TEXT)


def test_arrays_change_in_place_over_a_grid():
    x, y = np.arange(300, dtype=np.float32), np.full(301, -1, np.float32)
    layoutfuzz.emulate(scale, x, y, 0.5, 300, grid=(3,), N=128)
    np.testing.assert_array_equal(y, [*x / 2, -1])


def test_a_grid_may_be_a_function_and_any_argument_a_keyword():
    x, y = np.arange(300), np.zeros(300, np.int64)
    layoutfuzz.emulate(scale, x, y=y, factor=np.int64(-(2**40)), count=300, N=256, grid=lambda by: (512 // by["N"],))
    np.testing.assert_array_equal(y, x * -(2**40))


@pytest.mark.parametrize("target", ["sm80", "sm90", "sm100", "sm120"])
def test_each_program_of_a_grid_of_three_dimensions_runs_once(target):
    y = np.zeros(24, np.int32)
    emulation = layoutfuzz.emulate(number_programs, y, grid=(2, 3, 4), target=target)
    np.testing.assert_array_equal(y, np.arange(1, 25))
    assert f".target sm_{target[2:]}" in emulation.assembly


def test_an_empty_grid_runs_nothing():
    y = np.zeros(1, np.int32)
    layoutfuzz.emulate(number_programs, y, grid=(0,))
    assert not y.any()


def test_each_program_may_be_a_cluster():
    x, y = np.arange(768, dtype=np.int32), np.zeros(3, np.int32)
    emulation = layoutfuzz.emulate(total, x, y, gl.BlockedLayout([1], [32], [4], [0], [[1]]), num_ctas=2, grid=(3,))
    np.testing.assert_array_equal(y, x.reshape(3, -1).sum(axis=1))
    assert len(emulation.shared) == 2


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_narrow_floats_convert_both_ways(dtype):
    x, narrow, back = np.linspace(-9, 9, 128, dtype=np.float32), np.zeros(128, dtype), np.zeros(128, np.float32)
    layoutfuzz.emulate(cast, x, narrow)
    layoutfuzz.emulate(cast, narrow, back)
    np.testing.assert_array_equal(back, x.astype(dtype).astype(np.float32))


def test_arguments_may_overlap():
    both = np.arange(132, dtype=np.int32)
    with pytest.raises(layoutfuzz.KernelFault, match="warps race in global memory: byte 128 of y"):
        layoutfuzz.emulate(cast, both[4:], both[:128])
    np.testing.assert_array_equal(both[:128], np.arange(4, 132))


def test_shared_memory_is_handed_back():
    emulation = layoutfuzz.emulate(hoard, np.zeros(128, np.int32), 2)
    np.testing.assert_array_equal(emulation.shared[0, :512].view(np.int32), np.arange(128))


def test_cpu_tensors_change_in_place():
    torch = pytest.importorskip("torch", reason="torch is not installed")
    x, y = torch.arange(256, dtype=torch.bfloat16), torch.zeros(2, 128)
    layoutfuzz.emulate(cast, x[128:], y[1])
    assert y.tolist() == [[0] * 128, list(range(128, 256))]
    with pytest.raises(layoutfuzz.KernelFault, match="byte 508 of y, which has 508"):
        layoutfuzz.emulate(cast, x, y[0, :127])
    with pytest.raises(BadInput, match="x is on meta"):
        layoutfuzz.emulate(cast, x.to("meta"), y)


def fault_of(*arguments, **keywords):
    with pytest.raises(layoutfuzz.KernelFault) as raised:
        layoutfuzz.emulate(*arguments, **keywords)
    return raised.value


def test_an_access_past_an_array_is_a_fault():
    fault = fault_of(cast, np.zeros(100, np.int32), np.zeros(128, np.int32))
    assert fault.kind == "fault"
    assert "lane 4 of warp 3 accesses 4 bytes at byte 400 of x, which has 400" in str(fault)


def test_a_read_only_array_is_read_but_never_written():
    frozen, y = np.frombuffer(bytes([1]) * 128, np.uint8), np.zeros(128, np.uint8)
    layoutfuzz.emulate(cast, frozen, y)
    assert y.all()
    assert fault_of(cast, y, frozen).symptom == "write to read-only memory"


def test_a_failed_device_assertion_is_a_fault():
    layoutfuzz.emulate(checked, np.ones(1, np.int32), debug=True)
    assert "fails `must be positive`" in str(fault_of(checked, np.zeros(1, np.int32), debug=True))


def test_an_output_from_unwritten_memory_is_a_fault():
    assert "never written: it reaches byte 0 of y" in str(fault_of(hoard, np.ones(128, np.int32), 2))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("race", "mov.u32 $0, global_smem; st.shared.b32 [$0], $1;"),
        ("hang", "bar.sync 1, 256; mov.b32 $0, $1;"),
    ],
)
def test_races_and_hangs_have_their_own_kinds(kind, text):
    assert fault_of(hoard_and_inline, np.zeros(128, np.int32), text).kind == kind


def test_an_unknown_instruction_is_unsupported_and_changes_nothing():
    y = np.full(128, 7, np.int32)
    said = r"fns\.b32, in test_emulate\.py, line \d+: `.*gl\.inline_asm_elementwise"
    with pytest.raises(layoutfuzz.Unsupported, match=said):
        layoutfuzz.emulate(inline, y, "fns.b32 $0, $1, $1, $1;")
    assert (y == 7).all()


def test_tritons_compile_errors_pass_through():
    with pytest.raises(CompilationError, match="power of 2"):
        layoutfuzz.emulate(scale, np.zeros(4), np.zeros(4), 2, 4, N=100)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"target": "sm91"}, "did you mean sm90"),
        ({"grid": ()}, "1 to 3 sizes"),
        ({"grid": (1, -1)}, "none negative"),
        ({"grid": 4}, "1 to 3 sizes"),
        ({"grid": (1.5,)}, "1 to 3 sizes"),
        ({"num_warps": 64}, "at most 32"),
    ],
)
def test_bad_settings_are_named(settings, said):
    with pytest.raises(BadInput, match=said):
        layoutfuzz.emulate(number_programs, np.zeros(1, np.int32), **settings)


def test_a_kernel_too_large_for_the_target_is_refused():
    with pytest.raises(BadInput, match="262144 bytes of shared memory"):
        layoutfuzz.emulate(hoard, np.zeros(128, np.int32), 512)


def test_a_plain_function_is_refused():
    with pytest.raises(TypeError, match=r"@gluon\.jit"):
        layoutfuzz.emulate(len)
