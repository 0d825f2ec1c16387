"""The inside of a GPU worker: torch owns the device and its memory, and the driver launches the binary."""

import os
from collections.abc import Sequence
from importlib import import_module
from math import prod
from typing import Any

import numpy as np

from layoutfuzz.compiler.arguments import TENSOR_MAP, Argument
from layoutfuzz.elements import Array
from layoutfuzz.engines.driver import DriverError, driver_for
from layoutfuzz.engines.gpu import Device, Job, Prepare
from layoutfuzz.engines.runs import Launch, Memory, Pointer, Run, encode_scalar
from layoutfuzz.errors import OUT_OF_BOUNDS, KernelFault, ToolError
from layoutfuzz.processes import Handler

GUARD_BYTES = 256  # at least, on each side of each buffer
GUARD = 0x5A


def start() -> Handler:
    # The device is first touched in a worker: a CUDA context does not survive a fork.
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "1")  # one stream needs one queue, and each is slow to make
    try:
        torch = import_module("torch")
    except Exception as error:
        raise ToolError(f"cannot import torch ({error})") from None

    def handle(request: Job | Prepare | None) -> object:
        if request is None:
            return _devices(torch)
        if isinstance(request, Job):
            return _launch(torch, request)
        _make_context(torch, request.device)
        return None

    return handle


def _make_context(torch: Any, device: int) -> None:
    try:
        torch.cuda.set_device(device)
        torch.empty(1, device="cuda")
    except RuntimeError as error:
        said = str(error).partition("\n")[0]
        raise ToolError(f"cannot use GPU {device} ({said}); fewer --jobs need less of its memory") from None


def _devices(torch: Any) -> list[Device]:
    found = []
    for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        facts = torch.cuda.get_device_properties(index)
        architecture = facts.gcnArchName.partition(":")[0] if torch.version.hip else f"sm{facts.major}{facts.minor}"
        found.append(Device(index, facts.name, architecture))
    return found


class Arena:
    """Every buffer of every round between guard bytes, in one block, so that one copy each way will do."""

    def __init__(self, rounds: Sequence[Memory]) -> None:
        self.places: list[dict[str, slice]] = []
        end = GUARD_BYTES
        for memory in rounds:
            self.places.append({})
            for name, data in memory.items():
                self.places[-1][name] = slice(end, end + len(data))
                end += -(-len(data) // GUARD_BYTES) * GUARD_BYTES + GUARD_BYTES
        self.data = np.full(end, GUARD, np.uint8)
        self._is_guard = np.ones(end, bool)
        for memory, places in zip(rounds, self.places, strict=True):
            for name, place in places.items():
                self.data[place], self._is_guard[place] = memory[name], False

    def unpack(self, after: Array) -> list[Run]:
        if len(trampled := np.flatnonzero(self._is_guard & (after != GUARD))):
            at = int(trampled[0])
            buffers = (each for places in self.places for each in places.items())
            name, place = min(buffers, key=lambda each: max(each[1].start - at, at - each[1].stop))
            detail = f"byte {at - place.start} of {name}, which has {place.stop - place.start}, was written"
            return [Run({}, KernelFault("fault", OUT_OF_BOUNDS, detail))]
        return [Run({name: after[place] for name, place in places.items()}) for places in self.places]


def _launch(torch: Any, job: Job) -> list[Run] | str:
    """A string says why the driver would not run the kernel at all."""
    binary, launches = job.binary, [*map(Launch.of, job.rounds)]
    arena, driver = Arena([each.memory for each in launches]), driver_for(binary.target.backend)
    on_device, ctas = torch.from_numpy(arena.data).cuda(), binary.num_ctas * max(prod(each.grid) for each in launches)
    # After the kernel's own, Triton adds pointers to its scratch memory and to that of its instrumentation.
    sizes = (binary.scratch_bytes, binary.profile_bytes)
    scratch = [[torch.from_numpy(np.zeros(size * ctas, np.uint8)).cuda() for size in sizes] for _ in launches]

    def encode(argument: Argument, places: dict[str, slice]) -> bytes:
        def address(to: Pointer) -> int:
            return int(on_device.data_ptr() + places[to.buffer].start + to.offset)

        if argument.kind == TENSOR_MAP:
            return driver.encode_map(address(argument.value.base), argument.value)
        return _pointer(address(argument.value)) if argument.kind.startswith("*") else encode_scalar(*argument)

    try:
        rounds = [
            (
                launch.grid,
                [*(encode(each, places) for each in launch.arguments), *(_pointer(each.data_ptr()) for each in own)],
            )
            for launch, places, own in zip(launches, arena.places, scratch, strict=True)
        ]
        driver.run(binary, rounds)
    except DriverError as error:
        if not error.symptom:
            return f"the driver says {error}"
        return [Run({}, KernelFault("fault", error.symptom, str(error)))]
    return arena.unpack(on_device.cpu().numpy())


def _pointer(address: int) -> bytes:
    return address.to_bytes(8, "little")
