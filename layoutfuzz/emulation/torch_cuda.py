"""Makes torch report a GPU that it does not have, and keep that GPU's tensors on the CPU."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode

from layoutfuzz.compiler.redirection import MULTIPROCESSORS, capability
from layoutfuzz.targets import Target


def _is_gpu(device: object) -> bool:
    return isinstance(device, str | torch.device) and str(device).partition(":")[0] == "cuda"


def _is_device(argument: object) -> bool:
    return isinstance(argument, str | torch.device) or type(argument) is int


class _OnTheCpu(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        # A transfer copies. Otherwise a kernel would change the very tensor that its result is compared with.
        if function in (torch.Tensor.cuda, torch.Tensor.cpu):
            return args[0].clone()
        if function == torch.Tensor.is_cuda.__get__:
            return args[0].is_cpu or function(*args)
        if function is torch.Tensor.to and any(map(_is_device, [*args[1:2], kwargs.get("device")])):
            args = ["cpu" if _is_gpu(each) or type(each) is int else each for each in args]
            kwargs = kwargs | {"copy": True}
        elif function in (torch.as_tensor, torch.asarray) and _is_gpu(kwargs.get("device")):
            return function(*args, **kwargs | {"device": "cpu"}).clone()
        elif function is torch._C._nn._parse_to:  # behind `Module.to`
            args = ["cpu" if _is_gpu(each) else each for each in args]
        if _is_gpu(kwargs.get("device")) or type(kwargs.get("device")) is int:
            kwargs = kwargs | {"device": "cpu"}
        return function(*args, **kwargs)


@contextmanager
def posing_as(target: Target) -> Iterator[None]:
    major, minor = capability(target)
    properties = SimpleNamespace(
        name=f"layoutfuzz emulator ({target.name})",
        major=major,
        minor=minor,
        gcnArchName=target.name,
        warp_size=target.lanes,
        multi_processor_count=MULTIPROCESSORS,
        shared_memory_per_block_optin=target.shared_bytes,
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
        "device": nullcontext(),
        **dict.fromkeys(["set_device", "synchronize", "empty_cache"]),
    }
    with patch.multiple(torch.cuda, **{name: _giving(answer) for name, answer in answers.items()}), _OnTheCpu():
        yield


def _giving(answer: object) -> Any:
    return lambda *_, **__: answer
