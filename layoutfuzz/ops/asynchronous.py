"""What the asynchronous operations share: the synchronisation that Gluon leaves to a kernel's author."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from layoutfuzz.program.flaws import Flaw
from layoutfuzz.program.writer import KernelWriter

HOPPER = "gl.nvidia.hopper"  # it has Ampere's builtins too
BLACKWELL = "gl.nvidia.blackwell"
MBARRIER = f"{HOPPER}.mbarrier"
TMA = f"{HOPPER}.tma"
MBARRIER_FLAWS = (Flaw.NO_WAIT, Flaw.HIGH_COUNT, Flaw.WRONG_PHASE, Flaw.WRONG_BARRIER)


def fence_for_async_proxy(kernel: KernelWriter, flaw: Flaw | None) -> None:
    """TMA and the tensor cores see what threads have stored to shared memory only after this."""
    if flaw is not Flaw.NO_FENCE:
        kernel.line(f"{HOPPER}.fence_async_shared()")


def allocate_mbarriers(kernel: KernelWriter, stem: str, count: int, arrivals: int = 1) -> str:
    """A stack of `count`, in each CTA."""
    name, ctas = kernel.fresh(stem), kernel.scope.num_ctas
    cga = [[1 << bit] for bit in range(ctas.bit_length() - 1)]
    kernel.assign(
        name, "gl.allocate_shared_memory", "gl.int64", (count, ctas), f"{MBARRIER}.MBarrierLayout({cga or ''})"
    )
    for index in range(count):
        kernel.line(f"{MBARRIER}.init({name}.index({index}), count={arrivals})")
    return name


def invalidate_mbarriers(kernel: KernelWriter, name: str, count: int) -> None:
    for index in range(count):
        kernel.line(f"{MBARRIER}.invalidate({name}.index({index}))")


@contextmanager
def awaited(kernel: KernelWriter, memories: Sequence[str], flaw: Flaw | None) -> Iterator[str]:
    """Yields a new mbarrier for an operation to report to, and then waits for it with `memories` still alive."""
    last = int(flaw is Flaw.WRONG_BARRIER)
    barriers = allocate_mbarriers(kernel, "done", last + 1, arrivals=1 + (flaw is Flaw.HIGH_COUNT))
    yield f"{barriers}.index(0)"
    if flaw is not Flaw.NO_WAIT:
        phase = int(flaw is Flaw.WRONG_PHASE)
        kernel.line(f"{MBARRIER}.wait({barriers}.index({last}), {phase}, deps=[{', '.join(memories)}])")
    invalidate_mbarriers(kernel, barriers, last + 1)
