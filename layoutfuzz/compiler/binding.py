"""Compiles a user's kernel in this process, specialised on its arguments exactly as a real launch would be."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from layoutfuzz.compiler.arguments import Argument, flatten
from layoutfuzz.compiler.messages import Binary, Stage
from layoutfuzz.compiler.stages import compile_stages, gpu_target, to_binary
from layoutfuzz.targets import Target


@dataclass(frozen=True)
class Bound:
    binary: Binary
    arguments: list[Argument]  # those that are left for run time
    named: dict[str, Any]  # all of them, for a grid that is a function


def needing_no_torch(backend: type) -> AbstractContextManager[object]:
    """AMD's backend may import torch merely to learn whether a pointer's memory is small enough for a buffer."""
    if not hasattr(backend, "is_within_2gb") or find_spec("torch"):
        return nullcontext()

    def is_small(tensor: Any) -> bool:
        return hasattr(tensor, "ptr_range") and tensor.ptr_range() < 1 << 31

    return patch.object(backend, "is_within_2gb", staticmethod(is_small))


def bind_and_compile(kernel: Any, target: Target, arguments: Sequence[Any], keywords: dict[str, Any]) -> Bound:
    from triton import knobs
    from triton.compiler.compiler import ASTSource, make_backend
    from triton.experimental.gluon._runtime import GluonASTSource
    from triton.runtime.jit import JITFunction, create_function_from_signature

    if not isinstance(kernel, JITFunction):
        raise TypeError(
            f"emulate takes a function decorated with @gluon.jit or @triton.jit, not {type(kernel).__name__}"
        )
    backend = make_backend(gpu_target(target))
    keywords = {**keywords, "debug": keywords.get("debug", kernel.debug) or knobs.runtime.debug}
    keywords["instrumentation_mode"] = knobs.compilation.instrumentation_mode
    bind = create_function_from_signature(kernel.signature, kernel.params, backend)
    with needing_no_torch(type(backend)):
        named, specialisation, rest = bind(*arguments, **keywords)
    options, signature, constants, attributes = kernel._pack_args(backend, keywords, named, specialisation, rest)
    source = (GluonASTSource if kernel.is_gluon() else ASTSource)(kernel, signature, constants, attributes)
    products: dict[str, Any] = {}
    metadata = compile_stages(source, target, dict(options.__dict__), Stage.ASSEMBLY, products)
    passed = flatten(signature, named.values(), metadata, target)
    return Bound(to_binary(target, metadata, products), passed, dict(named))
