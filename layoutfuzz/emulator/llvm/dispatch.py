"""What AMD's runtime tells a kernel of its launch: the hidden arguments, and the dispatch packet."""

import struct
from collections.abc import Sequence

from layoutfuzz.emulator.llvm import hostcall
from layoutfuzz.emulator.llvm.table import Statement, instruction
from layoutfuzz.emulator.llvm.values import Value, constant
from layoutfuzz.emulator.threads import Threads

_HIDDEN_ARGUMENTS = 0x7B << 48
_PACKET = _HIDDEN_ARGUMENTS + (1 << 20)


def dispatch_data(_: Sequence[bytes], grid: tuple[int, ...], threads: Threads) -> dict[int, bytes]:
    """The hidden arguments count workgroups, and the packet counts threads."""
    groups, shape = (grid[0] * threads.ctas, *grid[1:]), (threads.per_cta, 1, 1)
    total = (count * size % (1 << 32) for count, size in zip(groups, shape, strict=True))
    return {
        _HIDDEN_ARGUMENTS: struct.pack("<3I3H62xQ", *groups, *shape, hostcall.BUFFER),
        _PACKET: struct.pack("<4x3H2x3I", *shape, *total),
    }


@instruction("llvm.amdgcn.implicitarg.ptr", form="-> p4")
def find_hidden_arguments(_: Statement) -> Value:
    return constant(_HIDDEN_ARGUMENTS)


@instruction("llvm.amdgcn.dispatch.ptr", form="-> p4")
def find_packet(_: Statement) -> Value:
    return constant(_PACKET)
