"""Triton's tutorials, as they are written but without their benchmarks."""

import os
import runpy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pytest
import torch
import triton.testing

_TUTORIALS = sorted(Path(os.environ["TRITON_CHECKOUT"]).glob("python/tutorials/[0-9]*.py"))
Names = dict[str, Any]


def _attention(mode: str, provider: str, causal: bool, names: Names) -> None:
    names["test_op"](1, 2, 256, 64, causal, names["is_blackwell"](), mode, provider)


def _block_scaled(kind: str, names: Names) -> None:
    if not names["supports_block_scaling"]():
        pytest.skip("this GPU has no block-scaled product")
    names["validate_block_scaled"](256, 256, 512, kind)


def _dependent_launch(names: Names) -> None:
    if not names["supports_pdl"]():
        pytest.skip("this GPU has no dependent launch")
    names["validate"](5000)


def _layer_norm(x: Any, shape: Any, weight: Any, bias: Any, epsilon: float) -> Any:
    """In f32, as on a GPU. On the CPU, torch sums the gradients of f16 in f16, which is no reference."""
    return torch.layer_norm(x.float(), shape, weight.float(), bias.float(), epsilon).to(x.dtype)


def _same(ours: str, theirs: str, names: Names) -> None:
    torch.testing.assert_close(names[ours], names[theirs])


# For those that check nothing as they are imported, or only print what they get.
_CHECKS: dict[str, dict[str, Callable[[Names], None]]] = {
    "vector-add": {"": partial(_same, "output_triton", "output_torch")},
    "extern-functions": {"": partial(_same, "output_triton", "output_torch")},
    "fused-attention": {
        "-backward": partial(_attention, "bwd", "triton-fp16", True),
        "-fp8": partial(_attention, "fwd", "triton-fp8", False),
    },
    "persistent-matmul": {"": lambda names: names["validate"](264, 392, 256, torch.float16)},
    "block-scaled-matmul": {f"-{kind}": partial(_block_scaled, kind) for kind in ("mxfp4", "nvfp4", "mxfp8", "mixed")},
    "programmatic-dependent-launch": {"": _dependent_launch},
}
_CASES = [
    pytest.param(path, check, id=path.stem + suffix)
    for path in _TUTORIALS
    for suffix, check in _CHECKS.get(path.stem.partition("-")[2], {"": lambda _: None}).items()
]


@pytest.mark.parametrize(("path", "check"), _CASES)
def test_tutorial(
    path: Path, check: Callable[[Names], None], monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setattr(triton.testing.Mark, "run", lambda *_, **__: None)
    monkeypatch.setattr(torch.nn.functional, "layer_norm", _layer_norm)
    check(runpy.run_path(str(path)))
    assert not [line for line in capsys.readouterr().out.splitlines() if "\N{CROSS MARK}" in line]
