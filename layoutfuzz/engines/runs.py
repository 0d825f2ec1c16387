"""What every engine takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from layoutfuzz.compiler.arguments import Argument
from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import KernelFault, Unsupported

Memory = dict[str, Array]  # the bytes of each buffer, by its name


@dataclass(frozen=True)
class Pointer:
    buffer: str
    offset: int = 0  # in bytes, from a start that is aligned to 256


@dataclass(frozen=True)
class Launch:
    """One set of inputs. The value of a pointer argument, and the base of a tensor map, is a `Pointer`."""

    memory: Memory
    arguments: tuple[Argument, ...]  # as `flatten` gives them
    grid: tuple[int, ...] = (1,)
    max_jumps: int | None = None  # backward ones that no correct kernel exceeds, if that is known

    @classmethod
    def of(cls, given: "Launch | Memory") -> "Launch":
        """Bare memory stands for one program that is passed each buffer in turn."""
        if isinstance(given, Launch):
            return given
        return cls(given, tuple(Argument(name, "*", Pointer(name)) for name in given))


Rounds = Sequence[Launch | Memory]


def encode_scalar(name: str, kind: str, value: object) -> bytes:
    if kind in ("u1", "i1"):
        return bytes([bool(value)])
    if kind not in list(Element):
        raise Unsupported(f"the argument {name}, of type {kind}")
    return np.array(value).astype(Element(kind).dtype).tobytes()


@dataclass(frozen=True)
class Run:
    """One launch. An engine gives one for each set of inputs, and stops after a `fault`."""

    memory: Memory
    fault: KernelFault | None = None  # why it did not finish
    hazard: KernelFault | None = None  # what it finished in spite of
    shared: Array | None = None  # each CTA's shared memory at the end, where the engine can see it
    repeatable: bool = True  # whether any correct engine must give the same outputs
