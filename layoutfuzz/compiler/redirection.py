"""Makes Triton take one target for the machine's GPU, and hand its launches to a function of ours."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from triton import knobs
from triton.backends import backends
from triton.compiler.compiler import CompiledKernel, make_backend
from triton.runtime import driver
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from layoutfuzz.compiler.binding import needing_no_torch
from layoutfuzz.compiler.launchable import Device, check_fit, compile_for_launch, launcher, registers, spills
from layoutfuzz.compiler.stages import gpu_target
from layoutfuzz.compiler.tuning import Tuning
from layoutfuzz.errors import BadInput
from layoutfuzz.targets import MAX_THREADS, TARGETS, Target

MULTIPROCESSORS = 4  # few, so that a persistent kernel's loop goes round on a small input
REGISTERS, THREADS = 1 << 16, 2048  # of one multiprocessor
_PRUNE = Autotuner.prune_configs


class Event:
    """Stands for CUDA's. It times the emulator, which says nothing of a GPU."""

    def __init__(self, *_: object, **__: object) -> None:
        self._seconds = 0.0

    def record(self, stream: object = None) -> None:
        self._seconds = time.perf_counter()

    def elapsed_time(self, end: "Event") -> float:
        return 1000 * (end._seconds - self._seconds)

    def query(self) -> bool:
        return True

    def wait(self, stream: object = None) -> None:
        pass

    synchronize = wait


class Driver:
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
            "max_threads_per_sm": THREADS,
        }

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", 0) if torch.cuda.is_available() else torch.device("cpu")

    def get_device_interface(self) -> Any:
        """With the next two, what `triton.testing.do_bench` needs."""
        return SimpleNamespace(Event=Event, synchronize=lambda *_: None)

    def get_empty_cache_for_benchmark(self) -> None:
        pass

    def clear_cache(self, cache: None) -> None:
        pass

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return _run_once


def capability(target: Target) -> tuple[int, int]:
    """As torch reports it, which for gfx942 is (9, 4)."""
    return divmod(target.arch if isinstance(target.arch, int) else int(target.arch[3:-1]), 10)


def _run_once(call: Callable[[], object], quantiles: Sequence[float], **_: object) -> list[float]:
    call()
    return [1.0] * len(quantiles)


def _shadow(name: str, read: Callable[[Any], object]) -> property:
    """Hides an attribute of every instance. What is assigned to it meanwhile shows once the property is gone."""
    return property(read, lambda instance, value: vars(instance).__setitem__(name, value))


@contextmanager
def redirected(target: Target, device: Device, adapt: Callable[[Any], Any], tuning: Tuning) -> Iterator[None]:
    """`adapt` sees each argument of a launch first. Nothing that is left behind can reach a real launch."""
    if knobs.runtime.interpret:
        raise BadInput("TRITON_INTERPRET is set, so no kernel would be compiled or emulated; unset it")
    ours, run = Driver(target), JITFunction.run
    compile_kernel = partial(compile_for_launch, target, device)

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
        (CompiledKernel, "run", property(lambda kernel: launcher(kernel, target, device))),
        (CompiledKernel, "n_regs", _shadow("n_regs", registers)),
        (CompiledKernel, "n_spills", _shadow("n_spills", spills)),
        (CompiledKernel, "n_max_threads", _shadow("n_max_threads", lambda _: MAX_THREADS)),
        (Autotuner, "prune_configs", lambda tuner, keywords: tuning.begin(_PRUNE(tuner, keywords))),
        (Autotuner, "do_bench", _shadow("do_bench", lambda _: tuning.attempt)),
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
