"""`vprintf`, through which `device_print` writes."""

import re
import struct

import numpy as np

from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.operands import Private
from layoutfuzz.emulator.ptx.spaces import local_bytes
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.errors import Unsupported

_FIELD = re.compile(r"%([-+ #0]*\d*(?:\.\d+)?)(l*)(.)")
# By conversion, how `struct` reads its argument.
_CODES = dict.fromkeys("dic", "i") | dict.fromkeys("uxXo", "I") | dict.fromkeys("feEgG", "d") | dict.fromkeys("ps", "Q")


@effect("__vprintf")
def print_line(this: Instruction, machine: Machine) -> None:
    """The decoder turns the call into this. The arguments point to a format, and to its values in a local array."""
    pattern, values = (each.bytes(machine).view(np.uint64) for each in this.operands[-2:] if isinstance(each, Private))
    for thread in machine.active_threads():
        data = local_bytes(machine, thread, int(values[thread, 0])) if values[thread, 0] else b""
        machine.printed.append(_formatted(machine, machine.memory.text(int(pattern[thread, 0])), data))


def _formatted(machine: Machine, pattern: str, data: bytes) -> str:
    offset = 0

    def field(found: re.Match[str]) -> str:
        nonlocal offset
        flags, is_long, conversion = found.groups()
        if conversion == "%":
            return "%"
        code = _CODES.get(conversion, "")
        code = {"i": "q", "I": "Q"}.get(code, code) if is_long else code
        size = struct.calcsize(code)
        if not size or (offset := -(-offset // size) * size + size) > len(data):
            raise Unsupported(f"printing with the format {pattern!r}")
        (value,) = struct.unpack_from(code, data, offset - size)
        if conversion == "p":
            return hex(value) if value else "(nil)"
        return str(f"%{flags}{conversion}" % (machine.memory.text(value) if conversion == "s" else value))

    return _FIELD.sub(field, pattern)
