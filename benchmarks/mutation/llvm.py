"""Faults in LLVM IR for AMD. New values have names, so the numbered ones stay in sequence."""

import re
from random import Random

from benchmarks.mutation.faults import Dialect, Fault, Match, address_bit, change_constant, drop, swapped

LLVM = Dialect(
    [],
    re.compile(r"ptr addrspace\([13]\) (?:nonnull )?(%[\w.]+)|ptr addrspace\(8\) %[\w.]+, i32 (%[\w.]+)"),
    re.compile(r"^\s*(?P<result>%[\w.]+) = (?!load|tail call|call|atomicrmw)(?P<sources>.*)", re.MULTILINE),
)
_CALL = r"(?:%\S+ = )?(?:tail )?call [^@\n]*@llvm\.amdgcn\."
_POINTER = r"(?P<type>ptr addrspace\((?P<space>[13])\)) (?:nonnull )?(?P<pointer>getelementptr [^()]*\(.*\)|[%@][\w.]+)"
_QUAD_PERMUTATIONS = 0x100  # DPP controls below this name four lanes; in most above it, four bits give a distance


def _with_operand(found: Match, group: str, *steps: str) -> str:
    """`steps` define %mutant, which takes the operand's place."""
    return "".join(f"  {step}\n" for step in steps) + swapped(found, group, "%mutant")


def _flipped(found: Match, group: str, bit: int) -> str:
    if found[group].lstrip("-").isdigit():
        return swapped(found, group, int(found[group]) ^ bit)
    return _with_operand(found, group, f"%mutant = xor i32 {found[group]}, {bit}")


@LLVM.rule(Fault.ADDRESS, rf"(?:store|%\S+ = (?:load|atomicrmw)) .*?{_POINTER},.* align (?P<size>\d+)")
@LLVM.rule(Fault.ADDRESS, rf"{_CALL}ds\.(?:read|load)\.tr\S+\({_POINTER}\)(?P<size>)")
def flip_address_bit(found: Match, random: Random) -> str:
    integer = "i32" if found["space"] == "3" else "i64"
    return _with_operand(
        found,
        "pointer",
        f"%mutant.0 = ptrtoint {found['type']} {found['pointer']} to {integer}",
        f"%mutant.1 = xor {integer} %mutant.0, {address_bit(int(found['size'] or 8), random)}",
        f"%mutant = inttoptr {integer} %mutant.1 to {found['type']}",
    )


@LLVM.rule(Fault.ADDRESS, rf"{_CALL}raw\.ptr\.buffer\.(?:load|store).*addrspace\(8\) \S+, i32 (?P<offset>[^,]+),")
def flip_offset_bit(found: Match, random: Random) -> str:
    return _flipped(found, "offset", address_bit(16, random))


@LLVM.rule(Fault.LANE, rf"{_CALL}ds\.bpermute\(i32 (?P<lane>[^,]+),")
def flip_lane_address_bit(found: Match, random: Random) -> str:
    return _flipped(found, "lane", 4 << random.randrange(6))


@LLVM.rule(Fault.LANE, rf"{_CALL}(?:readlane|ds\.swizzle)\S*\([^,]+, i32 (?P<lane>[^,)]+)\)")
def flip_lane_bit(found: Match, random: Random) -> str:
    return _flipped(found, "lane", 1 << random.randrange(6))


@LLVM.rule(Fault.LANE, rf"{_CALL}update\.dpp\S+\([^,]+, [^,]+, i32 (?P<control>\d+),")
def change_dpp_control(found: Match, random: Random) -> str:
    control = int(found["control"])
    if control < _QUAD_PERMUTATIONS:
        return _flipped(found, "control", 1 << random.randrange(8))
    # Mirrors and broadcasts come in pairs, and a distance of 0 does not exist.
    bits = [1] if control >= 0x140 else [bit for bit in (1, 2, 4, 8) if bit != control & 0xF]
    return _flipped(found, "control", random.choice(bits))


@LLVM.rule(Fault.LANE, rf"{_CALL}permlane(?P<distance>16|32)\.swap")
def swap_other_rows(found: Match, random: Random) -> str:
    return swapped(found, "distance", 48 - int(found["distance"]))


@LLVM.rule(Fault.SELECTOR, rf"{_CALL}perm\([^,]+, [^,]+, i32 (?P<selector>[^,)]+)\)")
def select_another_byte(found: Match, random: Random) -> str:
    return _flipped(found, "selector", 1 << 8 * random.randrange(4) + random.randrange(3))


@LLVM.rule(Fault.SELECTOR, r"%\S+ = shufflevector <(?P<count>\d+) x .*x i32> <(?P<mask>[^>]*i32 \d[^>]*)>")
def select_another_element(found: Match, random: Random) -> str:
    mask = found["mask"].split(", ")
    at = random.choice([at for at, entry in enumerate(mask) if entry[-1].isdigit()])
    # Within the same operand, if it has another element, since the second is often poison.
    count, index = int(found["count"]), int(mask[at].split()[1])
    others = [each for each in range(2 * count) if each != index and (count == 1 or each // count == index // count)]
    mask[at] = f"i32 {random.choice(others)}"
    return swapped(found, "mask", ", ".join(mask))


@LLVM.rule(Fault.PREDICATE, r"(?:br|%\S+ = select(?: \w+)*?) i1 (?P<predicate>%[\w.]+),")
def change_predicate(found: Match, random: Random) -> str:
    if fixed := random.choice(("", "true", "false")):
        return swapped(found, "predicate", fixed)
    return _with_operand(found, "predicate", f"%mutant = xor i1 {found['predicate']}, true")


LLVM.rule(
    Fault.ARITHMETIC, r"(?P<result>%\S+) = (?P<name>xor|and|or|add|shl|lshr)[a-z ]* i32 %\S+, (?P<constant>\d+)\b"
)(change_constant)
LLVM.rule(Fault.STORE, rf"(?:store |{_CALL}(?:raw\.ptr\.buffer\.store|\S*\.load\.(?:async\.)?lds))")(drop)
LLVM.rule(Fault.BARRIER, rf"{_CALL}s\.barrier\(")(drop)
LLVM.rule(Fault.WAIT, rf"{_CALL}(?:s\.waitcnt|wait\.asyncmark)\(")(drop)
