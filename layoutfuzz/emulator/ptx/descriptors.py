"""Matrix descriptors, through which wgmma and tcgen05 read shared memory."""

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.memory import CTA_WINDOW
from layoutfuzz.emulator.pending import PendingAccess, Queue
from layoutfuzz.emulator.ptx.operands import U64, Operand
from layoutfuzz.emulator.ptx.table import Instruction
from layoutfuzz.emulator.ptx.tensor_maps import CHUNK, SWIZZLE_BYTES, swizzled
from layoutfuzz.errors import Unsupported

DEPTH_BYTES = 32  # of K
CORE_ROWS = 8


def read_matrix(
    this: Instruction,
    machine: Machine,
    operand: Operand,
    issuers: Array,
    rows: Array,
    transposed_size: int,
    queue: Queue | None,
    depth: int = DEPTH_BYTES,
    peer: int = 0,
    padded: bool = False,
) -> tuple[Array, PendingAccess]:
    """For each issuer, `depth` bytes of each of its `rows`. `transposed_size` is 0, or the size of an element.

    With `peer`, the matrix is in the other CTA of the issuer's pair. A `padded` one has 16 fp4 in the first half of
    each chunk, and each of them is given in the middle of a byte.
    """
    descriptors = operand.read(machine, U64)[issuers]
    machine.note(this, descriptors)
    addresses = np.stack(
        [_addresses(int(each), own, transposed_size, depth) for each, own in zip(descriptors, rows, strict=True)]
    )
    addresses += (machine.threads.cta[issuers, None] ^ peer) * CTA_WINDOW
    size = transposed_size or CHUNK
    if padded:
        addresses, size = (addresses[..., None] + np.arange(size)).reshape(len(issuers), -1), 1
        addresses, shifts = addresses - (addresses % CHUNK + 1) // 2, (addresses % 2 * 4).astype(np.uint8)
    places = machine.shared.rows(addresses, size, issuers, any_cta=bool(peer))
    data = machine.shared.read(places, issuers)
    if padded:
        data = (data >> shifts & 15) << 2
    machine.pending.check_fenced(places, issuers)
    return data.reshape(*rows.shape, depth), machine.pending.launch(places, issuers, False, queue)


def _addresses(descriptor: int, rows: Array, transposed_size: int, depth: int) -> Array:
    """Of each row's chunks along K, or, in a transposed matrix, of each of its elements."""
    start, leading, stride = ((descriptor >> shift & 0x3FFF) * CHUNK for shift in (0, 16, 32))
    width = SWIZZLE_BYTES[-(descriptor >> 62)]
    # With no swizzle, the base offset means nothing.
    if descriptor >> 49 & (0xF if width else 0x8) or descriptor >> 61 & 1:
        raise Unsupported("a matrix descriptor with a base offset, an absolute stride or a swizzle of 32-byte pieces")
    if transposed_size:
        run, across, along = (width, leading, stride) if width else (CHUNK, stride, leading)
        byte, k = transposed_size * rows[:, None], np.arange(depth // transposed_size)
        offsets = byte % run + byte // run * across + k % CORE_ROWS * run + k // CORE_ROWS * along
    else:
        chunks = np.arange(depth // CHUNK) * (CHUNK if width else leading)
        offsets = rows[:, None] // CORE_ROWS * stride + rows[:, None] % CORE_ROWS * (width or CHUNK) + chunks
    return swizzled(start + offsets.ravel(), width)
