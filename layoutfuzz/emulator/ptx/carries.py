"""Arithmetic on numbers of several words, through each thread's carry flag."""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.operands import PRED, TYPES, Register
from layoutfuzz.emulator.ptx.table import Instruction, effect

_CARRY = Register(PRED)


def _chained(name: str, exact: Callable[..., Array]) -> None:
    """`exact` takes the word's modulus, the carry and the sources. `addc` reads the flag, and `.cc` writes it."""
    stem, dot, half = name.partition(".")

    def run(this: Instruction, machine: Machine) -> None:
        kind, modulus = TYPES[f"u{this.type.bits}"], 1 << this.type.bits
        carry = _CARRY.read(machine, PRED).astype(object) if this.definition.name.startswith(f"{stem}c") else 0
        total = exact(modulus, carry, *(each.read(machine, kind).astype(object) for each in this.operands[1:]))
        this.operands[0].write(machine, (total % modulus).astype(np.uint64).astype(kind.dtype), kind)
        if "cc" in this.modifiers:
            _CARRY.write(machine, total // modulus != 0, PRED)

    # Only the high half of a product depends on the sign.
    types = ("u32", "u64") if half == "hi" else ("u32", "u64", "s32", "s64")
    effect(f"{name}.cc", types=types)(run)
    effect(f"{stem}c{dot}{half}", types=types, allow=["cc"])(run)


_chained("add", lambda _, carry, a, b: a + b + carry)
_chained("sub", lambda _, borrow, a, b: a - b - borrow)
_chained("mad.lo", lambda modulus, carry, a, b, c: a * b % modulus + c + carry)
_chained("mad.hi", lambda modulus, carry, a, b, c: a * b // modulus + c + carry)
