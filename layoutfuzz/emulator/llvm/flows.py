"""How pointers move between LLVM's registers."""

from collections.abc import Sequence

from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.llvm.control import Jump
from layoutfuzz.emulator.llvm.table import Instruction
from layoutfuzz.emulator.llvm.types import SHARED
from layoutfuzz.emulator.llvm.values import Operand, Register
from layoutfuzz.emulator.origins import Flows

_CASTS = ("bitcast", "addrspacecast", "ptrtoint", "inttoptr", "freeze", "llvm.amdgcn.make.buffer.rsrc")
# By instruction, each way in which its result can come about: the operands that it is then a sum of.
_WAYS: dict[str, list[tuple[int, ...]]] = {
    **{name: [(0,)] for name in (*_CASTS, "getelementptr", "sub")},
    **{name: [(0, 1)] for name in ("add", "and", "or", "xor")},
    "select": [(1,), (2,)],
}


def pointer_flows(operations: Sequence[Operation], parameters: Sequence[Register]) -> Flows:
    flows = Flows(parameters)
    for operation in operations:
        if isinstance(operation, Jump):
            for register, operand in operation.copies:
                flows.sums[register].append(_registers([operand]))
        elif isinstance(operation, Instruction):
            this = operation.statement
            if this.result:
                ways = _WAYS.get(this.name, [()])
                flows.sums[this.result] += [_registers([this.operands[at] for at in way]) for way in ways]
            if this.name == "sub":
                flows.subtracted.update(_registers(this.operands[1:]))
            # What a store writes comes before its address, and may be a pointer too.
            operands = this.operands[1:] if this.name.endswith("store") else this.operands
            pointers = [each for each in operands if each.type.name == "ptr" and each.type.space != SHARED]
            for register in _registers(pointers[:1]):
                flows.addresses[operation] = register
    return flows


def _registers(operands: Sequence[Operand]) -> list[Register]:
    return [each.source for each in operands if isinstance(each.source, Register)]
