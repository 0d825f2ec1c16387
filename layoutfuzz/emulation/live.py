"""Finds the tensor or the array behind an address that a kernel reads from a table of pointers."""

import gc
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from layoutfuzz.elements import Array
from layoutfuzz.emulation.host import host_bytes
from layoutfuzz.emulator.buffers import Region


class Span(NamedTuple):
    low: int
    high: int  # past the last byte
    writable: bool
    name: str
    dtype: object


class LiveMemory:
    """For one launch. The search takes a while, so it is made only when an address lies in no argument."""

    def __init__(self, *, keeps_copies: bool = False) -> None:
        self._keeps_copies = keeps_copies
        self.copies: dict[Span, Array] = {}  # of what was found, as it was at that moment

    def find(self, address: int) -> Region | None:
        spans = [span for span in self._spans if span.low <= address < span.high]
        if not spans:
            return None
        span = max(spans, key=lambda span: span.high - span.low)
        data = host_bytes(span.low, span.high, span.writable)
        if self._keeps_copies and span not in self.copies:
            self.copies[span] = data.copy()
        return Region(span.name, span.low, data)

    @cached_property
    def _spans(self) -> list[Span]:
        objects = gc.get_objects()
        return [*_tensors(objects), *_arrays(objects)]


def _tensors(objects: list[object]) -> list[Span]:
    if not (torch := sys.modules.get("torch")):
        return []

    def has_memory(tensor: Any) -> bool:
        """A subclass with a dispatch of its own, such as the compiler's fake tensors, only stands for others."""
        is_plain = type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__ and not tensor.is_nested
        is_dense = is_plain and torch._C._has_storage(tensor) and not torch._is_functional_tensor(tensor)
        return bool(is_dense and tensor.is_cpu and tensor.data_ptr())

    def span(tensor: Any) -> Span:
        storage, name = tensor.untyped_storage(), f"a tensor of {tensor.dtype} with shape {list(tensor.shape)}"
        return Span(storage.data_ptr(), storage.data_ptr() + storage.nbytes(), True, name, tensor.dtype)

    with torch._C.DisableTorchFunction():  # a subclass may refuse to answer
        return [span(each) for each in objects if issubclass(type(each), torch.Tensor) and has_memory(each)]


def _arrays(objects: list[object]) -> Iterator[Span]:
    """The collector tracks neither arrays, nor running frames, nor a dict or a tuple that holds only arrays."""
    held, frame = gc.get_referents(*objects), sys._getframe().f_back
    while frame:
        held += frame.f_locals.values()
        frame = frame.f_back
    held += gc.get_referents(*(each for each in held if type(each) in (dict, tuple) and not gc.is_tracked(each)))
    for array in {id(each): each for each in held if type(each) is np.ndarray}.values():
        whole = array.base if isinstance(array.base, np.ndarray) else array
        # Only its owner keeps memory alive: a view of another's bytes may have outlived them.
        if whole.size and whole.flags.owndata and not whole.dtype.hasobject:
            name = f"an array of {whole.dtype} with shape {list(whole.shape)}"
            yield Span(*byte_bounds(whole), whole.flags.writeable, name, whole.dtype)
