"""Tensors that are asked for on the GPU, and made on the CPU."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

GPU = torch.device("cuda", 0)
_Tensor = torch.Tensor
_UNWRITTEN = (torch.empty, torch.empty_like, torch.empty_strided, _Tensor.new_empty, _Tensor.new_empty_strided)
_KNOWING = ("torch", "triton", "layoutfuzz")  # the packages that need a tensor's true device


def is_gpu(device: object) -> bool:
    return isinstance(device, str | torch.device) and str(device).partition(":")[0] == "cuda"


def on_cpu(device: Any) -> Any:
    return "cpu" if is_gpu(device) or type(device) is int else device


def _is_device(argument: object) -> bool:
    return isinstance(argument, (str, torch.device)) or type(argument) is int


class OnTheCpu(TorchFunctionMode):  # type: ignore[misc]
    """`torch.compile` traces this class's code too, so it stays plain."""

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = dict(kwargs or {})
        # A transfer copies. Otherwise a kernel would change the very tensor that its result is compared with.
        if function in (_Tensor.cuda, _Tensor.cpu, _Tensor.pin_memory):
            return args[0].clone()
        if function == _Tensor.is_cuda.__get__:
            return args[0].is_cpu or function(*args)
        if function is _Tensor.is_pinned:
            return True
        if function is _Tensor.to and (_is_device(kwargs.get("device")) or (len(args) > 1 and _is_device(args[1]))):
            args, kwargs["copy"] = [on_cpu(each) for each in args], True
        elif function in (torch.as_tensor, torch.asarray) and is_gpu(kwargs.get("device")):
            return function(*args, **kwargs | {"device": "cpu"}).clone()
        elif function is torch._C._nn._parse_to:  # behind `Module.to`
            args = [on_cpu(each) for each in args]
        if "device" in kwargs:
            kwargs["device"] = on_cpu(kwargs["device"])
        if "pin_memory" in kwargs:
            kwargs["pin_memory"] = False
        result = function(*args, **kwargs)
        if torch.compiler.is_compiling():
            return result
        if function in _UNWRITTEN:
            _mark(result)
        elif function == _Tensor.device.__get__ and result.type == "cpu" and not _is_asked_by(_KNOWING):
            return GPU
        return result


def _is_asked_by(packages: tuple[str, ...]) -> bool:
    return str(sys._getframe(2).f_globals.get("__name__")).partition(".")[0] in packages


def _mark(tensor: Any) -> None:
    """A fresh page is all zeros, which would hide a kernel that reads it. These are torch's own markers."""
    if type(tensor) is not _Tensor or not tensor.is_cpu or tensor.layout is not torch.strided:
        return
    storage = tensor.untyped_storage()
    # All ones is a NaN in nearly every float type.
    storage.fill_(
        1 if tensor.dtype is torch.bool else 0xFF if tensor.is_floating_point() or tensor.is_complex() else 0x7F
    )
