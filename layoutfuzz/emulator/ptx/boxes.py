"""The box of a TMA copy: which elements of a tensor it has, and where they lie in shared memory."""

from dataclasses import dataclass

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.access import Access
from layoutfuzz.emulator.ptx.operands import TYPES, U64, Operand, Tensor, Type
from layoutfuzz.emulator.ptx.table import Instruction
from layoutfuzz.emulator.ptx.tensor_maps import CHUNK, MAP_BYTES, MAP_FIELDS, PADDED_FP4, SWIZZLE_BYTES, swizzled
from layoutfuzz.errors import KernelFault, Unsupported

BOX_ALIGNMENT = 128
MAX_BOX_SIDE = 256
MAX_PIXELS = 1024
_FP4_RUN = 16  # so many fill the first half of a chunk, and count as one element here
_BY_ROWS = ("tile::gather4", "tile::scatter4")
# By `elemtype`. Those that flush denormals are left out.
_ELEMENTS = dict(enumerate(("u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32")))
_ELEMENTS |= {9: "f64", 10: "bf16", 11: "tf32", PADDED_FP4: "b64"}


@dataclass(frozen=True)
class Box:
    kind: Type
    places: Array  # one row, of each chunk in shared memory
    used: int  # of the bytes of each chunk
    inside: Array  # for each element, whether it lies in the tensor
    addresses: Array  # in global memory, of those that do
    fills_with_nan: bool


def find_box(
    this: Instruction, machine: Machine, tensor: Operand, shared: Access, stores: bool, offsets: Array | None = None
) -> Box:
    """`offsets` are those of an im2col load."""
    assert isinstance(tensor, Tensor)
    (thread,), by_rows = shared.threads, this.choice(_BY_ROWS)
    rank = 2 if by_rows else len(tensor.coordinates.parts)
    data = machine.memory.load(tensor.tensor_map.read(machine, U64)[[thread]], MAP_BYTES, shared.threads)
    (fields,) = data[0, : MAP_FIELDS.itemsize].view(MAP_FIELDS)
    start = np.array([part.read(machine, TYPES["s32"])[thread] for part in tensor.coordinates.parts], np.int64)
    machine.note(this, start)
    kind, width = _element(fields), SWIZZLE_BYTES[fields["swizzle_mode"][0]]
    sides = fields["box_dim"][: rank if offsets is None else 2].astype(np.int64)
    shape, base = fields["global_dim"][:rank].astype(np.int64), int(fields["global_address"][0])
    strides = np.array([kind.size, *fields["global_stride"][: rank - 1]], np.int64)
    longest, pitch, whole_runs = [MAX_BOX_SIDE] * len(sides), kind.size, True
    if offsets is not None:
        longest[1] = MAX_PIXELS
    if fields["elemtype"][0] == PADDED_FP4:
        whole_runs, pitch = sides[0] == 128 and not start[0] % 128 and not shape[0] % 128, CHUNK
        for each in (sides, shape, start):
            each[0] //= _FP4_RUN
    row = int(sides[0]) * pitch
    rules = {
        "a map of another rank": fields["rank"][0] == rank - 1,
        "a map of another mode": fields["im2col"][0] == (offsets is not None),
        f"a side of the box that is not 1 to {MAX_BOX_SIDE}": ((sides > 0) & (sides <= longest)).all(),
        f"rows that are not aligned to {CHUNK} bytes": not (
            np.array([base, row, start[0] * kind.size, *strides[1:]]) % CHUNK
        ).any(),
        "rows of padded fp4 that are not aligned to 128 elements": whole_runs,
        "rows that are longer than the swizzle": row <= (width or row),
        "a box of several rows for a gather or a scatter": not by_rows or sides[1] == 1,
        "a negative coordinate for a store": not stores or (start >= 0).all(),
    }
    if broken := next((rule for rule, kept in rules.items() if not kept), None):
        raise KernelFault("fault", "illegal instruction", f"{shared.name(0)} gives TMA {broken}")
    if offsets is not None:
        firsts = _pixels(fields, start, shape, int(sides[1]), offsets)
    elif by_rows:
        firsts = np.stack(np.broadcast_arrays(start[0], start[1:]), axis=1)
    else:
        firsts = start + np.indices((*sides[:0:-1], 1)).reshape(rank, -1)[::-1].T
    # A store writes the last chunk of a row whole, even past the tensor's edge.
    end = -(-shape[0] * kind.size // CHUNK) * CHUNK // kind.size if stores else shape[0]
    columns = start[0] + np.arange(sides[0])
    inside = ((firsts >= 0) & (firsts < shape))[:, 1:].all(axis=1)[:, None] & (columns >= 0) & (columns < end)
    addresses = base + (firsts @ strides)[:, None] + np.arange(sides[0]) * kind.size
    used = CHUNK * kind.size // pitch
    return Box(
        kind,
        _places(machine, shared, len(firsts), row, width, used),
        used,
        inside.ravel(),
        addresses[inside],
        bool(fields["fill_mode"][0]),
    )


def _element(fields: Array) -> Type:
    kind = _ELEMENTS.get(int(fields["elemtype"][0]))
    skips = not fields["im2col"][0] and (fields["element_stride"][: fields["rank"][0] + 1] != 1).any()
    if not kind or skips or fields["interleave_layout"][0] or fields["swizzle_mode"][0] >= len(SWIZZLE_BYTES):
        raise Unsupported("a tensor map that interleaves, skips elements, flushes denormals or has elements of 6 bits")
    return TYPES[kind]


def _places(machine: Machine, shared: Access, rows: int, row: int, width: int, used: int) -> Array:
    """The first `used` bytes of each chunk. A row that is shorter than the swizzle still takes up all of that."""
    shared.shared_starts(row, BOX_ALIGNMENT)
    chunks = np.arange(rows)[:, None] * (width or row) + np.arange(0, row, CHUNK)
    moved = swizzled(int(shared.addresses[0]) + chunks.reshape(1, -1), width)
    return machine.shared.locate(moved, used, shared.threads, any_cta=True)


def _pixels(fields: Array, start: Array, shape: Array, count: int, offsets: Array) -> Array:
    """im2col walks a window of each image in turn. At the window's edge it goes back to the lower corner."""
    spatial = len(start) - 2
    lower, upper = fields["lower_corner"][:spatial], shape[1:-1] + fields["upper_corner"][:spatial]
    pixels, turns = np.tile(start, (count, 1)), np.arange(count)
    for axis, (low, high) in enumerate(zip(lower.tolist(), upper.tolist(), strict=True), 1):
        step, first = int(fields["element_stride"][axis]), int(start[axis])
        if not low <= first < high:
            raise KernelFault("fault", "illegal instruction", "TMA is given a pixel outside the window of its map")
        at_first, in_full = len(range(first, high, step)), len(range(low, high, step))
        laps, rest = np.divmod(turns - at_first, in_full)
        pixels[:, axis] = np.where(turns < at_first, first + turns * step, low + rest * step) + offsets[axis - 1]
        turns = np.where(turns < at_first, 0, laps + 1)
    pixels[:, -1] += turns * int(fields["element_stride"][len(start) - 1])
    return pixels
