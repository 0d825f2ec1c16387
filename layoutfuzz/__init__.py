"""A fuzzer for the Triton compiler, and a CPU emulator for its kernels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from layoutfuzz.version import __version__

if TYPE_CHECKING:
    from layoutfuzz.emulation.launch import emulate
    from layoutfuzz.emulation.session import emulated
    from layoutfuzz.emulation.stand_in import stand_in
    from layoutfuzz.errors import KernelFault, Unsupported

__all__ = ["KernelFault", "Unsupported", "__version__", "emulate", "emulated", "stand_in"]

# Imported on first use, so that `layoutfuzz --help` loads neither NumPy nor Triton.
_HOMES = {
    "emulate": "emulation.launch",
    "emulated": "emulation.session",
    "stand_in": "emulation.stand_in",
    "KernelFault": "errors",
    "Unsupported": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
