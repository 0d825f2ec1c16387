"""Finds out what a build can do by compiling a tiny kernel for each feature."""

from textwrap import indent

from layoutfuzz.compiler.client import Compiler
from layoutfuzz.compiler.messages import Rejection, Request, Stage
from layoutfuzz.program.features import Feature, Features
from layoutfuzz.program.writer import IMPORTS, KERNEL_NAME
from layoutfuzz.targets import Target

_PRELUDE = """
@gluon.jit
def same(a, b):
    return a, b

@gluon.jit
def {name}(p):
    twice: gl.constexpr = gl.BlockedLayout([2], [{lanes}], [1], [0], {split})
    whole: gl.constexpr = gl.BlockedLayout([1], [{lanes}], [1], [0], {repeated})
"""
# With the number of CTAs that each takes.
_PROBES = {
    Feature.REPEATED_REGISTERS: (
        1,
        "at = p + gl.arange(0, 1, twice)\ngl.store(at, gl.map_elementwise(same, gl.load(at), pack=2)[0])",
    ),
    Feature.SHARED_GATHER: (1, 'gl.static_assert(hasattr(gl.shared_memory_descriptor, "gather"))'),
    Feature.CROSS_CTA_CONVERT: (
        2,
        "x = gl.load(p + gl.arange(0, 256, whole))\ngl.store(p + gl.arange(0, 256, twice), gl.convert_layout(x, twice))",
    ),
    Feature.CROSS_CTA_REDUCE: (2, "gl.store(p, gl.sum(gl.load(p + gl.arange(0, 256, twice)), 0))"),
    Feature.CLUSTER_SLICE: (
        2,
        "s = gl.allocate_shared_memory(gl.int32, [256], gl.SwizzledSharedLayout(1, 1, 1, [0], [[0]]))\n"
        "gl.store(p + gl.arange(0, 128, whole), s.slice(0, 128).load(whole))",
    ),
}


def probe_features(compiler: Compiler, target: Target) -> Features:
    """A feature is missing only if it is refused cleanly. If it crashes, it stays, and the run reports the crash."""
    found = set()
    for feature, (ctas, body) in _PROBES.items():
        if ctas <= target.max_ctas:
            cga = {"split": [[1]], "repeated": [[0]]} if ctas > 1 else {"split": [], "repeated": []}
            module = (
                IMPORTS + _PRELUDE.format(name=KERNEL_NAME, lanes=target.lanes, **cga) + indent(body, "    ") + "\n"
            )
            request = Request(module, {"p": "*i32"}, target, num_warps=1, num_ctas=ctas, until=Stage.ASSEMBLY)
            if not isinstance(compiler.compile(request), Rejection):
                found.add(feature)
    return frozenset(found)
