"""The inside of a compiler worker: the one place that imports the Triton under test."""

import ctypes
import json
import linecache
import os
import resource
import sys
import warnings
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from layoutfuzz.compiler import diagnostics
from layoutfuzz.compiler.builds import import_triton
from layoutfuzz.compiler.messages import ALIGNED, AllowTracing, Binary, Crash, PassRun, Rejection, Request, Stage
from layoutfuzz.compiler.passes import Stopped, pass_by_pass
from layoutfuzz.compiler.stages import IR, compile_stages, to_binary
from layoutfuzz.processes import Handler, take_log
from layoutfuzz.program.language import Language
from layoutfuzz.program.writer import KERNEL_NAME

MEMORY_LIMIT = 4 << 30  # of address space, on top of what importing Triton takes
_PR_SET_PTRACER = 0x59616D61


def start(folder: str | None) -> Handler:
    warnings.simplefilter("ignore")
    triton = import_triton(folder)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
    if ceiling == resource.RLIM_INFINITY or used + MEMORY_LIMIT < ceiling:
        resource.setrlimit(resource.RLIMIT_AS, (used + MEMORY_LIMIT, ceiling))

    def handle(request: Request | AllowTracing | None) -> object:
        if request is None:
            return str(Path(triton.__file__ or "").parent), triton.__version__
        if isinstance(request, AllowTracing):
            # Under Yama only an ancestor may trace, unless it is named. Without Yama the call fails, harmlessly.
            ctypes.CDLL(None).prctl(_PR_SET_PTRACER, *map(ctypes.c_ulong, (request.tracer, 0, 0, 0)))
            return os.getpid()
        return compile_request(request)

    return handle


def compile_request(request: Request) -> Binary | Rejection | Crash | str:
    take_log()
    source = _source(request)
    from triton import knobs

    options: dict[str, Any] = {
        "num_warps": request.num_warps,
        "num_ctas": request.num_ctas,
        "debug": request.overflow_checks,
        "sanitize_overflow": request.overflow_checks,
        **request.tuning,
    }
    # Releases differ in which of the two they heed.
    options["instrumentation_mode"] = knobs.compilation.instrumentation_mode = request.sanitizer
    products: dict[str, Any] = {}
    passes: AbstractContextManager[list[str]] = nullcontext([])
    if request.left_out is not None:
        passes = pass_by_pass(request.left_out, _announce_pass, request.stop_before)
    with passes as changed:
        try:
            metadata = compile_stages(source, request.target, options, request.until, products, _announce)
        except Stopped as stopped:
            return str(stopped)
        except Exception as error:
            if request.until is not Stage.IR or IR not in products:
                return diagnostics.of_exception(error, take_log(), request.language)
    if request.until is Stage.IR:
        return str(products[IR])
    if request.left_out and metadata["shared"] is None:
        return Rejection("nothing has allocated shared memory")
    return replace(to_binary(request.target, metadata, products), passes=tuple(changed))


def _source(request: Request) -> Any:
    kernel = load_kernel(request.module)
    from triton.compiler import ASTSource
    from triton.experimental.gluon._runtime import GluonASTSource

    places = {name: (place,) for place, name in enumerate(request.signature)}
    constants = {places[name]: 1 for name, kind in request.signature.items() if kind == "constexpr"}
    given = {name: [ALIGNED] for name in places} if request.attributes is None else request.attributes
    attributes = {places[name]: each for name, each in given.items()}
    return (GluonASTSource if request.language is Language.GLUON else ASTSource)(
        kernel, request.signature, constants, attributes
    )


def _announce_pass(run: PassRun | None) -> None:
    os.write(2, f"\n{diagnostics.PASS_MARK}{json.dumps(run and asdict(run))}\n".encode())


def _announce(stage: str) -> None:
    """If the worker dies, its log says where."""
    os.write(2, f"\n{diagnostics.STAGE_MARK}{stage}\n".encode())


def load_kernel(text: str) -> Any:
    # Triton reads a kernel's source with `inspect`, which is content with `linecache`.
    name = diagnostics.SOURCE_NAME
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    module = sys.modules["kernel"] = ModuleType("kernel")
    exec(compile(text, name, "exec"), module.__dict__)
    return getattr(module, KERNEL_NAME)
