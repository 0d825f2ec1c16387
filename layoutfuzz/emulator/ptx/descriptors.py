"""Matrix descriptors, through which wgmma and tcgen05 read shared memory."""

from functools import lru_cache
from math import gcd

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
    """For each issuer, `depth` bytes of each of its run of `rows`. `transposed_size` is 0, or an element's size.

    With `peer`, the matrix is in the other CTA of the issuer's pair. A `padded` one has 16 fp4 in the first half of
    each chunk, and each of them is given in the middle of a byte.
    """
    descriptors = operand.read(machine, U64)[issuers]
    machine.note(this, descriptors)
    size = transposed_size or CHUNK
    # In a transposed matrix, neighbouring rows share a chunk.
    together = gcd(CHUNK // size, rows.shape[1]) if transposed_size and not padded else 1
    kinds = list(zip(descriptors.tolist(), rows[:, 0].tolist(), strict=True))
    patterns = {kind: _addresses(*kind, rows.shape[1], together, transposed_size, depth) for kind in set(kinds)}
    addresses = np.array([patterns[kind] for kind in kinds]) + (machine.threads.cta[issuers, None] ^ peer) * CTA_WINDOW
    run = size * together
    if padded:
        addresses, run = (addresses[..., None] + np.arange(size)).reshape(len(issuers), -1), 1
        addresses, shifts = addresses - (addresses % CHUNK + 1) // 2, (addresses % 2 * 4).astype(np.uint8)
    places = machine.shared.locate(addresses, run, issuers, any_cta=bool(peer))
    machine.proxy.check(places, issuers, False, run)
    data = machine.shared.read(places, issuers, size=run)
    if padded:
        data = (data >> shifts & 15) << 2
    elif together > 1:
        data = data.view(f"u{size}").reshape(len(issuers), -1, depth // size, together).mT.ravel().view(np.uint8)
    return data.reshape(*rows.shape, depth), machine.pending.launch(places, issuers, False, queue, run)


@lru_cache(maxsize=1024)
def _addresses(descriptor: int, first: int, count: int, step: int, transposed_size: int, depth: int) -> Array:
    """Of each row's chunks along K, or, in a transposed matrix, of each element of every `step`th row."""
    rows = np.arange(first, first + count, step)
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
