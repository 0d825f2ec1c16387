"""Tensors that are asked for on the GPU, and made on the CPU."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

GPU = torch.device("cuda", 0)
_PERHAPS_GPU = torch.device("cuda", 0)  # the device of a tensor that a real run may have on the CPU
_Tensor = torch.Tensor
_UNWRITTEN = (torch.empty, torch.empty_like, torch.empty_strided, _Tensor.new_empty, _Tensor.new_empty_strided)
_KNOWING = ("torch", "triton", "layoutfuzz")  # the packages that need a tensor's true device


def is_gpu(device: object) -> bool:
    return isinstance(device, str | torch.device) and str(device).partition(":")[0] == "cuda"


def _means_gpu(device: object) -> bool:
    return is_gpu(device) or type(device) is int


def on_cpu(device: Any) -> Any:
    return "cpu" if _means_gpu(device) else device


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
        if torch.compiler.is_compiling():
            return _call_on_cpu(function, args, kwargs, copies=True)
        was_there, device = bool(args) and _is_surely_on_gpu(args[0]), _device_asked_for(function, args, kwargs)
        is_there = was_there if device is None else _means_gpu(device) and device is not _PERHAPS_GPU
        result = _call_on_cpu(function, args, kwargs, copies=not (was_there and is_there))
        if is_there and _has_memory(result):
            result.untyped_storage().is_on_gpu = True
        if function in _UNWRITTEN:
            _mark(result)
        elif function == _Tensor.device.__get__ and result.type == "cpu" and not is_asked_by_a_library():
            return GPU if was_there else _PERHAPS_GPU
        elif function is _Tensor.get_device and not is_asked_by_a_library():
            return GPU.index
        return result


def _device_asked_for(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if function in (_Tensor.cuda, _Tensor.cpu, _Tensor.pin_memory):
        return GPU if function is _Tensor.cuda else "cpu"
    return args[1] if function is _Tensor.to and len(args) > 1 and _is_device(args[1]) else kwargs.get("device")


def _call_on_cpu(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], *, copies: bool) -> Any:
    """A transfer `copies`. Otherwise a kernel would change the very tensor that its result is compared with."""
    if function in (_Tensor.cuda, _Tensor.cpu, _Tensor.pin_memory):
        return args[0].clone() if copies else args[0]
    if function == _Tensor.is_cuda.__get__:
        return args[0].is_cpu or function(*args)
    if function is _Tensor.is_pinned:
        return True
    if function is _Tensor.to and _device_asked_for(function, args, kwargs) is not None:
        args = [on_cpu(each) for each in args]
        if copies:
            kwargs["copy"] = True
    elif function in (torch.as_tensor, torch.asarray) and is_gpu(kwargs.get("device")) and copies:
        return function(*args, **kwargs | {"device": "cpu"}).clone()
    elif function is torch._C._nn._parse_to:  # behind `Module.to`
        args = [on_cpu(each) for each in args]
    if "device" in kwargs:
        kwargs["device"] = on_cpu(kwargs["device"])
    if "pin_memory" in kwargs:
        kwargs["pin_memory"] = False
    return function(*args, **kwargs)


def _has_memory(value: Any) -> bool:
    return type(value) in (_Tensor, torch.nn.Parameter) and torch._C._has_storage(value)


def _is_surely_on_gpu(value: Any) -> bool:
    """It was made there, moved there, or computed from one that was. Views and parameters share the storage."""
    return _has_memory(value) and hasattr(value.untyped_storage(), "is_on_gpu")


def is_asked_by_a_library() -> bool:
    """Whether the caller's own caller needs the truth about devices."""
    return str(sys._getframe(2).f_globals.get("__name__")).partition(".")[0] in _KNOWING


def _mark(tensor: Any) -> None:
    """A fresh page is all zeros, which would hide a kernel that reads it. These are torch's own markers."""
    if type(tensor) is not _Tensor or not tensor.is_cpu or tensor.layout is not torch.strided:
        return
    storage = tensor.untyped_storage()
    # All ones is a NaN in nearly every float type.
    storage.fill_(
        1 if tensor.dtype is torch.bool else 0xFF if tensor.is_floating_point() or tensor.is_complex() else 0x7F
    )
