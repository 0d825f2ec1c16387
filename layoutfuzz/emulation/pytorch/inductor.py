"""`torch.compile`: Inductor writes Triton kernels for the CPU's tensors, and compiles them for the emulated GPU."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch
import torch._functorch.config
from torch._dynamo import device_interface
from torch._inductor import config
from torch._inductor.runtime import benchmarking, triton_helpers, triton_heuristics
from torch._inductor.runtime.hints import DeviceProperties

from layoutfuzz.compiler.redirection import MULTIPROCESSORS, REGISTERS, THREADS, capability
from layoutfuzz.compiler.tuning import Tuning
from layoutfuzz.targets import MAX_THREADS, Target

_SETTINGS = {
    "cpu_backend": "triton",
    "compile_threads": 1,  # its worker processes would have no emulator
    "use_static_cuda_launcher": False,  # which goes past Triton to CUDA
    "dynamic_scale_rblock": False,
    # Nothing that is chosen without a clock may reach a later run on a GPU.
    "triton.autotune_pointwise": False,
    "autotune_local_cache": False,
    "autotune_remote_cache": False,
    "fx_graph_cache": False,
    "fx_graph_remote_cache": False,
}


class _Interface(device_interface.CpuInterface):  # type: ignore[misc]
    """What Inductor takes the GPU to be when it loads and launches a kernel."""

    Stream, Event = torch.cuda.Stream, torch.cuda.Event
    exchange_device = maybe_exchange_device = staticmethod(lambda _: 0)
    device_count = staticmethod(lambda: 1)

    class Worker:
        get_device_properties = staticmethod(lambda *_: torch.cuda.get_device_properties(0))
        current_device = staticmethod(lambda: 0)


def _nothing() -> None:
    pass


def _run_once(_: object, fn: Callable[[], object], *__: Any, **___: Any) -> float:
    fn()
    return 1.0


@contextmanager
def compiling_for(target: Target, tuning: Tuning) -> Iterator[None]:
    properties = DeviceProperties(
        type=target.backend,
        index=0,
        multi_processor_count=MULTIPROCESSORS,
        cc=target.arch,
        major=capability(target)[0],
        regs_per_multiprocessor=REGISTERS,
        max_threads_per_multi_processor=THREADS,
        max_threads_per_block=MAX_THREADS,
        warp_size=target.lanes,
    )
    real, unique = device_interface.get_interface_for_device("cuda"), triton_heuristics.unique_configs
    with ExitStack() as stack:
        stack.enter_context(config.patch(_SETTINGS))
        stack.enter_context(torch._functorch.config.patch(enable_autograd_cache=False))
        device_interface.register_interface_for_device("cuda", _Interface)
        stack.callback(device_interface.register_interface_for_device, "cuda", real)
        stack.enter_context(patch.object(DeviceProperties, "create", lambda _: properties))
        stack.enter_context(patch.multiple(triton_helpers, set_driver_to_gpu=_nothing, set_driver_to_cpu=_nothing))
        stack.enter_context(patch.object(triton_heuristics, "unique_configs", lambda each: tuning.cut(unique(each))))
        stack.enter_context(patch.object(benchmarking.Benchmarker, "benchmark", _run_once))
        # Code that was compiled for one target is of no use to another, or to a GPU.
        torch.compiler.reset()
        stack.callback(torch.compiler.reset)
        yield
