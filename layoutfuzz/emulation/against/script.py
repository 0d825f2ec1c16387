"""A script that repeats one launch from its saved inputs. Where there is a GPU, it needs nothing of layoutfuzz."""

import hashlib
import textwrap
from importlib.resources import files
from pathlib import Path

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulation.against.recording import TENSORS, Recording
from layoutfuzz.emulation.against.tolerance import Difference
from layoutfuzz.text import one_line

# The script's own names, which the kernel's module must leave free.
NAMES = (
    TENSORS,
    *["launch", "main", "on_gpu", "on_emulator", "Pointer", "pointers_into", "TARGET", "POINTERS", "WRONG"],
)
_ALIGNMENT = 16  # all that Triton makes of an address


def write_script(folder: Path, recording: Recording, difference: Difference | None, summary: str) -> Path:
    """The folder is named after the launch, so that a second run replaces it."""
    program, memory = recording.program, recording.memory
    keys = {start: f"memory{index}" for index, start in enumerate(memory)}
    arrays = {keys[start]: np.pad(data, (start % _ALIGNMENT, 0)) for start, data in memory.items()}
    pointers = []
    for tensor in recording.tensors:
        start = tensor.region_in(memory) if tensor.size else next(iter(memory))
        offset = tensor.address - start + start % _ALIGNMENT if tensor.size else 0
        pointers.append((keys[start], offset, tensor.size, tensor.element))
    wrong = None
    if difference:
        stored_as, expected = _expected(difference)
        wrong = {"name": difference.tensor.name, "pointer": recording.tensors.index(difference.tensor)}
        wrong |= {"stored_as": stored_as}
        arrays |= expected
    arguments = [*recording.arguments, *(f"{key}={value!r}" for key, value in program.options)]
    text = "".join(
        [
            *(f"# {line}\n" for line in textwrap.wrap(one_line(summary), 110)),
            "#\n# Exits 1 on the bug, 0 when all is right, and 2 when it cannot tell.\n\n",
            program.module,
            f"\n\ndef launch({TENSORS}):\n    {program.kernel}[{recording.grid}]({', '.join(arguments)})\n",
            f"\n\nTARGET = {program.target.name!r}\n",
            f"POINTERS = {pointers}  # an array of inputs.npz, an offset and a size in bytes, and the element type\n",
            f"WRONG = {wrong}\n",
            files(__package__).joinpath("script.txt").read_text(),
        ]
    )
    digest = hashlib.sha256(repr((program.module, arguments, program.target.name, pointers)).encode()).hexdigest()
    home = folder / f"{program.kernel[:60]}-{digest[:8]}"
    home.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(home / "inputs.npz", allow_pickle=False, **arrays)
    (home / "repro.py").write_text(text, "utf-8")
    return home / "repro.py"


def _expected(difference: Difference) -> tuple[str, dict[str, Array]]:
    """NumPy alone has no bf16 or fp8, so for those the script gets a table from bits to values."""
    dtype, arrays = difference.tensor.dtype, {"offsets": difference.offsets, "allowed": difference.allowed}
    if dtype.isbuiltin == 1:
        return dtype.name, arrays | {"expected": difference.expected}
    bits = np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}")
    with np.errstate(all="ignore"):
        table = bits.view(dtype).astype(np.float32)
    return bits.dtype.name, arrays | {"expected": difference.expected.astype(np.float32), "values": table}
