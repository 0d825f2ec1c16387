"""`layoutfuzz.emulated`: ordinary launches go to the emulator."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from layoutfuzz.compiler.launchable import Call, Variant
from layoutfuzz.compiler.redirection import redirected
from layoutfuzz.emulation.host import for_triton
from layoutfuzz.emulation.settings import Settings
from layoutfuzz.emulation.watch import Watch
from layoutfuzz.targets import find_target

_watches: list[Watch] = []  # of the blocks that are open


class _Emulator:
    """A compiled kernel outlives the block that made it, so it looks the watch up for each launch."""

    def launch(self, call: Call) -> None:
        _current(call.variant.target.name).launch(call)

    def note_refusal(self, variant: Variant, error: Exception) -> None:
        _current(variant.target.name).note_refusal(variant, error)


def _current(target: str) -> Watch:
    return _watches[-1] if _watches else Watch(Settings(target))


@contextmanager
def emulated(target: str = "sm90") -> Iterator[None]:
    """Within this block Triton takes `target` for the machine's GPU, and `kernel[grid](...)` runs on the emulator.

    A launch raises `KernelFault` or `Unsupported`, as `emulate` does. If torch has been imported, it reports that
    GPU too, and keeps its "cuda" tensors on the CPU. Blocks nest, and hold for the whole process.
    """
    with watched(target, _current(target)):
        yield


@contextmanager
def watched(target: str, watch: Watch) -> Iterator[None]:
    chosen = find_target(target)
    with ExitStack() as stack:
        _watches.append(watch)
        stack.callback(_watches.pop)
        stack.enter_context(redirected(chosen, _Emulator(), for_triton, watch.tuning))
        if sys.modules.get("torch"):
            from layoutfuzz.emulation.pytorch.posing import posing_as

            stack.enter_context(posing_as(chosen, watch.tuning))
        yield
