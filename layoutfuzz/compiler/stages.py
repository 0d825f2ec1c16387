"""Runs Triton's own stages one by one, which skips its disk cache and can stop before the assembler."""

from collections.abc import Callable
from typing import Any

from layoutfuzz.compiler.messages import Binary, Stage
from layoutfuzz.targets import Target

FRONT_END = "front end"
IR = "ir"  # among the products
# For each backend, the stage whose product the emulator runs, and the last stage.
_PRODUCTS = {"cuda": ("ptx", "cubin"), "hip": ("llir", "hsaco")}
ASSEMBLER_STAGES = ("cubin", "amdgcn", "hsaco")


def gpu_target(target: Target) -> Any:
    from triton.backends.compiler import GPUTarget

    return GPUTarget(target.backend, target.arch, target.lanes)


def compile_stages(
    source: Any,
    target: Target,
    settings: dict[str, Any],
    until: Stage,
    products: dict[str, Any],
    announce: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Fills `products` as it goes, so that they outlast an exception, and returns the metadata."""
    import triton
    from triton._C.libtriton import ir
    from triton.compiler.compiler import make_backend

    gpu = gpu_target(target)
    backend = make_backend(gpu)
    options = backend.parse_options(settings)
    metadata = {"hash": "", "target": gpu, "triton_version": triton.__version__, **options.__dict__}
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, source.language)
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    announce(FRONT_END)
    code = source.make_ir(gpu, options, backend.get_codegen_implementation(options), backend.get_module_map(), context)
    assembly, binary = _PRODUCTS[target.backend]
    last = {Stage.IR: next(iter(stages)), Stage.ASSEMBLY: assembly, Stage.BINARY: binary}[until]
    if until is Stage.IR:
        products[IR] = code.str_nodebug()
    for name, stage in stages.items():
        announce(name)
        code = stage(code, metadata)
        if until is Stage.IR:
            products[IR] = code.str_nodebug()
        elif isinstance(code, str | bytes):
            products[name] = code
        if name == last:
            break
    return metadata


def to_binary(target: Target, metadata: dict[str, Any], products: dict[str, Any]) -> Binary:
    from triton.tools.tensor_descriptor import TensorDescriptor

    assembly, binary = _PRODUCTS[target.backend]
    return Binary(
        name=metadata.get("name", ""),
        target=target,
        num_warps=metadata["num_warps"],
        num_ctas=metadata["num_ctas"],
        shared_bytes=metadata["shared"],
        assembly=products[assembly],
        code=products.get(binary),
        scratch_bytes=metadata.get("global_scratch_size") or 0,
        profile_bytes=metadata.get("profile_scratch_size") or 0,
        tensor_maps=tuple(metadata.get("tensordesc_meta") or ()),
        descriptors_round="round_f32_to_tf32" in TensorDescriptor.__dataclass_fields__,
    )
