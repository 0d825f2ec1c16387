"""Results of a launch that are all as right as each other, which show how far two results may differ."""

import re
from collections.abc import Callable, Iterator

import ml_dtypes
import numpy as np

from layoutfuzz.compiler.numbers import is_floating
from layoutfuzz.emulation.against.recording import Answer, Memory, Question, Recording
from layoutfuzz.emulation.against.tolerance import SAMPLES

Ask = Callable[[Question], Answer]
# What PTX and LLVM IR call the narrow types that a kernel may round to on its way, and their precision.
_NARROW = {r"e4m3|e5m2|[fb][pf]8\b": 2.0**-4, r"bf16|bfloat": 2.0**-8, r"[.\d]f16|\bhalf\b|[tx]f32": 2.0**-10}


def interpreted(recording: Recording, ask: Ask) -> Iterator[Memory]:
    """A run that cannot finish, as when an undefined value reaches an address, gives no sample."""
    for run in range(1, SAMPLES + 1):
        if (memory := ask(Question(recording.program, recording, run)).memory) is not None:
            yield memory


def from_blurred_inputs(recording: Recording, assembly: str, ask: Ask) -> Iterator[Memory]:
    """For a kernel that the interpreter cannot run. Each float input moves by about one rounding, either way."""
    floats = [tensor for tensor in recording.tensors if tensor.size and is_floating(tensor.dtype)]
    narrowest = max([0, *(size for pattern, size in _NARROW.items() if re.search(pattern, assembly))])
    for run in range(SAMPLES if floats else 0):
        random, memory = np.random.default_rng(run // 2), {at: data.copy() for at, data in recording.memory.items()}
        for tensor in floats:
            values = tensor.values_in(memory)
            step = max(narrowest, float(ml_dtypes.finfo(tensor.dtype).eps) * (4 if values.itemsize >= 4 else 1))
            with np.errstate(all="ignore"):
                values[:] = values.astype(np.float64) * (1 + step * (-1) ** run * random.uniform(-1, 1, len(values)))
        if (result := ask(Question(recording.program, recording.with_memory(memory))).memory) is not None:
            yield result
