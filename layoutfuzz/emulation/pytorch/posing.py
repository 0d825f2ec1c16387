"""`torch.cuda`, answered for the target."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache, partial, wraps
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
import torch.utils._device

from layoutfuzz.compiler.redirection import MULTIPROCESSORS, REGISTERS, THREADS, Event, capability
from layoutfuzz.compiler.tuning import Tuning
from layoutfuzz.emulation.pytorch.tensors import GPU, OnTheCpu, is_asked_by_a_library, is_gpu, on_cpu
from layoutfuzz.errors import Unsupported
from layoutfuzz.targets import MAX_THREADS, Target

MEMORY = 16 << 30  # what the GPU is said to have
CUDA_VERSION, HIP_VERSION = "12.8", "7.0.0"
_WITHOUT_EFFECT = (
    *("init", "set_device", "set_stream", "synchronize", "empty_cache", "ipc_collect", "reset_peak_memory_stats"),
    *("reset_max_memory_allocated", "seed", "seed_all", "set_rng_state", "set_rng_state_all"),
)
_Change = tuple[object, str, object]


class Stream(nullcontext["Stream"]):
    """Each launch has ended when it returns, so there is never anything to wait for."""

    cuda_stream = stream_id = device_index = priority = 0
    device = torch.device("cuda", 0)

    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__(self)

    def record_event(self, event: Event | None = None) -> Event:
        (event := event or Event()).record()
        return event

    def query(self) -> bool:
        return True

    def synchronize(self, *_: object) -> None:
        pass

    wait_event = wait_stream = synchronize


class _Context(nullcontext[None]):
    def __init__(self, *_: object) -> None:
        super().__init__()


class _GeneratorType(type):
    """Of a stand-in for `torch.Generator`, which makes and recognises the CPU's."""

    def __call__(cls, device: Any = "cpu") -> Any:
        return torch._C.Generator(on_cpu(device))

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, torch._C.Generator)


@contextmanager
def posing_as(target: Target, tuning: Tuning) -> Iterator[None]:
    with ExitStack() as stack:

        @cache
        def set_up_inductor() -> None:
            from layoutfuzz.emulation.pytorch.inductor import compiling_for

            stack.enter_context(compiling_for(target, tuning))

        changes = [
            *((torch.cuda, name, value) for name, value in _cuda_module(target).items()),
            *_autocast(),
            *_other_ways_to_name_a_device(),
            (torch.Tensor, "record_stream", _giving(None)),
            *_accelerator(),
            (torch.cuda.CUDAGraph, "__new__", _no_graphs),
            *((torch.cuda.nvtx, name, _giving(0)) for name in ("range_push", "range_pop", "mark")),
            (torch.version, "cuda", None if target.is_amd else CUDA_VERSION),
            (torch.version, "hip", HIP_VERSION if target.is_amd else None),
            # Inductor takes seconds to import, which only a program that uses it should pay.
            (torch, "compile", _compile_after(set_up_inductor)),
        ]
        for owner, name, value in changes:
            stack.enter_context(patch.object(owner, name, value))
        if "torch._dynamo" in sys.modules:
            set_up_inductor()
        stack.enter_context(OnTheCpu())
        yield


def _cuda_module(target: Target) -> dict[str, Any]:
    major, minor = capability(target)
    properties = SimpleNamespace(
        name=f"layoutfuzz emulator ({target.name})",
        major=major,
        minor=minor,
        gcnArchName=target.name,
        warp_size=target.lanes,
        total_memory=MEMORY,
        L2_cache_size=32 << 20,
        multi_processor_count=MULTIPROCESSORS,
        regs_per_multiprocessor=REGISTERS,
        max_threads_per_block=MAX_THREADS,
        max_threads_per_multi_processor=THREADS,
        shared_memory_per_block=min(target.shared_bytes, 64 << 10 if target.is_amd else 48 << 10),
        shared_memory_per_block_optin=target.shared_bytes,
        shared_memory_per_multiprocessor=target.shared_bytes,
    )
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (major, minor),
        "get_device_name": properties.name,
        "get_device_properties": properties,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "mem_get_info": (MEMORY, MEMORY),
        "get_rng_state": torch.zeros(16, dtype=torch.uint8),  # the CPU's generator draws every number
        **dict.fromkeys(["current_stream", "default_stream"], Stream()),
        **dict.fromkeys(["memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved"], 0),
        **dict.fromkeys(_WITHOUT_EFFECT),
    }
    classes = {"Stream": Stream, "Event": Event, "device": _Context, "device_of": _Context, "stream": _Context}
    others = {"graph": _no_graphs, "initial_seed": torch.initial_seed, "manual_seed": _seed, "manual_seed_all": _seed}
    return {name: _giving(answer) for name, answer in answers.items()} | classes | others


def _seed(seed: int) -> None:
    torch.default_generator.manual_seed(int(seed))


def _accelerator() -> Iterator[_Change]:
    """torch itself is told the truth, or it would go on to the real device."""

    def for_the_user(real: Callable[..., Any], answer: object) -> Callable[..., Any]:
        return lambda *arguments, **keywords: real(*arguments, **keywords) if is_asked_by_a_library() else answer

    answers = {
        "is_available": True,
        "current_accelerator": torch.device(GPU.type),
        "device_count": 1,
        "current_device_index": GPU.index,
        "current_stream": Stream(),
    }
    for name, answer in answers.items():
        yield torch.accelerator, name, for_the_user(getattr(torch.accelerator, name), answer)
    yield torch.accelerator, "synchronize", _giving(None)


def _giving(answer: object) -> Any:
    return lambda *_, **__: answer


def _no_graphs(*_: Any, **__: Any) -> None:
    raise Unsupported("CUDA graphs: the emulator runs each launch at once, and cannot record it")


def _compile_after(prepare: Callable[[], None]) -> Callable[..., Any]:
    @wraps(real := torch.compile)
    def compile(*arguments: Any, **keywords: Any) -> Any:
        prepare()
        if keywords.get("backend", "inductor") == "inductor":
            keywords.pop("mode", None)  # each is about CUDA graphs, or tuning by the clock
        return real(*arguments, **keywords)

    return compile


def _autocast() -> Iterator[_Change]:
    """The GPU's setting is also made the CPU's, which is the one that these tensors heed."""

    def mirrored(setter: Callable[..., None]) -> Callable[..., None]:
        def set_both(*arguments: Any) -> None:
            setter(*arguments)
            if is_gpu(arguments[0]):
                setter("cpu", *arguments[1:])

        return set_both

    yield from (
        (torch, name, mirrored(getattr(torch, name))) for name in ("set_autocast_enabled", "set_autocast_dtype")
    )
    cast = torch.amp.autocast_mode._cast  # behind `custom_fwd`
    yield torch.amp.autocast_mode, "_cast", lambda value, device, dtype: cast(value, on_cpu(device), dtype)


def _other_ways_to_name_a_device() -> Iterator[_Change]:
    """Those that `OnTheCpu` does not see."""
    context, run_backward = torch.utils._device.DeviceContext, torch.autograd._engine_run_backward
    initialise = context.__init__  # behind `set_default_device`, and `with torch.device(...)`
    yield context, "__init__", lambda self, device: initialise(self, on_cpu(device))
    yield torch, "Generator", _GeneratorType("Generator", (), {})
    yield torch.autograd, "_engine_run_backward", _within_the_mode(run_backward)
    restore = torch.serialization.default_restore_location  # behind `torch.load`
    yield torch.serialization, "default_restore_location", lambda storage, device: restore(storage, on_cpu(device))
    register = torch.library.CustomOpDef.register_kernel

    def register_on_cpu(operator: Any, devices: Any, kernel: Any = None, /) -> Any:
        if kernel is None:
            return partial(register_on_cpu, operator, devices)
        names = {devices} if isinstance(devices, str | None) else set(devices)
        if names == {"cpu"} and "cuda" in operator._backend_fns:
            return kernel  # the GPU's is the one under test
        register(
            operator, None if devices is None else names | {on_cpu(name) for name in names}, _within_the_mode(kernel)
        )
        return kernel

    yield torch.library.CustomOpDef, "register_kernel", register_on_cpu


def _within_the_mode(function: Callable[..., Any]) -> Callable[..., Any]:
    """A mode is off within a call that it has passed on, such as a backward pass or a custom operator."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        with OnTheCpu():
            return function(*arguments, **keywords)

    return call
