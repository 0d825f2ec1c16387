"""How pointers move between PTX's registers."""

from collections.abc import Sequence

from layoutfuzz.emulator.origins import Flows
from layoutfuzz.emulator.ptx.access import parts
from layoutfuzz.emulator.ptx.operands import Address, Operand, Private, Register
from layoutfuzz.emulator.ptx.table import Instruction

# By instruction, each way in which its result can come about: the operands that it is then a sum of.
_WAYS: dict[str, list[tuple[int, ...]]] = {
    **{stem: [(1,)] for stem in ("mov", "cvta", "sub")},
    **{stem: [(1, 2)] for stem in ("add", "and", "or", "xor")},
    "mad": [(3,)],
    "selp": [(1,), (2,)],
}


def pointer_flows(operations: Sequence[Instruction], parameters: Sequence[Operand]) -> Flows:
    flows = Flows(parameters)
    for this in (each for each in operations if each.operands):
        first, ways = this.operands[0], _WAYS.get(this.stem, [()])
        bases = [each.base for each in this.operands if isinstance(each, Address)]
        if bases and isinstance(bases[0], Private):
            sources = [[part] for part in parts(this.operands[1])] if this.stem == "st" else [bases]
            for target in bases if this.stem == "st" else parts(first):
                flows.sums[target] += sources
            continue
        for base in filter(_is_wide, bases):
            flows.addresses[this] = base
        # A parameter's name stands for its own address here, and not for the pointer that it holds.
        sums = [[this.operands[at] for at in way if not isinstance(this.operands[at], Private)] for way in ways]
        for target in filter(_is_wide, parts(first)):
            flows.sums[target] += sums if target is first else [[]]
        if this.stem in ("sub", "neg", "not"):
            flows.subtracted.add(this.operands[-1])
    return flows


def _is_wide(operand: Operand) -> bool:
    return isinstance(operand, Register) and operand.dtype.itemsize == 8
