"""TTGIR for the tests of `import`: layouts printed as Triton prints them, and a small module of every operation."""

from layoutfuzz.layouts import (
    AMDMFMA,
    AMDWMMA,
    NVMMA,
    Blocked,
    DotOperand,
    Layout,
    Linear,
    NVMMAShared,
    Padded,
    SharedLinear,
    Slice,
    Swizzled,
)

SAMPLE = """\
#blocked = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [2, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 1], instrShape = [16, 8]}>
#shared = #ttg.swizzled_shared<{vec = 8, perPhase = 2, maxPhase = 4, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 2 : i32, ttg.target = "cuda:80"} {
  tt.func public @sample(%p: tensor<32x32x!tt.ptr<f16>, #blocked>, %i: i32, %acc: tensor<32x32xf32, #mma>) {
    %x = tt.load %p : tensor<32x32x!tt.ptr<f16>, #blocked>
    %ring = ttg.local_alloc : () -> !ttg.memdesc<3x32x32xf16, #shared, #smem, mutable>
    %s = ttg.memdesc_index %ring[%i] : !ttg.memdesc<3x32x32xf16, #shared, #smem, mutable> -> \
!ttg.memdesc<32x32xf16, #shared, #smem, mutable>
    %t = ttg.async_copy_global_to_local %p, %s {contiguity = 4 : i32} : tensor<32x32x!tt.ptr<f16>, #blocked> -> \
<32x32xf16, #shared, #smem, mutable>
    %u = ttg.async_wait %t {num = 0 : i32}
    %a = ttg.local_load %s token %u : !ttg.memdesc<32x32xf16, #shared, #smem, mutable> -> \
tensor<32x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
    ttg.local_store %x, %s : tensor<32x32xf16, #blocked> -> !ttg.memdesc<32x32xf16, #shared, #smem, mutable>
    %b = ttg.convert_layout %x : tensor<32x32xf16, #blocked> -> \
tensor<32x32xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>
    %again = ttg.convert_layout %x : tensor<32x32xf16, #blocked> -> \
tensor<32x32xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>
    %c = tt.dot %a, %b, %acc : tensor<32x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>> * \
tensor<32x32xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>> -> tensor<32x32xf32, #mma>
    %top = "tt.reduce"(%c) <{axis = 1 : i32}> ({
    ^bb0(%l: f32, %r: f32):
      %m = arith.maxnumf %l, %r : f32
      tt.reduce.return %m : f32
    }) : (tensor<32x32xf32, #mma>) -> tensor<32xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %sums = "tt.scan"(%x) <{axis = 0 : i32, reverse = true}> ({
    ^bb0(%l: f16, %r: f16):
      %m = arith.addf %l, %r : f16
      tt.scan.return %m : f16
    }) : (tensor<32x32xf16, #blocked>) -> tensor<32x32xf16, #blocked>
    tt.return
  }
}
"""


def _value(value, dice):
    if isinstance(value, Layout):
        return printed(value, dice)
    if isinstance(value, tuple):
        return f"[{', '.join(_value(item, dice) for item in value)}]"
    return str(value).lower()


def printed(layout, dice):
    """With its keys in any order."""
    before = after = ""
    match layout:
        case Blocked(size, lanes, warps, order):
            name, keys = (
                "blocked",
                {"sizePerThread": size, "threadsPerWarp": lanes, "warpsPerCTA": warps, "order": order},
            )
        case Slice(dim, parent):
            name, keys = "slice", {"dim": dim, "parent": parent}
        case DotOperand(index, parent, width):
            name, keys = "dot_op", {"opIdx": index, "parent": parent} | ({"kWidth": width} if width else {})
        case Linear(register, lane, warp, block):
            name, keys = "linear", {"register": register, "lane": lane, "warp": warp, "block": block}
        case NVMMA((major, minor), warps, tile):
            name, keys = (
                "nvidia_mma",
                {"versionMajor": major, "versionMinor": minor, "warpsPerCTA": warps, "instrShape": tile},
            )
        case AMDMFMA(version, tile, transposed, warps, bits, tiles):
            name, keys = (
                "amd_mfma",
                {"version": version, "warpsPerCTA": warps, "instrShape": tile, "isTransposed": transposed},
            )
            keys |= {"tilesPerWarp": (1, *tiles)[-len(warps) :], "elementBitWidth": bits}
        case AMDWMMA(version, transposed, warps, tile, tiles):
            name, keys = (
                "amd_wmma",
                {"version": version, "warpsPerCTA": warps, "instrShape": tile, "isTranspose": transposed},
            )
            keys |= {"tilesPerWarp": (1, *tiles)[-len(warps) :]}
        case Swizzled(vec, per_phase, max_phase, order):
            name, keys = "swizzled_shared", {"vec": vec, "perPhase": per_phase, "maxPhase": max_phase, "order": order}
        case NVMMAShared(width, bits, rank, transposed):
            name, keys = (
                "nvmma_shared",
                {"swizzlingByteWidth": width, "transposed": transposed, "elementBitWidth": bits},
            )
            keys |= {"rank": rank} if rank != 2 else {}
        case Padded(intervals, offset, block):
            name, keys = "padded_shared", {"offset": offset, "block": block}
            before = f"[{', '.join(f'{interval}:+{padding}' for interval, padding in intervals)}] "
        case SharedLinear(offset, block):
            name, keys, after = "shared_linear", {"offset": offset, "block": block}, ", alignment = 16"
    keys |= {"CGALayout": layout.cga} if getattr(layout, "cga", ()) else {}
    entries = ", ".join(f"{key} = {_value(keys[key], dice)}" for key in dice.shuffled(keys))
    return f"#ttg.{name}<{before}{{{entries}}}{after}>"


def garbled(text, dice):
    """A few pieces cut, doubled or swapped for others that a parser cares about."""
    pieces = [*'[](){}<>,=:#"-+.x \n\0é', "0", "3", "64", "9" * 30, "[]", "[[]]", "None", "true", "#mma", "->", "**"]
    for _ in range(dice.between(1, 3)):
        start = dice.below(len(text) + 1)
        end = start + dice.one_of((0, 1, 1, 2, 6, 40))
        text = text[:start] + dice.one_of(["", text[start:end] * 2, dice.one_of(pieces)]) + text[end:]
    return text


def renumbered(text, dice):
    """Still well formed, so that it gets past the syntax."""
    digits = [index for index, character in enumerate(text) if character.isdigit()]
    at = dice.one_of(digits)
    return text[:at] + dice.one_of(["0", "1", "2", "3", "8", "4096", "[]", "[1]", "1, 1"]) + text[at + 1 :]
