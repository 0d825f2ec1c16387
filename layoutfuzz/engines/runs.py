"""What every engine takes and gives."""

from dataclasses import dataclass

from layoutfuzz.elements import Array
from layoutfuzz.errors import KernelFault

Memory = dict[str, Array]  # the bytes behind each of the kernel's parameters, in their order


@dataclass(frozen=True)
class Run:
    """One launch. An engine gives one for each set of inputs, and stops after a `fault`."""

    memory: Memory
    fault: KernelFault | None = None  # why it did not finish
    hazard: KernelFault | None = None  # what it finished in spite of
    shared: Array | None = None  # each CTA's shared memory at the end, where the engine can see it
    repeatable: bool = True  # whether any correct engine must give the same outputs
