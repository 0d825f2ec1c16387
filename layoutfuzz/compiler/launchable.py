"""Triton's compiled kernels, launched by a function of ours instead of a GPU's driver."""

import re
import subprocess
import tempfile
from collections import namedtuple
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from hashlib import sha256
from typing import Any, Protocol

import triton
from triton import knobs
from triton.compiler.compiler import CompiledKernel, filter_traceback, make_backend
from triton.compiler.errors import CompilationError
from triton.runtime.errors import OutOfResources

from layoutfuzz.compiler.arguments import Argument, flatten
from layoutfuzz.compiler.messages import Binary, Stage
from layoutfuzz.compiler.stages import compile_stages, gpu_target, to_binary
from layoutfuzz.errors import BadInput
from layoutfuzz.targets import MAX_THREADS, Target

TENSOR_MEMORY_COLUMNS = 512
_AMD_KERNEL = r"define [^@]*amdgpu_kernel void @(\w+)"  # AMD's backend notes the name only when it makes assembly


@dataclass(frozen=True, eq=False)
class Variant:
    """A kernel as it is put to the compiler."""

    source: Any  # Triton's: the function, with its signature, constants and what is known of its arguments
    options: Mapping[str, Any]
    target: Target


@dataclass(frozen=True)
class Call:
    variant: Variant
    binary: Binary
    values: Sequence[Any]  # one for each parameter of the function
    arguments: Sequence[Argument]  # those that the binary takes
    grid: tuple[int, int, int]


class Device(Protocol):
    def launch(self, call: Call) -> None: ...

    def note_refusal(self, variant: Variant, error: Exception) -> None:
        """The kernel does not compile, or does not fit the target. The error is raised afterwards."""


@contextmanager
def _noting_refusal(variant: Variant, device: Device) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        device.note_refusal(variant, error)
        raise


def check_fit(kernel: Any, target: Target) -> None:
    """Raises what Triton does on loading a kernel, since the autotuner and many tests catch that."""
    metadata = kernel.metadata
    if metadata.target != gpu_target(target):
        raise BadInput(f"{kernel.name} was compiled for {metadata.target.arch}, and {target.name} is being emulated")
    for resource, needed, limit in (
        ("shared memory", metadata.shared, target.shared_bytes),
        ("tensor memory", getattr(metadata, "tmem_size", 0) or 0, TENSOR_MEMORY_COLUMNS),
        ("threads", metadata.num_warps * target.lanes, MAX_THREADS),
    ):
        if needed > limit:
            raise OutOfResources(needed, limit, resource)


def launcher(kernel: Any, target: Target, device: Device) -> Callable[..., None]:
    """What `CompiledKernel.run` gives."""
    metadata = kernel.metadata._asdict()
    # A kernel from `triton.compile` has its options only among its metadata.
    variant = kernel.variant if isinstance(kernel, _UnassembledKernel) else Variant(kernel.src, metadata, target)
    with _noting_refusal(variant, device):
        check_fit(kernel, target)
    products = kernel.asm.ready if isinstance(kernel.asm, _Listings) else kernel.asm
    binary = to_binary(target, metadata, products)

    def run(x: int, y: int, z: int, *rest: Any) -> None:
        _stream, _function, _packed, about, on_enter, on_exit, *values = rest
        arguments = flatten(kernel.src.signature, values, metadata, target)
        if on_enter is not None:
            on_enter(about)
        device.launch(Call(variant, binary, values, arguments, (x, y, z)))
        if on_exit is not None:
            on_exit(about)

    return run


def compile_for_launch(chosen: Target, device: Device, source: Any, options: dict[str, Any], **others: Any) -> Any:
    """Stands for `triton.compile`, but stops before the assembler and keeps out of the disk cache."""
    in_full = partial(triton.compile, source, options=options, **others)
    settings = knobs.compilation
    variant, products = Variant(source, options, chosen), dict[str, Any]()
    with _noting_refusal(variant, device):
        if options.get("ir_override") or settings.override or settings.dump_ir or settings.listener:
            return in_full()
        try:
            metadata = compile_stages(source, chosen, dict(options), Stage.ASSEMBLY, products)
        except CompilationError as error:
            filter_traceback(error)
            raise
    return _UnassembledKernel(variant, metadata, _Listings(products, in_full), device)


def registers(kernel: Any) -> int:
    """`kernel.n_regs`, which a GPU's driver would give."""
    return _resource(kernel, r"(?:REG:|\.vgpr_count: *)(\d+)")


def spills(kernel: Any) -> int:
    return _resource(kernel, r"(?:STACK:|\.private_segment_fixed_size: *)(\d+)") // 4


def _resource(kernel: Any, pattern: str) -> int:
    is_amd = kernel.metadata.target.backend == "hip"
    return int(re.findall(pattern, kernel.asm["amdgcn"] if is_amd else _resource_usage(kernel.kernel))[0])


@lru_cache(maxsize=16)
def _resource_usage(cubin: bytes) -> str:
    with tempfile.NamedTemporaryFile(suffix=".cubin", buffering=0) as file:
        file.write(cubin)
        return subprocess.check_output([knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True)


class _Listings(Mapping[str, Any]):
    """`kernel.asm`. Asking for more than the code that runs makes Triton compile the kernel in full."""

    def __init__(self, ready: dict[str, Any], in_full: Callable[[], Any]) -> None:
        self.ready = ready
        self._in_full = cache(in_full)

    def __getitem__(self, stage: str) -> Any:
        return self.ready[stage] if stage in self.ready else self._in_full().asm[stage]

    def __iter__(self) -> Iterator[str]:
        yield from self._in_full().asm

    def __len__(self) -> int:
        return len(self._in_full().asm)


class _UnassembledKernel(CompiledKernel):  # type: ignore[misc]
    """It has no binary to load, so it stays with the emulator even after the block that made it."""

    module = function = None
    n_max_threads = MAX_THREADS
    n_regs, n_spills = property(registers), property(spills)

    def __init__(self, variant: Variant, metadata: dict[str, Any], asm: _Listings, device: Device) -> None:
        self.variant, self.src, self.asm, self._device = variant, variant.source, asm, device
        self.name = metadata.get("name") or re.findall(_AMD_KERNEL, asm["llir"])[0]
        self.hash = sha256(asm["llir"].encode()).hexdigest()
        self.metadata = _record(tuple(sorted({*metadata, "name"})))(**metadata | {"name": self.name, "hash": self.hash})
        self._backend = make_backend(self.metadata.target)
        self.packed_metadata = self._backend.pack_metadata(self.metadata)

    def _init_handles(self) -> None:
        check_fit(self, self.variant.target)

    @cached_property
    def run(self) -> Callable[..., None]:
        return launcher(self, self.variant.target, self._device)

    @property
    def kernel(self) -> bytes:
        return bytes(self.asm[self._backend.binary_ext])


@cache
def _record(fields: tuple[str, ...]) -> Any:
    return namedtuple("KernelMetadata", fields)
