"""Results of a launch that are all as right as each other, which show how far two results may differ."""

import re
from collections.abc import Callable

import numpy as np

from layoutfuzz.compiler.interpreter.footprint import Footprint
from layoutfuzz.compiler.interpreter.freedom import Freedom
from layoutfuzz.compiler.numbers import is_floating
from layoutfuzz.elements import Array
from layoutfuzz.emulation.against.recording import Answer, Memory, Question, Recording
from layoutfuzz.emulation.against.tolerance import SAMPLES

Ask = Callable[[Question], Answer]
# What PTX and LLVM IR call the narrow types that a kernel may round to on its way, and their precision.
_NARROW = {r"e4m3|e5m2|[fb][pf]8\b": 2.0**-4, r"bf16|bfloat": 2.0**-8, r"[.\d]f16|\bhalf\b|[tx]f32": 2.0**-10}


def _run(number: int) -> int:
    """The odd runs come first. An even one mirrors the one before, which shows only at a threshold."""
    return 2 * number % SAMPLES + 1 + 2 * number // SAMPLES


def interpreted(recording: Recording, footprint: Footprint, ask: Ask, number: int, addresses: Array) -> Memory | None:
    return ask(Question(recording.program, recording, _run(number), footprint.programs_behind(addresses))).memory


def from_blurred_inputs(recording: Recording, assembly: str, ask: Ask, number: int, _: Array) -> Memory | None:
    """For a kernel that the interpreter cannot run. Each float input moves by about one rounding."""
    floats = [tensor for tensor in recording.tensors if tensor.size and is_floating(tensor.dtype)]
    if not floats:
        return None
    narrowest = max([0, *(size for pattern, size in _NARROW.items() if re.search(pattern, assembly))])
    freedom, memory = Freedom(_run(number), 0), {at: data.copy() for at, data in recording.memory.items()}
    with np.errstate(all="ignore"):
        for tensor in floats:
            exact = tensor.values_in(memory).astype(np.float64)
            tensor.values_in(memory)[:] = exact + freedom.error(exact, tensor.dtype) + freedom.noise(exact * narrowest)
    return ask(Question(recording.program, recording.with_memory(memory))).memory
