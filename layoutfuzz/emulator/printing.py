"""C's `printf`, through which `device_print` writes on both vendors."""

import re
import struct

from layoutfuzz.emulator.machine import Machine
from layoutfuzz.errors import Unsupported

_FIELD = re.compile(r"%([-+ #0]*\d*(?:\.\d+)?)(l*)(.)")
# By conversion, how `struct` reads its argument.
_CODES = dict.fromkeys("dic", "i") | dict.fromkeys("uxXo", "I") | dict.fromkeys("feEgG", "d") | dict.fromkeys("ps", "Q")


def print_formatted(machine: Machine, pattern: str, data: bytes, alignment: int = 1) -> None:
    """Each argument in `data` is aligned to its own size, and to `alignment`."""
    end = 0

    def field(found: re.Match[str]) -> str:
        nonlocal end
        flags, is_long, conversion = found.groups()
        if conversion == "%":
            return "%"
        code = _CODES.get(conversion, "")
        code = {"i": "q", "I": "Q"}.get(code, code) if is_long else code
        size = struct.calcsize(code)
        start = end + -end % max(size, alignment)
        if not size or (end := start + size) > len(data):
            raise Unsupported(f"printing with the format {pattern!r}")
        (value,) = struct.unpack_from(code, data, start)
        if conversion == "p":
            return hex(value) if value else "(nil)"
        return str(f"%{flags}{conversion}" % (machine.memory.text(value) if conversion == "s" else value))

    machine.printed.append(_FIELD.sub(field, pattern))
