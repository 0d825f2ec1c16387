"""Instructions that the lanes of a warp carry out together."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.floats import greatest
from layoutfuzz.emulator.ptx.operands import PRED, U32, Immediate
from layoutfuzz.emulator.ptx.table import Instruction, effect, write

LANES = 32
_ALL_LANES = Immediate(-1)


def members_present(this: Instruction, machine: Machine) -> Array:
    """`.sync` waits until every lane that the last operand names has come, or has exited."""
    if machine.active is machine.everyone:
        return machine.everyone
    return np.asarray(_members(this, machine) & machine.threads.ballot(~machine.active & ~machine.exited) == 0)


def warp_present(_: Instruction, machine: Machine) -> Array:
    return np.asarray(machine.threads.ballot(~machine.active & ~machine.exited) == 0)


def _members(this: Instruction, machine: Machine) -> Array:
    return this.operands[-1].read(machine, U32)


def _taking_part(this: Instruction, machine: Machine) -> Array:
    return np.asarray(_members(this, machine) & machine.threads.ballot(machine.active))


@effect("shfl.sync.<up,down,bfly,idx>.b32", ready=members_present)
def shuffle(this: Instruction, machine: Machine) -> None:
    value, distance, bounds = (operand.read(machine, U32) for operand in this.operands[1:4])
    mode, count = this.choice(_SOURCE_LANES) or "", machine.threads.count
    if all(isinstance(operand, Immediate) for operand in this.operands[2:4]):
        source, inside = _fixed_route(mode, count, int(distance[0]), int(bounds[0]))
    else:
        source, inside = _route(mode, machine.threads.lane, distance, bounds)
    result = machine.threads.read_lanes(value, source)
    whole_warps = machine.active is machine.everyone and this.operands[-1] == _ALL_LANES
    if not whole_warps and (absent := machine.active & (_taking_part(this, machine) >> source & 1 == 0)).any():
        result = np.where(absent, machine.garbage.take(count, result.dtype), result)
    write(machine, this.operands[0], (result, inside), U32)


def _route(mode: str, lane: Array, distance: Array, bounds: Array) -> tuple[Array, Array]:
    """`bounds` holds the mask of a segment and the last lane in it. A lane that looks past that reads itself."""
    segment = (bounds >> 8 & 31).astype(np.int64)
    edge = lane & segment | bounds & 31 & ~segment
    source = _SOURCE_LANES[mode](lane, distance & 31, segment)
    inside = source >= edge if mode == "up" else source <= edge
    return np.where(inside, source, lane), inside


@lru_cache(maxsize=512)
def _fixed_route(mode: str, count: int, distance: int, bounds: int) -> tuple[Array, Array]:
    return _route(mode, np.arange(count) % LANES, np.full(count, distance), np.full(count, bounds))


_SOURCE_LANES: dict[str, Callable[[Array, Array, Array], Array]] = {
    "up": lambda lane, distance, _: lane - distance,
    "down": lambda lane, distance, _: lane + distance,
    "bfly": lambda lane, distance, _: lane ^ distance,
    "idx": lambda lane, index, segment: lane & segment | index & ~segment,
}


@effect("vote.sync.ballot.b32", "vote.sync.<all,any,uni>.pred", ready=members_present)
def vote(this: Instruction, machine: Machine) -> None:
    voters = _taking_part(this, machine)
    ayes = machine.threads.ballot(this.operands[1].read(machine, PRED)) & voters
    results = {"ballot": ayes, "all": ayes == voters, "any": ayes != 0, "uni": (ayes == voters) | (ayes == 0)}
    this.operands[0].write(machine, results[this.choice(results) or ""], this.type)


_REDUCTIONS: dict[str, np.ufunc] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


@effect("redux.sync.<add,min,max>.<s,u>32", "redux.sync.<and,or,xor>.b32", ready=members_present)
@effect("redux.sync.<min,max><,.abs><,.NaN>.f32", ready=members_present)
def reduce_lanes(this: Instruction, machine: Machine) -> None:
    name, own = this.choice(_REDUCTIONS) or "", this.operands[1].read(machine, this.type)
    own = np.abs(own) if "abs" in this.modifiers else own
    included = _taking_part(this, machine)[:, None] >> np.arange(LANES) & 1
    # What changes no result stands in for each lane that is left out.
    neutral = np.zeros_like(own) if name in ("add", "xor") else own
    rows = np.where(included, np.repeat(machine.threads.by_warp(own), LANES, axis=0), neutral[:, None])
    if this.type.is_float:
        result = greatest(list(rows.T), 1 if name == "max" else -1, "NaN" in this.modifiers)
    else:
        result = _REDUCTIONS[name].reduce(rows, axis=1, dtype=own.dtype)
    this.operands[0].write(machine, result, this.type)


@effect("match.any.sync.b<32,64>", ready=members_present)
def match(this: Instruction, machine: Machine) -> None:
    """Each lane learns which lanes hold the same value."""
    own = this.operands[1].read(machine, this.type)
    alike = np.repeat(machine.threads.by_warp(own), LANES, axis=0) == own[:, None]
    lanes = np.packbits(alike, axis=1, bitorder="little").view(np.uint32)[:, 0]
    this.operands[0].write(machine, lanes & _taking_part(this, machine), U32)


@effect("elect.sync", ready=members_present)
def elect(this: Instruction, machine: Machine) -> None:
    members = _taking_part(this, machine)
    leader = np.bitwise_count(~members & members - 1)
    write(machine, this.operands[0], (leader, leader == machine.threads.lane), U32)


@effect("activemask", types=["b32"])
def active_mask(this: Instruction, machine: Machine) -> None:
    this.operands[0].write(machine, machine.threads.ballot(machine.active), U32)


@effect("bar.warp.sync", ready=members_present)
def synchronise_warp(this: Instruction, machine: Machine) -> None:
    members = _members(this, machine)
    for mask in set(members[machine.active].tolist()):
        machine.barriers.synchronise_warps(machine.active & (members == mask))
