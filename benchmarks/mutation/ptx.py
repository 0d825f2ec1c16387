"""Faults in PTX."""

import re
from random import Random

from benchmarks.mutation.faults import Dialect, Fault, Match, address_bit, change_constant, drop, swapped

PTX = Dialect(
    [],
    re.compile(r"\[ ?(%r\w+)"),
    re.compile(r"^\s*(?!ld|shfl|atom)[a-z][\w.]+\s+(?P<result>%r\w+),(?P<sources>.*);", re.MULTILINE),
)
_GUARD = r"(?:@!?%\w+\s+)?"
_PRAGMA = r"(?:\.pragma [^;]*;\s*)?"  # it belongs to the next instruction, so nothing may come between
_ACCESSES = r"(?:ld|st|atom|red)\.(?!param)|ldmatrix|stmatrix|cp\.async\.c[ag]|tcgen05\.(?:ld|st|mma|cp)"
_STORES = r"st\.(?!param)|red\.|stmatrix|cp\.async\.(?:c[ag]|bulk\.tensor)|tcgen05\.(?:st|cp)\."
_WAITS = r"cp\.async\.(?:bulk\.)?wait_group|wgmma\.wait_group|tcgen05\.wait|fence\.proxy\.async"


def _with_operand(found: Match, group: str, kind: str, *steps: str) -> str:
    """`steps` compute the register that takes the operand's place."""
    return f"{{ .reg .{kind} %mutant; {'; '.join(steps)}; {swapped(found, group, '%mutant').strip()} }}"


def _size(opcode: str) -> int:
    if opcode.startswith("tcgen05"):
        return 1  # tensor memory is addressed by column
    if "matrix" in opcode or opcode.startswith("cp."):
        return 16
    vector = re.search(r"\.v(\d)", opcode)
    return int(re.findall(r"\d+", opcode)[-1]) // 8 * (int(vector[1]) if vector else 1)


@PTX.rule(
    Fault.ADDRESS,
    rf"{_PRAGMA}{_GUARD}(?P<opcode>(?:{_ACCESSES})\S*)[^\[\n]*\[ ?(?P<address>(?P<base>%?\w+)(?: ?\+ ?(?P<by>-?\d+))?)",
)
def flip_address_bit(found: Match, random: Random) -> str:
    bits, bit = 64 if found["base"].startswith("%rd") else 32, address_bit(_size(found["opcode"]), random)
    steps = f"mov.b{bits} %mutant, {found['base']}", f"add.s{bits} %mutant, %mutant, {found['by'] or 0}"
    return _with_operand(found, "address", f"b{bits}", *steps, f"xor.b{bits} %mutant, %mutant, {bit}")


@PTX.rule(Fault.LANE, r"shfl\.sync\S+\s+[^,]+, [^,]+, (?P<lane>[^,]+),")
def flip_lane_bit(found: Match, random: Random) -> str:
    return _with_operand(found, "lane", "b32", f"xor.b32 %mutant, {found['lane']}, {1 << random.randrange(5)}")


@PTX.rule(Fault.SELECTOR, r"prmt\.b32\s+[^,]+, [^,]+, [^,]+, (?P<selector>[^,;]+);")
def select_another_byte(found: Match, random: Random) -> str:
    bit = 1 << 4 * random.randrange(4) + random.randrange(3)
    return _with_operand(found, "selector", "b32", f"xor.b32 %mutant, {found['selector']}, {bit}")


@PTX.rule(Fault.PREDICATE, r"@!?(?P<predicate>%p\d+)\s")
@PTX.rule(Fault.PREDICATE, r"selp\.\w+\s.*, (?P<predicate>%p\d+);")
def change_predicate(found: Match, random: Random) -> str:
    changes = f"not.pred %mutant, {found['predicate']}", "mov.pred %mutant, -1", "mov.pred %mutant, 0"
    return _with_operand(found, "predicate", "pred", random.choice(changes))


@PTX.rule(Fault.WAIT, r"mbarrier\.try_wait\S+\s+(?P<done>[^,]+),")
def succeed_at_once(found: Match, random: Random) -> str:
    return f"mov.pred {found['done']}, -1;"


PTX.rule(Fault.ARITHMETIC, r"(?P<name>xor|and|or|add|shl|shr)\.\w+\s+(?P<result>%r\w+), %\w+, (?P<constant>\d+);")(
    change_constant
)
PTX.rule(Fault.STORE, rf"{_GUARD}(?:{_STORES})")(drop)
PTX.rule(Fault.BARRIER, r"bar(?:rier)?(?:\.warp)?\.sync")(drop)
PTX.rule(Fault.BARRIER, r"barrier\.cluster\.arrive[^;]*;\s*barrier\.cluster\.wait")(drop)
PTX.rule(Fault.WAIT, rf"{_GUARD}(?:{_WAITS})")(drop)
