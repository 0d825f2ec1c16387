"""Correct kernels whose results differ from the interpreter's, or would if it were used as it comes."""

import enum
from collections import namedtuple

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.language.extra import libdevice

from tests.support.sweeps import sampled

N = tl.constexpr(64)
Scaling = namedtuple("Scaling", ["factor", "kind"])


class Side(enum.Enum):
    LEFT = 3


@triton.jit
def python_syntax(x, y, seven):
    at, total = tl.arange(0, N), 0
    for i in range(-seven, seven):
        total += i // 2 + i % 3 + min(i, 1) + (not i > 2)
    low, high = -7, 2
    tl.store(y + at, tl.where(at > 3 and at < 9, total, low // high))


@triton.jit
def cancellation(x, y, _):
    at = tl.arange(0, N)
    value = tl.load(x + at) + 1000
    tl.store(y + at, tl.sum(value * value) / N - (tl.sum(value) / N) * (tl.sum(value) / N) + tl.cumsum(value - 1000))


@triton.jit
def thresholds(x, y, _):
    at = tl.arange(0, N)
    value = tl.load(x + at) * 1.1
    tl.store(
        y + at, (value * value - (value * value + 0.5 - 0.5) > 0).to(tl.int32) + (tl.exp(value) * 1e6).to(tl.int32)
    )


@triton.jit
def tf32(x, y, _):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    square = tl.abs(tl.load(x + at))
    tl.store(y + at, tl.dot(square, square))


@triton.jit
def narrow_floats(x, y, _):
    at = tl.arange(0, N)
    value = tl.load(x + at).to(tl.bfloat16)
    tl.store(y + at, (value * value + tl.sum(value)).to(tl.float32) + value.to(tl.float8e5).to(tl.float32))


@triton.jit
def maths_library(x, y, _):
    at = tl.arange(0, N)
    value = tl.load(x + at)
    tl.store(y + at, libdevice.tanh(value) + libdevice.pow(tl.abs(value), 1.5) + libdevice.rint(value) + tl.erf(value))


@triton.jit
def random_numbers(x, y, seed):
    at = tl.arange(0, N)
    tl.store(y + at, tl.randn(seed, at) + tl.randint(seed, at) % 5)


@triton.jit
def atomics(x, y, _):
    at = tl.arange(0, N)
    tl.atomic_add(y + at % 2, tl.load(x + at) * 1e3)


@triton.jit
def larger_if(a, b):
    if a > b:
        return a
    return b


@triton.jit
def branching_combiner(x, y, _):
    at = tl.arange(0, N)
    tl.store(y + at, tl.associative_scan(tl.load(x + at), 0, larger_if, reverse=True) + tl.argmax(at % 4, 0))


@triton.jit
def undefined_values(x, y, seven):
    at = tl.arange(0, N)
    tl.store(y + at, (tl.load(x + at) * 1e30).to(tl.int32) + tl.load(x + at, at < seven))


@triton.jit
def remainders_and_nans(x, y, _):
    at = tl.arange(0, N)
    value = tl.load(x + at)
    tl.store(y + at, (value * 1e4) % 0.1 + tl.floor(value * 1e-40))
    tl.store(y + N + at, tl.sqrt(-tl.abs(value)).to(tl.int32, bitcast=True))


KERNELS = [python_syntax, cancellation, thresholds, tf32, narrow_floats, maths_library, random_numbers, atomics]
KERNELS += [branching_combiner, undefined_values, remainders_and_nans]


def verdicts(tally):
    return {name: (row.verdict, *row.reasons) for name, row in tally.rows.items()}


@pytest.mark.parametrize("target", sampled(["sm90", "gfx942"], lambda target: target == "sm90"))
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.__name__)
@pytest.mark.filterwarnings("ignore:Logical operators")
@pytest.mark.slow
def test_it_is_the_same(against, kernel, target):
    x, y = np.random.default_rng(0).normal(size=64 * 64).astype(np.float32), np.zeros(64 * 64, np.float32)
    with against(target) as tally:
        kernel[(1,)](x, y, 7)
    assert y.any()
    assert verdicts(tally) == {kernel.__name__: ("same",)}, tally.alarms


@triton.constexpr_function
def doubled(side):
    return 2 * side.value


def test_closures_tuples_and_functions_reach_the_worker(against):
    @triton.jit
    def larger_if(value):  # not the module's
        return value + 1

    outer = globals()["larger_if"]

    @triton.jit
    def kernel(pair, step: tl.constexpr, scaling: tl.constexpr, side: tl.constexpr):
        value = outer(tl.load(pair[0]).to(scaling.kind), 1.0)
        tl.store(pair[1], step(larger_if(value)) * scaling.factor + doubled(side))

    x, y = np.full(1, 2, ml_dtypes.bfloat16), np.zeros(1, np.float32)
    with against() as tally:
        kernel[(1,)]((x, y), larger_if, Scaling(10, tl.float32), Side.LEFT)
    assert (y[0], verdicts(tally)) == (46, {"kernel": ("same",)})


@triton.jit
def assembly(y):
    tl.store(y, tl.inline_asm_elementwise("mov.u32 $0, 5;", "=r", [], tl.int32, is_pure=True, pack=1))


@gluon.jit
def in_gluon(y):
    gl.store(y, 5)


@pytest.mark.parametrize(("kernel", "reason"), [(assembly, "inline_asm"), (in_gluon, "runs no Gluon")])
def test_what_the_interpreter_cannot_run_is_no_agreement(against, kernel, reason):
    with against() as tally:
        kernel[(1,)](np.zeros(1, np.int32))
    ((verdict, said),) = verdicts(tally).values()
    assert (verdict, tally.compared, tally.alarms) == ("not compared", 0, {})
    assert reason in said


@triton.jit
def tickets(counter, y):
    at = tl.arange(0, N)
    tl.store(y + tl.atomic_add(counter + 0 * at, 1), tl.program_id(0) * N + at)


def test_tickets_from_a_counter_raise_no_alarm(against):
    with against() as tally:
        tickets[(3,)](np.zeros(1, np.int32), np.zeros(192, np.int32))
    assert (len(tally.rows), tally.alarms) == (1, {})
