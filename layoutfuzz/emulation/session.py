"""`layoutfuzz.emulated`: ordinary launches go to the emulator."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec

from layoutfuzz.compiler.arguments import Argument
from layoutfuzz.compiler.messages import Binary
from layoutfuzz.compiler.redirection import redirected
from layoutfuzz.emulation.host import for_triton
from layoutfuzz.emulation.launch import launch
from layoutfuzz.errors import KernelFault, Unsupported
from layoutfuzz.targets import find_target


class LaunchFault(KernelFault, RuntimeError):
    """Also what a GPU's fault is, so that a script which expects one still catches it."""


@contextmanager
def emulated(target: str = "sm90") -> Iterator[None]:
    """Within this block Triton takes `target` for the machine's GPU, and `kernel[grid](...)` runs on the emulator.

    A launch raises `KernelFault` or `Unsupported`, as `emulate` does. If torch has been imported, it reports that
    GPU too, and keeps its "cuda" tensors on the CPU. Blocks nest, and hold for the whole process.
    """
    chosen = find_target(target)
    with ExitStack() as stack:
        stack.enter_context(redirected(chosen, _launch, for_triton))
        if sys.modules.get("torch"):
            from layoutfuzz.emulation.torch_cuda import posing_as

            stack.enter_context(posing_as(chosen))
        yield


def emulated_program(target: str) -> AbstractContextManager[None]:
    """For code that is yet to be imported, and may ask torch about the GPU as soon as it is."""
    find_target(target)
    if find_spec("torch"):
        import_module("torch")
    return emulated(target)


def _launch(binary: Binary, arguments: Sequence[Argument], grid: Sequence[int]) -> None:
    where = f"in {binary.name}, emulated for {binary.target.name}"
    try:
        launch(binary, arguments, grid)
    except KernelFault as found:
        fault = LaunchFault(*found.args)
        lines = " and ".join(str(line) for line in dict.fromkeys(found.lines) if line)
        fault.add_note(f"a {found.kind} {where}" + (f", at line {lines}" if lines else ""))
        raise fault from None
    except Unsupported as error:
        error.add_note(f"the emulator does not model this; met {where}")
        raise error.with_traceback(None) from None
