"""The function that holds an address, from a library's symbol table."""

import ctypes
import re
from functools import cache
from typing import Any

import numpy as np

# pyelftools would take ten seconds over Triton's 300,000 symbols.
_SYMBOL = np.dtype([("name", "<u4"), ("info", "u1"), ("rest", "V3"), ("address", "<u8"), ("size", "<u8")])
_FUNCTION = 2  # STT_FUNC
_NOISE = re.compile(r"\(anonymous namespace\)::|\[abi:\w+\]|\[clone [^]]*\]|\b(?:mlir|triton|gpu)::")
_INNERMOST = re.compile(r"<[^<>]*>|\([^()]*\)")
UNNAMED = "(no symbol)"


class Symbols:
    def __init__(self, elf: Any) -> None:
        section = elf.get_section_by_name(".symtab") or elf.get_section_by_name(".dynsym")
        symbols = np.frombuffer(section.data(), _SYMBOL)
        functions = symbols[(symbols["info"] & 15 == _FUNCTION) & (symbols["size"] > 0)]
        self._functions = functions[np.argsort(functions["address"], kind="stable")]
        self._starts = np.ascontiguousarray(self._functions["address"], np.int64)
        self._names: bytes = section.stringtable.data()

    def around(self, address: int) -> tuple[int, str]:
        """Where the function starts, and its name."""
        place = int(self._starts.searchsorted(address, "right")) - 1
        name, _, _, start, size = self._functions[place].item()
        if place < 0 or address >= start + size:
            return 0, UNNAMED
        return start, _readable(self._names[name : self._names.index(b"\0", name)])


def short_name(demangled: str) -> str:
    """Without its result, parameters and template arguments, so that the instances of a template are one function."""
    name = _NOISE.sub("", demangled).replace("operator()", "operator@")
    while (shorter := _INNERMOST.sub("", name)) != name:
        name = shorter
    words = re.sub(r" const\b", "", name).split() or [demangled]
    start = next((at for at, word in enumerate(words) if re.search(r"\boperator\b", word)), -1)
    return " ".join(words[start:]).replace("operator@", "operator()")


@cache
def _readable(symbol: bytes) -> str:
    runtime = _cpp_runtime()
    if not symbol.startswith(b"_Z") or not runtime:
        return symbol.decode(errors="replace")
    demangle = runtime["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    if not (pointer := demangle(symbol, None, None, None)):
        return symbol.decode(errors="replace")
    demangled = ctypes.string_at(pointer).decode(errors="replace")
    runtime.free(ctypes.c_void_p(pointer))
    return short_name(demangled)


@cache
def _cpp_runtime() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libstdc++.so.6")
    except OSError:
        return None
