"""A sample is a few lines of PTX, in a frame that loads each thread's sources and stores its results."""

import re
from dataclasses import astuple, dataclass, replace
from hashlib import sha256

import numpy as np

from layoutfuzz.compiler.arguments import TENSOR_MAP, Argument, TensorMap
from layoutfuzz.compiler.messages import Binary
from layoutfuzz.emulator.ptx.table import expand
from layoutfuzz.engines.runs import Launch
from layoutfuzz.targets import find_target
from tests.emulator.hardware.operands import bits_of, column

SHARED_BYTES = 8192
_FRAME = """
.version {version}
.target sm_90a
.address_size 64
.extern .shared .align 16 .b8 memory[];
{outside}
.visible .entry sample(.param .u64 sources, .param .u64 results, .param .u64 spare{parameters})
{{
.reg .b32 tid, lane, cta, thread, base, own, r<8>;
.reg .b64 from, to, slot, w<4>;
.reg .b16 h<8>;
.reg .pred p<2>;
mov.u32 tid, %tid.x; mov.u32 lane, %laneid; mov.u32 cta, %ctaid.x; mad.lo.u32 thread, cta, {threads}, tid;
mov.u32 base, memory; mad.lo.u32 own, tid, 32, base;
ld.param.u64 from, [sources]; mad.wide.u32 from, thread, 8, from;
ld.param.u64 to, [results]; mad.wide.u32 to, thread, 8, to;
ld.param.u64 slot, [spare]; mad.wide.u32 slot, thread, 32, slot;
{body}
ret;
}}
"""


@dataclass(frozen=True)
class Sample:
    """`body` reads the sources a, b, c and e, and writes the results d0, d1 and so on.

    Each thread has 32 bytes of shared memory at `own`, and 32 of global memory, all zeros, at `slot`.
    """

    body: str
    sources: tuple[str, ...] = ()
    results: tuple[str, ...] = ("b32",)
    warps: int = 2
    ctas: int = 1
    outside: str = ""  # functions and variables
    tolerance: float = 0  # for an instruction that the manual calls approximate
    version: str = "8.3"  # of PTX
    tensor_map: TensorMap | None = None  # the parameter `map`

    @property
    def name(self):
        return " ".join(self.body.split()) + " : " + " ".join(self.sources)

    @property
    def threads(self):
        return 32 * self.warps * self.ctas

    @property
    def ptx(self):
        before, after = [], []
        for index, (name, kind) in enumerate(zip("abce", self.sources, strict=False)):
            bits, at = bits_of(kind), f"[from+{8 * self.threads * index}]"
            if kind == "pred":
                before.append(f".reg .pred {name}; ld.global.b16 h7, {at}; setp.lt.s16 {name}, h7, 0;")
            else:
                before.append(f".reg .b{max(bits, 16)} {name}; ld.global.b{bits} {name}, {at};")
        for index, kind in enumerate(self.results):
            bits, at = max(bits_of(kind), 16), f"[to+{8 * self.threads * index}]"
            before.append(f".reg .{'pred' if kind == 'pred' else f'b{bits}'} d{index};")
            if kind == "pred":
                after.append(f"selp.b16 h7, 1, 0, d{index}; st.global.b16 {at}, h7;")
            else:
                after.append(f"st.global.b{bits} {at}, d{index};")
        body = "\n".join([*before, " ".join(self.body.split()), *after])
        return _FRAME.format(
            parameters=", .param .align 64 .b8 map[128]" * bool(self.tensor_map),
            version=self.version,
            outside=self.outside,
            threads=32 * self.warps,
            body=body,
        )

    @property
    def inputs(self):
        """One row for each source."""
        columns = [column(kind, at, len(self.sources), self.threads) for at, kind in enumerate(self.sources)]
        masks = [(1 << bits_of(kind)) - 1 for kind in self.sources]
        return np.array([[value & mask for value in row] for row, mask in zip(columns, masks, strict=True)], np.uint64)

    @property
    def memory(self):
        return {
            "sources": self.inputs.ravel().view(np.uint8),
            "results": np.zeros(8 * self.threads * len(self.results), np.uint8),
            "spare": np.zeros(32 * self.threads, np.uint8),
        }

    @property
    def launch(self):
        plain = Launch.of(self.memory)
        maps = [Argument("map", TENSOR_MAP, self.tensor_map)] if self.tensor_map else []
        return replace(plain, arguments=(*plain.arguments, *maps))

    @property
    def digest(self):
        """Ties a recording to the very code and inputs that made it."""
        described = f"{self.ptx}{astuple(self.tensor_map)}" if self.tensor_map else self.ptx
        return sha256(described.encode() + self.inputs.tobytes() + bytes([self.ctas])).hexdigest()[:12]

    def binary(self, code=None):
        return Binary("sample", find_target("sm90"), self.warps, self.ctas, SHARED_BYTES, self.ptx, code)


def snippets(pattern, sources="", results="b32", **settings):
    return [Sample(body, tuple(sources.split()), tuple(results.split()), **settings) for body in expand(pattern)]


def forms(patterns, sources, result="T", **settings):
    """One instruction alone. T and S stand for its first and last types, and W for twice the first."""
    samples = []
    for opcode in (each for pattern in patterns.split() for each in expand(pattern)):
        types = re.findall(r"\.(pred|(?:bf|tf|[bfsu])\d+(?:x2)?|e\dm\dx2)\b", opcode)
        names = {"T": types[0], "S": types[-1], "W": f"{types[0][0]}{2 * bits_of(types[0])}"}
        takes, gives = (re.sub("[TSW]", lambda found, by=names: by[found[0]], text) for text in (sources, result))
        operands = ", ".join(["d0", *"abce"[: len(takes.split())]])
        samples += snippets(f"{opcode} {operands};", takes, gives, warps=8, **settings)
    return samples
