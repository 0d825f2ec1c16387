"""What one thread asks of Blackwell's tensor cores: products, copies, and the commit that reports their end.

Those of one thread run in the order of their issue, with one exception: what a product writes is ordered only before a
product that adds to the very same accumulator. With `cta_group::2`, one thread acts for its own CTA and its neighbour.
"""

from dataclasses import dataclass

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.pending import Exemption, PendingAccess
from layoutfuzz.emulator.ptx.access import Access
from layoutfuzz.emulator.ptx.descriptors import DEPTH_BYTES, read_matrix
from layoutfuzz.emulator.ptx.mbarrier import barriers_at, ranks_named
from layoutfuzz.emulator.ptx.operands import PRED, TYPES, U32, UNSIGNED, Address, Operand, Type
from layoutfuzz.emulator.ptx.products import FP4, SCALE_COUNTS, numbers, scaled, sums
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.emulator.ptx.warp import LANES
from layoutfuzz.emulator.tensor_memory import ROWS
from layoutfuzz.errors import KernelFault, Unsupported

# By the codes of the instruction descriptor.
_FACTORS = {
    "kind::f16": {0: "f16", 1: "bf16"},
    "kind::tf32": {2: "tf32"},
    "kind::i8": {0: "u8", 1: "s8"},
    "kind::f8f6f4": {0: "e4m3", 1: "e5m2", 5: "e2m1"},
    "kind::mxf8f6f4": {0: "e4m3", 1: "e5m2", 5: "e2m1"},
    "kind::mxf4": {1: "e2m1"},
    "kind::mxf4nvf4": {1: "e2m1"},
}
_SUMS = {0: "f16", 1: "f32", 2: "s32"}
_BLOCKS = {"block16": 16, "block32": 32}  # elements that share a scale
_GROUP = "cta_group::<1,2>"
_REUSES = ("collector::a::use", "collector::a::lastuse")
_COLLECTOR = ("collector::a::fill", "collector::a::discard", *_REUSES)
_ROW = np.arange(ROWS)
_QUARTERS = ROWS // LANES  # each has a tensor core of its own, which reaches only its own rows
# For each row of tensor memory, the row of the source that it gets.
_SPREADS = {"warpx4": _ROW % 32, "warpx2::02_13": _ROW % 64, "warpx2::01_23": _ROW // 64 * 32 + _ROW % 32}
_COPIED_BYTES = {"128x256b": 32, "128x128b": 16, "64x128b": 16, "32x128b": 16}


class _Issue:
    """One thread's accesses for one instruction, to the memory of its own CTA or, with `peer`, of its neighbour."""

    def __init__(self, this: Instruction, machine: Machine, thread: int, peer: int) -> None:
        self._this, self._machine, self._threads = this, machine, np.array([thread])
        self._issued = machine.tensor.issued[thread]
        self._peer = peer
        self._owner = self._threads + (-peer if machine.threads.cta[thread] % 2 else peer) * machine.threads.per_cta

    def shared(
        self, operand: Operand, rows: int, transposed_size: int = 0, depth: int = DEPTH_BYTES, padded: bool = False
    ) -> Array:
        where = self._threads, np.arange(rows)[None], transposed_size
        data, flight = read_matrix(self._this, self._machine, operand, *where, None, depth, self._peer, padded)
        self._issued.append(flight)
        return np.ascontiguousarray(data[0])

    def locate(self, address: Operand, rows: Array, columns: Array) -> Array:
        addresses = address.read(self._machine, U32)[self._threads]
        self._machine.note(self._this, addresses)
        return self._machine.tensor.locate(self._owner, addresses, rows, columns)

    def read(self, places: Array, accumulates: bool = False) -> Array:
        tensor = self._machine.tensor
        words = tensor.read(places, self._threads, self._in_order(places, accumulates))
        if not accumulates:
            self._issued.append(tensor.pending.launch(places, self._threads, False, None))
        return words

    def write(self, places: Array, words: Array, accumulates: bool = False) -> None:
        tensor = self._machine.tensor
        tensor.write(places, self._threads, words.reshape(1, -1), self._in_order(places, accumulates))
        self._issued.append(tensor.pending.launch(places, self._threads, True, None))

    def _in_order(self, places: Array, accumulates: bool) -> Exemption:
        def follows(flight: PendingAccess) -> bool:
            if flight.queue is not None or flight.issuers[0] != self._threads[0]:
                return False
            is_sum = flight.writes and isinstance(flight.operation, Instruction) and "mma" in flight.operation.modifiers
            return not is_sum or (accumulates and np.array_equal(places, flight.places))

        return follows


def _issues(this: Instruction, machine: Machine, thread: int) -> list[_Issue]:
    """One for each CTA that takes part, the one of even rank first."""
    if "cta_group::1" in this.modifiers:
        return [_Issue(this, machine, thread, 0)]
    if machine.threads.ctas % 2:
        raise KernelFault("fault", "illegal instruction", "`cta_group::2` is used in a cluster that has no pairs")
    return [_Issue(this, machine, thread, int(rank != machine.threads.cta[thread] % 2)) for rank in range(2)]


@dataclass(frozen=True)
class _Factor:
    kind: Type
    transposed: bool
    packs_fp4: bool  # two to a byte with no gaps; otherwise 16 of them take up 16 bytes, as if they were fp8
    scale_byte: int  # the first in each word of scales

    def from_shared(self, issue: _Issue, operand: Operand, rows: int) -> Array:
        padded = self.kind is FP4 and not self.packs_fp4
        data = issue.shared(operand, rows, self.kind.size * self.transposed, padded=padded)
        return numbers(data, self.kind, self.packs_fp4)


@dataclass(frozen=True)
class _Product:
    """An instruction descriptor."""

    height: int  # of each CTA's part
    width: int
    factors: tuple[_Factor, _Factor]
    summed: Type
    scale: Type | None
    negated: bool


def _field(descriptor: int, start: int, bits: int) -> int:
    return descriptor >> start & (1 << bits) - 1


def _describe(this: Instruction, descriptor: int, ctas: int) -> _Product:
    kind, is_scaled = this.choice(_FACTORS) or "", "block_scale" in this.modifiers
    names = [_FACTORS[kind].get(_field(descriptor, at, 3)) for at in (7, 10)]
    if descriptor & 0xF or descriptor >> 31 or None in names:
        raise Unsupported("`tcgen05.mma` that is sparse, saturates, has a K of 96 or has elements of 6 bits")
    height, width = 16 * _field(descriptor, 24, 5) // ctas, 8 * _field(descriptor, 17, 6)
    summed = "f32" if is_scaled else _SUMS.get(_field(descriptor, 4, 2))
    if height not in (64, 128) or not 8 * ctas <= width <= 256 or summed is None:
        raise KernelFault("fault", "illegal instruction", f"the instruction descriptor {descriptor:#x} is invalid")
    if is_scaled and height != ROWS:
        raise Unsupported("a scaled `tcgen05.mma` with 64 rows in each CTA")
    first, second = (
        _Factor(TYPES[name or ""], bool(_field(descriptor, flip, 1)), "mxf4" in kind, _field(descriptor, byte, 2))
        for name, flip, byte in zip(names, (15, 16), (29, 4), strict=True)
    )
    scale = TYPES["ue8m0" if _field(descriptor, 23, 1) else "ue4m3"] if is_scaled else None
    return _Product(height, width, (first, second), TYPES[summed], scale, _field(descriptor, 13, 2) in (1, 2))


@effect(
    f"tcgen05.mma.{_GROUP}.kind::<f16,tf32,i8,f8f6f4>",
    f"tcgen05.mma.{_GROUP}.kind::mxf8f6f4.block_scale.<scale_vec::1X,block32>",
    f"tcgen05.mma.{_GROUP}.kind::<mxf4,mxf4nvf4>.block_scale.<scale_vec::2X,block32>",
    f"tcgen05.mma.{_GROUP}.kind::mxf4nvf4.block_scale.<scale_vec::4X,block16>",
    allow=_COLLECTOR,
)
def multiply(this: Instruction, machine: Machine) -> None:
    """Each CTA of a pair has its own rows of the first factor and of the sum, and half of the second factor."""
    if len(this.operands) != (7 if "block_scale" in this.modifiers else 5):
        raise Unsupported("`tcgen05.mma` that scales its accumulator or masks rows")
    total, left, right, shape, *scales, keeps = this.operands
    for thread in machine.active_threads():
        issues = _issues(this, machine, thread)
        form = _describe(this, int(shape.read(machine, U32)[thread]), len(issues))
        halves = [form.factors[1].from_shared(issue, right, form.width // len(issues)) for issue in issues]
        rows, second = _arrange(form, halves)
        firsts = [_first_factor(issue, form, left, rows) for issue in issues]
        _collect(this, machine, thread, np.array(firsts))
        for issue, first in zip(issues, firsts, strict=True):
            factors = _with_scales(this, issue, form, first, second, scales) if scales else (first, second)
            product = (factors[0] @ factors[1].mT).reshape(len(rows), -1)
            places = issue.locate(total, rows[:, None], np.arange(product.shape[1]))
            _accumulate(issue, form, places, product, bool(keeps.read(machine, PRED)[thread]))


def _arrange(form: _Product, halves: list[Array]) -> tuple[Array, Array]:
    """The rows of tensor memory that hold the sum, and the second factor that each quarter of them is made with."""
    if form.height == ROWS:
        return _ROW, np.concatenate(halves)[None]
    if len(halves) == 1:
        return _ROW[_ROW % 32 < 16], halves[0][None]
    # The right half of the sum lies below the left.
    return _ROW, np.repeat(halves, 2, axis=0)


def _first_factor(issue: _Issue, form: _Product, operand: Operand, rows: Array) -> Array:
    factor = form.factors[0]
    if isinstance(operand, Address):
        words = issue.read(issue.locate(operand, rows[:, None], np.arange(DEPTH_BYTES // 4)))
        first = numbers(words, factor.kind, factor.packs_fp4)
    else:
        first = np.tile(factor.from_shared(issue, operand, form.height), (len(rows) // form.height, 1))
    return first.reshape(_QUARTERS, len(rows) // _QUARTERS, -1)


def _with_scales(
    this: Instruction, issue: _Issue, form: _Product, first: Array, second: Array, addresses: list[Operand]
) -> tuple[Array, Array]:
    """Each quarter has its own copy of the scales, where those of row `r` are in row `r % 32` and column `r // 32`."""
    count = SCALE_COUNTS.get(this.choice(SCALE_COUNTS) or "") or first.shape[2] // _BLOCKS[this.choice(_BLOCKS) or ""]
    tops = np.arange(_QUARTERS)[:, None] * LANES

    def scales(position: int, rows: Array) -> Array:
        assert form.scale
        words = issue.read(issue.locate(addresses[position], tops + rows % LANES, rows // LANES))
        byte = form.factors[position].scale_byte
        return numbers(words.view(np.uint8).reshape(_QUARTERS, -1, 4)[..., byte : byte + count], form.scale)

    return scaled(first, scales(0, _ROW.reshape(_QUARTERS, -1))), scaled(second, scales(1, np.arange(form.width)))


def _accumulate(issue: _Issue, form: _Product, places: Array, product: Array, keeps: bool) -> None:
    """An f16 has a word to itself."""
    total, bits = (-product if form.negated else product).reshape(1, -1), UNSIGNED[form.summed.size]
    if keeps:
        total += issue.read(places, accumulates=True).astype(bits).view(form.summed.dtype)
    issue.write(places, sums(total, form.summed).view(bits).astype(np.uint32), accumulates=True)


def _collect(this: Instruction, machine: Machine, thread: int, first: Array) -> None:
    """Hardware may take a reused first operand from its collector or from memory, so the two must be alike."""
    usage, held = this.choice(_COLLECTOR), machine.tensor.collected.pop(thread, None)
    if usage in _REUSES and not (held is not None and held.tobytes() == first.tobytes()):
        raise KernelFault("fault", "illegal instruction", "a product reuses an operand that is not in the collector")
    if usage in ("collector::a::fill", "collector::a::use"):
        machine.tensor.collected[thread] = first


@effect(f"tcgen05.cp.{_GROUP}.<128x256b,128x128b,64x128b.warpx2::02_13,64x128b.warpx2::01_23,32x128b.warpx4>")
def copy(this: Instruction, machine: Machine) -> None:
    target, source = this.operands
    sources, depth = _SPREADS.get(this.choice(_SPREADS) or "", _ROW), _COPIED_BYTES[this.choice(_COPIED_BYTES) or ""]
    for issue in (each for thread in machine.active_threads() for each in _issues(this, machine, thread)):
        words = issue.shared(source, int(sources.max()) + 1, depth=depth)[sources].view(np.uint32)
        issue.write(issue.locate(target, _ROW[:, None], np.arange(words.shape[1])), words)


@effect(f"tcgen05.commit.{_GROUP}.mbarrier::arrive::one.b64", allow=["shared::cluster", "multicast::cluster"])
def commit(this: Instruction, machine: Machine) -> None:
    """Triton 3.6 gives a shared address with no state space, and hardware takes it."""
    address, *mask = this.operands
    for thread in machine.active_threads():
        signal = Access(this, machine, address, np.array([thread]), space="shared::cluster")
        issued = machine.tensor.issued[thread]
        issued[:] = [flight for flight in issued if not flight.is_settled(machine.ordering)]
        for each in map(signal.in_cta, ranks_named(machine, mask[0], thread)) if mask else [signal]:
            for barrier, threads in barriers_at(each):
                barrier.cover(issued)
                barrier.arrive(threads, 1)
