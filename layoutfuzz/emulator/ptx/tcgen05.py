"""What one thread asks of Blackwell's tensor cores: products, copies, and the commit that reports their end.

Those of one thread run in the order of their issue.
"""

from typing import Any

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.pending import Exemption
from layoutfuzz.emulator.ptx.access import Access
from layoutfuzz.emulator.ptx.descriptors import DEPTH_BYTES, read_matrix
from layoutfuzz.emulator.ptx.mbarrier import barriers_at
from layoutfuzz.emulator.ptx.operands import PRED, U32, Address, Operand
from layoutfuzz.emulator.ptx.products import TF32_BITS
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.emulator.tensor_memory import ROWS
from layoutfuzz.errors import KernelFault, Unsupported

# By the codes of the instruction descriptor.
_FACTORS: dict[str, dict[int, Any]] = {
    "kind::f16": {0: np.float16, 1: ml_dtypes.bfloat16},
    "kind::tf32": {2: np.float32},
    "kind::i8": {0: np.uint8, 1: np.int8},
    "kind::f8f6f4": {0: ml_dtypes.float8_e4m3fn, 1: ml_dtypes.float8_e5m2},
}
_SUMS: dict[int, Any] = {0: np.float16, 1: np.float32, 2: np.int32}
_REUSES = ("collector::a::use", "collector::a::lastuse")
_COLLECTOR = ("collector::a::fill", "collector::a::discard", *_REUSES)
_ROW = np.arange(ROWS)
# For each row of tensor memory, the row of the source that it gets.
_SPREADS = {"warpx4": _ROW % 32, "warpx2::02_13": _ROW % 64, "warpx2::01_23": _ROW // 64 * 32 + _ROW % 32}
_COPIED_BYTES = {"128x256b": 32, "128x128b": 16, "64x128b": 16, "32x128b": 16}


class _Issue:
    """One thread's accesses for one instruction."""

    def __init__(self, this: Instruction, machine: Machine, thread: int) -> None:
        self._this, self._machine, self._threads = this, machine, np.array([thread])
        self._issued = machine.tensor.issued[thread]
        self._in_order: Exemption = lambda flight: flight.queue is None and flight.issuers[0] == thread

    def shared(self, operand: Operand, rows: int, transposed_size: int = 0, depth: int = DEPTH_BYTES) -> Array:
        where = self._threads, np.arange(rows)[None], transposed_size
        data, flight = read_matrix(self._this, self._machine, operand, *where, None, depth)
        self._issued.append(flight)
        return np.ascontiguousarray(data[0])

    def _places(self, address: Operand, rows: Array, columns: int, writes: bool) -> Array:
        addresses, tensor = address.read(self._machine, U32)[self._threads], self._machine.tensor
        self._machine.note(self._this, addresses)
        places = tensor.locate(self._threads, addresses, rows[:, None], np.arange(columns))
        self._issued.append(tensor.pending.launch(places, self._threads, writes, None))
        return places

    def read(self, address: Operand, rows: Array, columns: int) -> Array:
        places = self._places(address, rows, columns, writes=False)
        return self._machine.tensor.read(places, self._threads, self._in_order).reshape(len(rows), columns)

    def write(self, address: Operand, rows: Array, words: Array) -> None:
        places = self._places(address, rows, words.shape[1], writes=True)
        self._machine.tensor.write(places, self._threads, words.reshape(1, -1), self._in_order)


def _field(descriptor: int, start: int, bits: int) -> int:
    return descriptor >> start & (1 << bits) - 1


@effect("tcgen05.mma.cta_group::1", allow=[*_FACTORS, *_COLLECTOR])
def multiply(this: Instruction, machine: Machine) -> None:
    if len(this.operands) != 5:
        raise Unsupported("`tcgen05.mma` that scales its accumulator or masks rows")
    for thread in machine.active_threads():
        _multiply(this, machine, thread)


def _multiply(this: Instruction, machine: Machine, thread: int) -> None:
    (total, left, right, shape, keeps), issue = this.operands, _Issue(this, machine, thread)
    descriptor, formats = int(shape.read(machine, U32)[thread]), _FACTORS[this.choice(_FACTORS) or ""]
    height, width = 16 * _field(descriptor, 24, 5), 8 * _field(descriptor, 17, 6)
    kinds, summed = [formats.get(_field(descriptor, at, 3)) for at in (7, 10)], _SUMS.get(_field(descriptor, 4, 2))
    if descriptor & 0xF or None in kinds:
        raise Unsupported("`tcgen05.mma` that is sparse, saturates, or has elements narrower than a byte")
    if height not in (64, 128) or not 8 <= width <= 256 or summed is None:
        raise KernelFault("fault", "illegal instruction", f"the instruction descriptor {descriptor:#x} is invalid")
    # With 64 rows, each warp has 16.
    rows = _ROW if height == ROWS else _ROW[_ROW % 32 < 16]
    sizes = [np.dtype(kind).itemsize * _field(descriptor, 15 + index, 1) for index, kind in enumerate(kinds)]
    first = (
        issue.read(left, rows, DEPTH_BYTES // 4) if isinstance(left, Address) else issue.shared(left, height, sizes[0])
    )
    _collect(this, machine, thread, first)
    product = _numbers(first, kinds[0]) @ _numbers(issue.shared(right, width, sizes[1]), kinds[1]).T
    product = (-product if _field(descriptor, 13, 2) in (1, 2) else product) + 0.0
    bits = f"u{np.dtype(summed).itemsize}"
    if keeps.read(machine, PRED)[thread]:
        product += issue.read(total, rows, width).astype(bits).view(summed)
    exact = product.astype(np.int64) if summed is np.int32 else product
    issue.write(total, rows, exact.astype(summed).view(bits).astype(np.uint32))


def _collect(this: Instruction, machine: Machine, thread: int, first: Array) -> None:
    """Hardware may take a reused first operand from its collector or from memory, so the two must be alike."""
    usage, held = this.choice(_COLLECTOR), machine.tensor.collected.pop(thread, None)
    if usage in _REUSES and not (held is not None and np.array_equal(held, first)):
        raise KernelFault("fault", "illegal instruction", "a product reuses an operand that is not in the collector")
    if usage in ("collector::a::fill", "collector::a::use"):
        machine.tensor.collected[thread] = first


def _numbers(data: Array, kind: Any) -> Array:
    """The low bits of a tf32 are ignored."""
    return np.asarray((data.view(np.uint32) & TF32_BITS if kind is np.float32 else data).view(kind), np.float64)


@effect("tcgen05.cp.cta_group::1", allow=[*_COPIED_BYTES, *_SPREADS])
def copy(this: Instruction, machine: Machine) -> None:
    target, source = this.operands
    sources, depth = _SPREADS.get(this.choice(_SPREADS) or "", _ROW), _COPIED_BYTES[this.choice(_COPIED_BYTES) or ""]
    for thread in machine.active_threads():
        issue = _Issue(this, machine, thread)
        issue.write(target, _ROW, issue.shared(source, int(sources.max()) + 1, depth=depth)[sources].view(np.uint32))


@effect("tcgen05.commit.cta_group::1.mbarrier::arrive::one", types=["b64"], allow=["shared::cluster"])
def commit(this: Instruction, machine: Machine) -> None:
    """Triton 3.6 gives a shared address with no state space, and hardware takes it."""
    for barrier, threads in barriers_at(Access(this, machine, this.operands[0], space="shared::cluster")):
        for thread in threads:
            issued = machine.tensor.issued[thread]
            issued[:] = [flight for flight in issued if not 0 < flight.over_at <= machine.ordering.settled]
            barrier.cover(issued)
            barrier.arrive(np.array([thread]), 1)
