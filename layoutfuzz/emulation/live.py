"""Finds the tensor or the array behind an address that a kernel reads from a table of pointers."""

import gc
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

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


def _tensors(objects: list[object]) -> Iterator[Span]:
    if not (torch := sys.modules.get("torch")):
        return
    for each in objects:
        if type(each) in (torch.Tensor, torch.nn.Parameter):
            tensor: torch.Tensor = each  # type: ignore[name-defined]
            if tensor.is_cpu and tensor.layout is torch.strided:
                storage = tensor.untyped_storage()
                name = f"a tensor of {tensor.dtype} with shape {list(tensor.shape)}"
                yield Span(storage.data_ptr(), storage.data_ptr() + storage.nbytes(), True, name, tensor.dtype)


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
