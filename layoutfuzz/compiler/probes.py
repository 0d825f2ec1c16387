"""Finds out what a build can do by compiling a tiny kernel for each feature."""

from textwrap import indent
from typing import NamedTuple

from layoutfuzz.compiler.client import Compiler
from layoutfuzz.compiler.messages import Binary, Rejection, Request, Stage
from layoutfuzz.program.features import Feature, Features
from layoutfuzz.program.language import Language
from layoutfuzz.program.writer import KERNEL_NAME
from layoutfuzz.targets import Target

_PRELUDE = """
@gluon.jit
def same(a, b):
    return a, b

@gluon.jit
def {name}(p):
    split: gl.constexpr = gl.BlockedLayout([2], [{lanes}], [1], [0], {split})
    whole: gl.constexpr = gl.BlockedLayout([1], [{lanes}], [1], [0], {repeated})
    rows: gl.constexpr = gl.BlockedLayout([1, 1], [1, {lanes}], [1, 1], [1, 0], {rows})
"""


class _Probe(NamedTuple):
    ctas: int
    lines: tuple[str, ...]
    # A feature under test is missing only if it is refused cleanly: if it crashes, the run reports the crash.
    # One that our own checks rest on must work, or its crash would be blamed on whatever they check.
    under_test: bool = True
    backend: str | None = None  # that of the only targets which can have it


def _offers(owner: str, name: str, backend: str | None = None) -> _Probe:
    return _Probe(1, (f'gl.static_assert(hasattr({owner}, "{name}"))',), backend=backend)


_PROBES = {
    Feature.REPEATED_REGISTERS: _Probe(
        1,
        ("at = p + gl.arange(0, 1, split)", "gl.store(at, gl.map_elementwise(same, gl.load(at), pack=2)[0])"),
        under_test=False,
    ),
    Feature.CTA_COPIES: _Probe(
        2,
        (
            "x = gl.convert_layout(gl.load(p + gl.arange(0, 1, whole)), gl.SliceLayout(0, rows), True)",
            "gl.store(p + gl.arange(0, 2, gl.SliceLayout(1, rows))[:, None], gl.expand_dims(x, 0))",
        ),
        under_test=False,
    ),
    Feature.SHARED_GATHER: _offers("gl.shared_memory_descriptor", "gather"),
    Feature.SHARED_ATOMICS: _offers("gl.shared_memory_descriptor", "atomic_scatter_xchg"),
    Feature.ATOMIC_ACCESS: _offers("gl", "atomic_load"),
    Feature.ASYNC_STORE: _offers("gl.nvidia.hopper", "async_store", "cuda"),
    Feature.PAIR_PRODUCTS: _offers("gl.nvidia.blackwell.tensor_memory_descriptor", "get_reg_layout", "cuda"),
    Feature.PARTITIONED: _offers("gl.amd.gfx1250", "PartitionedSharedLayout", "hip"),
    Feature.CLUSTER_TMA: _Probe(
        2, ('gl.static_assert(hasattr(getattr(gl.nvidia.hopper, "cluster", gl.int32), "barrier"))',)
    ),
    Feature.SHORT_OPERANDS: _Probe(
        1,
        (
            "mma: gl.constexpr = gl.NVMMADistributedLayout([2, 0], [1, 1], [16, 8])",
            "a = gl.zeros([16, 16], gl.float16, gl.DotOperandLayout(0, mma, 8))",
            "b = gl.zeros([16, 8], gl.float16, gl.DotOperandLayout(1, mma, 8))",
            "gl.store(p, gl.sum(gl.nvidia.hopper.mma_v2(a, b, gl.zeros([16, 8], gl.float32, mma))).to(gl.int32))",
        ),
        backend="cuda",
    ),
    Feature.FP64_PRODUCTS: _Probe(
        1,
        (
            "a: gl.constexpr = gl.DotOperandLayout(0, gl.NVMMADistributedLayout([2, 0], [1, 1], [8, 8]), 1)",
            "gl.static_assert(len(gl.to_linear_layout(a, [8, 4]).reg_bases) == 0)",
        ),
        backend="cuda",
    ),
    Feature.CROSS_CTA_CONVERT: _Probe(
        2,
        (
            "x = gl.load(p + gl.arange(0, 256, whole))",
            "gl.store(p + gl.arange(0, 256, split), gl.convert_layout(x, split))",
        ),
    ),
    Feature.CROSS_CTA_REDUCE: _Probe(2, ("gl.store(p, gl.sum(gl.load(p + gl.arange(0, 256, split)), 0))",)),
    Feature.CLUSTER_SLICE: _Probe(
        2,
        (
            "s = gl.allocate_shared_memory(gl.int32, [256], gl.SwizzledSharedLayout(1, 1, 1, [0], [[0]]))",
            "gl.store(p + gl.arange(0, 128, whole), s.slice(0, 128).load(whole))",
        ),
    ),
}
_CLUSTER = {"split": [[1]], "repeated": [[0]], "rows": [[1, 0]]}


def probe_features(compiler: Compiler, target: Target) -> Features:
    return frozenset(feature for feature, probe in _PROBES.items() if _has(compiler, target, probe))


def _has(compiler: Compiler, target: Target, probe: _Probe) -> bool:
    if probe.ctas > (1 if target.is_amd else target.max_ctas) or probe.backend not in (None, target.backend):
        return False
    cga = {key: bases if probe.ctas > 1 else [] for key, bases in _CLUSTER.items()}
    prelude = _PRELUDE.format(name=KERNEL_NAME, lanes=target.lanes, **cga)
    module = Language.GLUON.imports + prelude + indent("\n".join(probe.lines), "    ") + "\n"
    result = compiler.compile(Request(module, {"p": "*i32"}, target, 1, probe.ctas, until=Stage.ASSEMBLY))
    return not isinstance(result, Rejection) if probe.under_test else isinstance(result, Binary)
