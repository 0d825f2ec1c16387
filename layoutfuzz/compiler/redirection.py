"""Makes Triton take one target for the machine's GPU, and hand its launches to a function of ours."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

from triton import knobs
from triton.backends import backends
from triton.compiler.compiler import CompiledKernel, make_backend
from triton.runtime import driver
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from layoutfuzz.compiler.binding import needing_no_torch
from layoutfuzz.compiler.launchable import Launch, check_fit, compile_for_launch, launcher
from layoutfuzz.compiler.stages import gpu_target
from layoutfuzz.errors import BadInput, Unsupported
from layoutfuzz.targets import TARGETS, Target

MULTIPROCESSORS = 4  # few, so that a persistent kernel's loop goes round on a small input
REGISTERS = 1 << 16  # of one multiprocessor


class _Driver:
    def __init__(self, target: Target) -> None:
        self._target = target
        self.utils = self

    def is_active(self) -> bool:
        return True

    def get_current_target(self) -> Any:
        return gpu_target(self._target)

    def get_current_device(self) -> int:
        """The JIT keeps kernels by this number, so each target has its own, which no GPU can have."""
        return -1 - list(TARGETS).index(self._target.name)

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return capability(self._target)

    def get_device_properties(self, device: object = None) -> dict[str, int]:
        return {
            "max_shared_mem": self._target.shared_bytes,
            "max_num_regs": REGISTERS,
            "multiprocessor_count": MULTIPROCESSORS,
            "warpSize": self._target.lanes,
            "max_threads_per_sm": 2048,
        }

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_interface(self) -> Any:
        raise Unsupported("events and streams: the emulator cannot time a kernel")

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return _run_once


def capability(target: Target) -> tuple[int, int]:
    """As torch reports it, which for gfx942 is (9, 4)."""
    return divmod(target.arch if isinstance(target.arch, int) else int(target.arch[3:-1]), 10)


def _run_once(call: Callable[[], object], quantiles: Sequence[float], **_: object) -> list[float]:
    """Every configuration is checked and they all tie, so the autotuner takes the first that fits."""
    call()
    return [1.0] * len(quantiles)


def _shadow(name: str, read: Callable[[Any], object]) -> property:
    """Hides an attribute of every instance. What is assigned to it meanwhile shows once the property is gone."""
    return property(read, lambda instance, value: vars(instance).__setitem__(name, value))


@contextmanager
def redirected(target: Target, launch: Launch, adapt: Callable[[Any], Any]) -> Iterator[None]:
    """`adapt` sees each argument of a launch first. Nothing that is left behind can reach a real launch."""
    if knobs.runtime.interpret:
        raise BadInput("TRITON_INTERPRET is set, so no kernel would be compiled or emulated; unset it")
    ours, run = _Driver(target), JITFunction.run
    compile_kernel = partial(compile_for_launch, target, launch)

    def run_adapted(kernel: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return run(kernel, *map(adapt, arguments), **{key: adapt(value) for key, value in keywords.items()})

    def tunings(tuner: Any) -> object:
        return vars(tuner).setdefault(f"cache for {target.name}", {})

    changes: list[tuple[object, str, object]] = [
        # `set_active` cannot be undone where there is no GPU.
        (driver, "_active", ours),
        (driver, "_default", ours),
        (JITFunction, "run", run_adapted),
        (JITFunction, "compile", _shadow("compile", lambda _: compile_kernel)),
        # For kernels from `triton.compile`, which are whole and may yet be loaded on a GPU.
        (CompiledKernel, "_init_handles", lambda kernel: check_fit(kernel, target)),
        (CompiledKernel, "run", property(lambda kernel: launcher(kernel, target, launch))),
        (Autotuner, "do_bench", _shadow("do_bench", lambda _: _run_once)),
        (Autotuner, "cache", _shadow("cache", tunings)),
        (Autotuner, "cache_results", _shadow("cache_results", lambda _: False)),
    ]
    # Triton's test helpers ask the built-in drivers as well, and drop cases silently if none is active.
    for backend in backends.values():
        is_ours = backend.compiler.supports_target(gpu_target(target))
        changes.append((backend.driver, "is_active", staticmethod(partial(bool, is_ours))))
    with ExitStack() as stack:
        for owner, name, value in changes:
            stack.enter_context(patch.object(owner, name, value, create=True))
        stack.enter_context(needing_no_torch(type(make_backend(gpu_target(target)))))
        yield
