"""wgmma, and the registers that it holds until a wait: its accumulator, and a first factor that is in registers.

PTX's registers are only names, which the assembler merges. So a `mov` of an accumulator is no use of it, but gives it
a second name, and a write takes a name from it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.pending import IN_FLIGHT, Queue
from layoutfuzz.emulator.ptx.access import parts
from layoutfuzz.emulator.ptx.asynchronous import constant
from layoutfuzz.emulator.ptx.descriptors import read_matrix
from layoutfuzz.emulator.ptx.operands import PRED, Address, Operand, Pair, Register, Vector
from layoutfuzz.emulator.ptx.products import FP8, ROWS, accumulator, deliver, factor, numbers
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.emulator.ptx.warp import LANES, warp_present
from layoutfuzz.emulator.races import race_between

_WGMMA = f"wgmma.mma_async.sync.aligned.m64n<{','.join(map(str, range(8, 257, 8)))}>"
_Holds = dict[Operand, tuple[Instruction, Array]]  # by register: a product, and for each thread its group, or 0


class _Registers:
    """Which registers products hold. Each thread numbers its commit groups from 1."""

    def __init__(self, count: int) -> None:
        self.open_group = np.ones(count, np.int32)
        self.last_done = np.zeros(count, np.int32)
        self.sums: _Holds = {}
        self.factors: _Holds = {}


def _registers(machine: Machine) -> _Registers:
    if _Registers not in machine.registers:
        machine.registers[_Registers] = _Registers(machine.threads.count)
    known: _Registers = machine.registers[_Registers]
    return known


def _hold(machine: Machine, holds: _Holds, names: Iterable[Operand], product: Instruction, groups: Array) -> None:
    for name in names:
        if machine.active is machine.everyone:
            holds[name] = product, groups
        else:
            holds[name] = product, np.where(machine.active, groups, holds[name][1] if name in holds else 0)


def _check(this: Instruction, machine: Machine, holds: _Holds, names: Iterable[Operand], use: str) -> None:
    for product, groups in (holds[name] for name in names if name in holds):
        if (early := (groups > _registers(machine).last_done) & machine.active).any():
            who = machine.threads.name(int(early.argmax()))
            detail = f"`{this.text}` by {who} {use} of `{product.text.partition(' ')[0]}`, which may still be in flight"
            machine.history.race = machine.history.race or race_between(IN_FLIGHT, detail, product, this)
            return


def _check_use(reads: list[Operand], writes: list[Operand], this: Instruction, machine: Machine) -> None:
    known = _registers(machine)
    if not known.sums:
        return
    is_move = this.stem == "mov"
    if not is_move:
        _check(this, machine, known.sums, reads, "reads the accumulator")
    if not (is_move and _changes_nothing(this, machine)):
        _check(this, machine, known.factors, writes, "overwrites a factor")
    if source := next((known.sums[name] for name in reads if is_move and name in known.sums), None):
        _hold(machine, known.sums, writes, *source)
        return
    for name in (each for each in writes if each in known.sums):
        _hold(machine, known.sums, [name], known.sums[name][0], np.zeros_like(known.last_done))


def _changes_nothing(move: Instruction, machine: Machine) -> bool:
    """LLVM may set a constant again in each turn of a loop."""
    if not any(name in _registers(machine).factors for name in parts(move.operands[0])):
        return True
    old, new = (operand.read(machine, move.type)[machine.active].tobytes() for operand in move.operands)
    return old == new


def _named(operands: Iterable[Operand]) -> Iterator[Operand]:
    for operand in operands:
        match operand:
            case Register():
                yield operand
            case Vector(inner):
                yield from _named(inner)
            case Pair(inner, _) | Address(inner, _):
                yield from _named([inner])


def watch_registers(operations: Sequence[Instruction]) -> None:
    """Has each instruction that names a register which a product may hold check its use of it."""
    products = [each for each in operations if "mma_async" in each.modifiers]
    if not products:
        return
    copies: dict[Operand, list[Operand]] = defaultdict(list)
    for move in (each for each in operations if each.stem == "mov"):
        for source in _named(move.operands[1:]):
            copies[source] += _named(move.operands[:1])
    sums = set(fresh := [name for each in products for name in parts(each.operands[0])])
    while fresh := [copy for name in fresh for copy in copies[name] if copy not in sums]:
        sums.update(fresh)
    held = sums.union(*(parts(each.operands[1]) for each in products if isinstance(each.operands[1], Vector)))
    for each in (each for each in operations if each.operands and each.stem != "wgmma"):
        results = int(not isinstance(each.operands[0], Address))
        reads = [name for name in _named(each.operands[results:]) if name in sums]
        writes = [name for name in _named(each.operands[:results]) if name in held]
        if reads or writes:
            each.precheck = partial(_check_use, reads, writes)


@effect(
    f"{_WGMMA}k16.<f16.f16.f16,f32.f16.f16,f32.bf16.bf16>",
    f"{_WGMMA}k8.f32.tf32.tf32",
    f"{_WGMMA}k32.<f16,f32>.{FP8}.{FP8}",
    f"{_WGMMA}k32<,.satfinite>.s32.<s8,u8>.<s8,u8>",
    ready=warp_present,
)
def multiply(this: Instruction, machine: Machine) -> None:
    """Each warp makes its own 16 of the 64 rows. Then come a sign for each operand, and whether each is transposed."""
    start, left, _, keeps, *rest = this.operands
    options, in_registers = [constant(machine, each) for each in rest], isinstance(left, Vector)
    signs, flips = options[:2], [*[0] * in_registers, *options[2:], 0, 0]
    total, leaders = accumulator(this, machine, start), machine.active_threads()[::LANES]
    known = _registers(machine)
    if in_registers:
        _check(this, machine, known.sums, parts(left), "reads the accumulator")
        _hold(machine, known.factors, parts(left), this, known.open_group)
        first = factor(this, machine, 1, ROWS)
    else:
        first = _from_shared(this, machine, 1, leaders[:, None] // LANES % 4 * ROWS + np.arange(ROWS), bool(flips[0]))
    columns = np.tile(np.arange(total.shape[2]), (len(leaders), 1))
    product = first @ _from_shared(this, machine, 2, columns, bool(flips[1])).mT
    sign = -1 if len(set(signs)) > 1 else 1
    deliver(this, machine, sign * product + np.where(keeps.read(machine, PRED)[leaders, None, None], total, 0))
    _hold(machine, known.sums, parts(start), this, known.open_group)


def _from_shared(this: Instruction, machine: Machine, position: int, rows: Array, transposed: bool) -> Array:
    """For each warp, the K of each of its `rows`: those of the first matrix, or columns of the second."""
    leaders = machine.active_threads()[::LANES]
    data, _ = read_matrix(this, machine, this.operands[position], leaders, rows, 2 * transposed, Queue.PRODUCT)
    return numbers(data, this.types[position])


@effect("wgmma.commit_group.sync.aligned")
def commit(_: Instruction, machine: Machine) -> None:
    machine.pending.commit(Queue.PRODUCT, machine.active_threads())
    _registers(machine).open_group = _registers(machine).open_group + machine.active


@effect("wgmma.wait_group.sync.aligned")
def wait(this: Instruction, machine: Machine) -> None:
    known, left = _registers(machine), constant(machine, this.operands[0])
    machine.pending.wait(Queue.PRODUCT, machine.active, left)
    known.last_done = np.maximum(known.last_done, (known.open_group - 1 - left) * machine.active)
    if not any((groups > known.last_done).any() for groups in _distinct_groups(known)):
        known.sums, known.factors = {}, {}


def _distinct_groups(known: _Registers) -> Iterable[Array]:
    return {id(groups): groups for holds in (known.sums, known.factors) for _, groups in holds.values()}.values()


@effect("wgmma.fence.sync.aligned")
def fence(this: Instruction, machine: Machine) -> None:
    """A product is taken to see the registers as they are at its issue, with or without this."""
