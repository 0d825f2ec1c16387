"""`layoutfuzz.emulate`: any Gluon or Triton kernel, on the CPU."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from numbers import Integral
from typing import Any

from layoutfuzz.compiler.arguments import TENSOR_MAP, Argument
from layoutfuzz.compiler.binding import bind_and_compile
from layoutfuzz.compiler.messages import Binary
from layoutfuzz.elements import Array
from layoutfuzz.emulation.host import address_of, argument_bounds, for_triton, host_regions
from layoutfuzz.emulation.live import LiveMemory
from layoutfuzz.emulator.buffers import Finder, Region
from layoutfuzz.emulator.launch import Host
from layoutfuzz.engines.emulated import encode_arguments, load_kernel, pointer, scratch_regions
from layoutfuzz.errors import BadInput
from layoutfuzz.targets import find_target

Grid = Sequence[int] | Callable[[dict[str, Any]], Sequence[int]]
launches: Counter[str] = Counter()  # in this process, by the kernel's name
_decoded = lru_cache(maxsize=16)(load_kernel)


@dataclass(frozen=True)
class Emulation:
    """What a launch leaves behind, beside the changes to its arguments."""

    assembly: str  # the PTX or LLVM IR that ran
    shared: Array  # bytes of the last cluster's shared memory at its end, one row for each CTA


def emulate(
    kernel: Any,
    /,
    *arguments: Any,
    target: str = "sm90",
    num_warps: int = 4,
    num_ctas: int = 1,
    grid: Grid = (1,),
    **keywords: Any,
) -> Emulation:
    """Compiles `kernel` for `target` and runs it on the emulator, as `kernel[grid](*arguments, **keywords)` would.

    NumPy arrays and CPU tensors are changed in place. Raises `KernelFault` for a fault, a race or a hang, and
    `Unsupported` for what the emulator does not model. Triton's own compile errors pass through.
    """
    chosen = find_target(target)
    if num_warps > chosen.max_warps:
        raise BadInput(f"num_warps is {num_warps}; {chosen.name} has at most {chosen.max_warps}")
    keywords = {key: for_triton(value) for key, value in keywords.items()} | {
        "num_warps": num_warps,
        "num_ctas": num_ctas,
    }
    bound = bind_and_compile(kernel, chosen, [for_triton(each) for each in arguments], keywords)
    if bound.binary.shared_bytes > chosen.shared_bytes:
        needs = f"{bound.binary.shared_bytes} bytes of shared memory"
        raise BadInput(f"the kernel needs {needs}, and {chosen.name} has {chosen.shared_bytes}")
    return launch(bound.binary, bound.arguments, grid(bound.named) if callable(grid) else grid)


def launch(
    binary: Binary, arguments: Sequence[Argument], grid: Sequence[int], live: LiveMemory | None = None
) -> Emulation:
    """Runs a compiled kernel on the host's own memory, and raises whatever the emulator finds."""
    launches[binary.name] += 1
    return launch_in(regions_of(arguments), binary, arguments, grid, (live or LiveMemory()).find)


def regions_of(arguments: Sequence[Argument]) -> list[Region]:
    tensors = [(name, value) for name, kind, value in arguments if kind.startswith("*")]
    tensors += [(name, value.base) for name, kind, value in arguments if kind == TENSOR_MAP]
    return host_regions(tensors)


def launch_in(
    regions: Sequence[Region],
    binary: Binary,
    arguments: Sequence[Argument],
    grid: Sequence[int],
    find: Finder | None = None,
) -> Emulation:
    sizes = _grid_sizes(grid)
    scratch = scratch_regions(binary, prod(sizes))
    encoded = [*encode_arguments(arguments, address_of), *(pointer(each.address) for each in scratch)]
    host = Host(argument_bounds(arguments), find)
    try:
        result = _decoded(binary).run(encoded, [*regions, *scratch], sizes, host=host)
    finally:
        sys.stdout.writelines(host.printed)
    if result.hazard:
        raise result.hazard
    return Emulation(binary.assembly, result.shared)


def _grid_sizes(grid: object) -> tuple[int, ...]:
    sizes = tuple(grid) if isinstance(grid, Sequence) else ()
    if not 1 <= len(sizes) <= 3 or not all(isinstance(size, Integral) and int(size) >= 0 for size in sizes):
        raise BadInput(f"grid is {grid!r}; it must be a tuple of 1 to 3 sizes, none negative")
    return tuple(map(int, sizes))
