"""What a decoder hands to the core."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from layoutfuzz.elements import Array

if TYPE_CHECKING:
    from layoutfuzz.emulator.machine import Machine
    from layoutfuzz.emulator.origins import Flows


class Operation:
    """One instruction. It acts for the threads in `machine.active`."""

    text: str
    line: int  # of the kernel's source, or 0
    blocks = False  # whether `ready` must be asked first
    # The same, quicker, where all threads are active and every register is wholly written. False if it cannot serve.
    shortcut: Callable[[dict[Any, Any]], bool] | None = None

    def ready(self, machine: Machine) -> Array:
        """Which threads may go ahead now. The others wait here."""
        raise NotImplementedError

    def moves(self) -> Mapping[object, object]:
        """For a jump that also copies registers, the source of each; and under None, the register that decides it."""
        return {}

    def awaited(self, machine: Machine, thread: int) -> str:
        """For the report of a deadlock: what the instruction's text does not say about the wait."""
        return ""

    def execute(self, machine: Machine) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Code:
    operations: Sequence[Operation]
    bind: Callable[[Machine, Sequence[bytes]], None]  # gives a new machine the kernel's arguments
    flows: Callable[[], Flows]  # only a launch whose arguments may be neighbours asks for them
    lockstep: bool = False
    shared_base: int = 0  # the address of the first byte of shared memory
    constants: dict[int, bytes] = field(default_factory=dict)  # global memory that the module defines, by address
