"""What the asynchronous operations share: the synchronisation that Gluon leaves to a kernel's author."""

from layoutfuzz.program.writer import KernelWriter

HOPPER = "gl.nvidia.hopper"  # it has Ampere's builtins too
MBARRIER = f"{HOPPER}.mbarrier"
TMA = f"{HOPPER}.tma"


def fence_for_async_proxy(kernel: KernelWriter) -> None:
    """TMA and wgmma see what threads have stored to shared memory only after this."""
    kernel.line(f"{HOPPER}.fence_async_shared()")


def allocate_mbarriers(kernel: KernelWriter, stem: str, count: int) -> str:
    """A stack of `count`, each of which one arrival completes."""
    name = kernel.fresh(stem)
    kernel.assign(name, "gl.allocate_shared_memory", "gl.int64", (count, 1), f"{MBARRIER}.MBarrierLayout()")
    for index in range(count):
        kernel.line(f"{MBARRIER}.init({name}.index({index}), count=1)")
    return name


def invalidate_mbarriers(kernel: KernelWriter, name: str, count: int) -> None:
    for index in range(count):
        kernel.line(f"{MBARRIER}.invalidate({name}.index({index}))")
