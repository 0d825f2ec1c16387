"""`vprintf`, through which `device_print` writes."""

import numpy as np

from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.printing import print_formatted
from layoutfuzz.emulator.ptx.local import rest_of_array
from layoutfuzz.emulator.ptx.operands import Private
from layoutfuzz.emulator.ptx.table import Instruction, effect


@effect("__vprintf")
def print_line(this: Instruction, machine: Machine) -> None:
    """The decoder turns the call into this. The arguments point to a format, and to its values in a local array."""
    pattern, values = (each.bytes(machine).view(np.uint64) for each in this.operands[-2:] if isinstance(each, Private))
    for thread in machine.active_threads():
        data = rest_of_array(machine, thread, int(values[thread, 0])) if values[thread, 0] else b""
        print_formatted(machine, machine.memory.text(int(pattern[thread, 0])), data)
