"""One failing launch, as the lines of Python that `repro.py` and the pytest case have in common."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from zlib import crc32

from layoutfuzz.case import Case
from layoutfuzz.compiler.client import attributes_of, signature_of
from layoutfuzz.elements import Array
from layoutfuzz.outcome import Failure
from layoutfuzz.program.features import Features
from layoutfuzz.program.language import Language
from layoutfuzz.program.ports import ArrayPort, Port
from layoutfuzz.program.values import Values
from layoutfuzz.store.spelling import dtype_of, listed, numbers_of, spell, spell_input
from layoutfuzz.targets import Target

Tensor = Callable[[str, str], str]  # from the source of some data, and the name of a type, to that of a tensor
_MAX_EXPECTED = 200  # characters, above which an output is known by a few elements and a checksum
_TELLING = 4
_IMPORTS = {
    r"\bzlib\.": "import zlib",
    r"\bnp\.": "import numpy as np",
    r"\bpytest\.": "import pytest",
    r"dtype=torch\.": "import torch",
    r"\btriton\.": "import triton",
    r"\btl\.": "import triton.language as tl",
    r"\bGPUTarget\(": "from triton.backends.compiler import GPUTarget",
    r"\bASTSource\(": "from triton.compiler import ASTSource",
    r"\bgluon\.": "from triton.experimental import gluon",
    r"\bgl\.": "from triton.experimental.gluon import language as gl",
    r"\bGluonASTSource\(": "from triton.experimental.gluon._runtime import GluonASTSource",
    r"\bTensorDescriptor\(": "from triton.tools.tensor_descriptor import TensorDescriptor",
}


def imports_for(code: str) -> list[str]:
    return [line for use, line in _IMPORTS.items() if re.search(use, code)]


@dataclass(frozen=True)
class Example:
    case: Case
    failure: Failure
    build: str
    target: Target
    features: Features

    @property
    def values(self) -> Values:
        return self.case.rounds[self.failure.round]

    @property
    def kernel(self) -> str:
        """With the blank lines that it needs after the imports."""
        return re.sub(r"\A\n{3,}", "\n\n", self.case.kernel(self.features).body).rstrip()

    @property
    def options(self) -> dict[str, int]:
        return {key: value for key, value in self.case.options.items() if (key, value) != ("num_ctas", 1)}

    def compile(self) -> list[str]:
        """Compiles for the target, with no need of its GPU."""
        signature, target = signature_of(self.case), self.target
        places = {name: (place,) for place, name in enumerate(signature)}
        attributes = {places[name]: each for name, each in attributes_of(self.case, target).items()}
        alike = len(attributes) == len(places) > 1 and all(each == attributes[0,] for each in attributes.values())
        attrs = f"{{(i,): {attributes[0,]} for i in range({len(places)})}}" if alike else repr(attributes)
        constants = {places[name]: 1 for name, kind in signature.items() if kind == "constexpr"}
        source = "GluonASTSource" if self.case.language is Language.GLUON else "ASTSource"
        options = self.options | ({"instrumentation_mode": str(self.case.sanitizer)} if self.case.sanitizer else {})
        lines = [
            f"source = {source}(kernel, {signature}, {f'{constants}, ' if constants else ''}attrs={attrs})",
            f"triton.compile(source, GPUTarget{target.backend, target.arch, target.lanes}, {options})",
        ]
        return [line.replace("'", '"') for line in lines]

    def set_up(self, tensor: Tensor) -> list[str]:
        lines = []
        for name, port in self.case.scope.ports.items():
            made = tensor(spell_input(port, self.values.initial(name)), dtype_of(port).name)
            lines.append(f"{_tensor(port)} = {made}" + f"[{_skew(port)}:]" * bool(_skew(port)))
            if isinstance(port, ArrayPort) and (tiles := port.tiles):
                geometry = ", ".join(str(list(each)) for each in (tiles.shape, tiles.strides, tiles.block))
                lines.append(f"{_passed(port)} = TensorDescriptor({_tensor(port)}, {geometry})")
                lines += [f'{_passed(port)}.padding = "nan"'] * tiles.pads_with_nan
        # Descriptors made in a kernel, and a sanitizer's state, lie in memory that the launcher must be given.
        if self.case.sanitizer or "make_tensor_descriptor" in self.kernel:
            lines.append(f"triton.set_allocator(lambda size, *_: {tensor('np.zeros(size)', 'int8')})")
        return lines

    @property
    def arguments(self) -> str:
        scope = self.case.scope
        keywords = {name: scalar.on_launch(self.values.launch) for name, scalar in scope.scalars.items()} | self.options
        return ", ".join([*map(_passed, scope.ports.values()), *(f"{key}={each}" for key, each in keywords.items())])

    @property
    def launch(self) -> str:
        return f"kernel[{self.case.grid}]({self.arguments})"

    def assertion(self) -> list[str]:
        """Of the output that is wrong, or where none is known to be, of them all. Reading one waits for the GPU."""
        values, ports = self.values, self.case.scope.ports
        wrong, first = self.failure.element or ("", 0)
        names = [wrong] if wrong else list(values.expected) or list(ports)[:1]
        if not names:
            return []
        pairs = [self._comparison(ports[name], first) for name in names]
        got, expected = (each[0] if len(each) == 1 else f"[{', '.join(each)}]" for each in zip(*pairs, strict=True))
        return [f"np.testing.assert_equal({got}, {expected})"]

    def _comparison(self, port: Port, first: int) -> tuple[str, str]:
        """`assert_equal` takes all NaNs for equal, and tells the two zeros apart."""
        values, name = self.values, port.name
        expected = _visible(port, values.expected[name] if name in values.expected else values.initial(name))
        got = f"{_tensor(port)}.tolist()"
        if name in values.loose:
            expected, got = expected.astype(float) + 0.0, f"[x + 0.0 for x in {got}]"
        for other in self.case.scope.ports.values():
            is_copy = _visible(other, values.initial(other.name)).tobytes() == expected.tobytes()
            if (
                is_copy
                and other is not port
                and other.name not in values.expected
                and dtype_of(other) == expected.dtype
            ):
                return got, f"{_tensor(other)}.tolist()"
        if len(whole := spell(expected)) <= _MAX_EXPECTED:
            return got, whole
        start = max(0, first - _skew(port))
        few, checksum = expected[start : start + _TELLING], crc32(str(expected.tolist()).encode())
        return f"({got}[{start}:{start + len(few)}], zlib.crc32(str({got}).encode()))", f"({listed(few)}, {checksum})"


def _skew(port: Port) -> int:
    return port.skew if isinstance(port, ArrayPort) else 0


def _visible(port: Port, held: Array) -> Array:
    return numbers_of(port, held)[_skew(port) :]


def _tensor(port: Port) -> str:
    """Inside an `if`, Triton takes `desc.load` for an attribute of any global that has the parameter's name."""
    return f"{port.name}_base" if isinstance(port, ArrayPort) and port.tiles else port.name


def _passed(port: Port) -> str:
    return f"{port.name}_tiles" if isinstance(port, ArrayPort) and port.tiles else port.name
