"""The arguments and help of each command. The work is imported only when one runs, so that `--help` is quick."""

import sys
from importlib import import_module
from typing import Any

from layoutfuzz.errors import ToolError


def call(module: str, function: str, arguments: dict[str, Any], *, needs_triton: bool = True) -> int:
    """Runs `function` of `layoutfuzz.cli.module`, which returns the exit status."""
    if needs_triton and sys.platform != "linux":
        raise ToolError("Triton exists only for Linux; run layoutfuzz there, or in WSL or a Linux container")
    return int(getattr(import_module(f"layoutfuzz.cli.{module}"), function)(**arguments))
