"""Triton's compiled kernels, launched by a function of ours instead of a GPU's driver."""

import re
import subprocess
import tempfile
from collections import namedtuple
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from hashlib import sha256
from typing import Any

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

Launch = Callable[[Binary, Sequence[Argument], Sequence[int]], object]
TENSOR_MEMORY_COLUMNS = 512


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


def launcher(kernel: Any, target: Target, launch: Launch) -> Callable[..., None]:
    """What `CompiledKernel.run` gives."""
    check_fit(kernel, target)
    metadata = kernel.metadata._asdict()
    products = kernel.asm.ready if isinstance(kernel.asm, _Listings) else kernel.asm
    binary = to_binary(target, metadata, products)

    def run(x: int, y: int, z: int, *rest: Any) -> None:
        _stream, _function, _packed, about, on_enter, on_exit, *values = rest
        arguments = flatten(kernel.src.signature, values, metadata, target)
        if on_enter is not None:
            on_enter(about)
        launch(binary, arguments, (x, y, z))
        if on_exit is not None:
            on_exit(about)

    return run


def compile_for_launch(chosen: Target, launch: Launch, source: Any, options: dict[str, Any], **others: Any) -> Any:
    """Stands for `triton.compile`, but stops before the assembler and keeps out of the disk cache."""
    in_full = partial(triton.compile, source, options=options, **others)
    settings = knobs.compilation
    if options.get("ir_override") or settings.override or settings.dump_ir or settings.listener:
        return in_full()
    products: dict[str, Any] = {}
    try:
        metadata = compile_stages(source, chosen, dict(options), Stage.ASSEMBLY, products)
    except CompilationError as error:
        filter_traceback(error)
        raise
    return _UnassembledKernel(source, metadata, _Listings(products, in_full), chosen, launch)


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

    def __init__(self, source: Any, metadata: dict[str, Any], asm: _Listings, target: Target, launch: Launch) -> None:
        self.src, self.asm, self._target, self._launch = source, asm, target, launch
        self.name = metadata.get("name", source.name)
        self.hash = sha256(asm["llir"].encode()).hexdigest()
        self.metadata = _record(tuple(sorted({*metadata, "name"})))(**metadata | {"name": self.name, "hash": self.hash})
        self._backend = make_backend(self.metadata.target)
        self.packed_metadata = self._backend.pack_metadata(self.metadata)

    def _init_handles(self) -> None:
        check_fit(self, self._target)

    @cached_property
    def run(self) -> Callable[..., None]:
        return launcher(self, self._target, self._launch)

    @property
    def kernel(self) -> bytes:
        return bytes(self.asm[self._backend.binary_ext])

    @property
    def n_regs(self) -> int:
        return self._assembled(r"(?:REG:|\.vgpr_count: *)(\d+)")

    @property
    def n_spills(self) -> int:
        return self._assembled(r"(?:STACK:|\.private_segment_fixed_size: *)(\d+)") // 4

    def _assembled(self, pattern: str) -> int:
        return int(re.findall(pattern, self._resource_usage)[0])

    @cached_property
    def _resource_usage(self) -> str:
        if self._target.is_amd:
            return str(self.asm["amdgcn"])
        with tempfile.NamedTemporaryFile(suffix=".cubin", buffering=0) as file:
            file.write(self.kernel)
            return subprocess.check_output([knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True)


@cache
def _record(fields: tuple[str, ...]) -> Any:
    return namedtuple("KernelMetadata", fields)
