"""Holds a library's operation, and its gradients, to another way of computing the same."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

_TOLERANCE = 0.02  # of the error's norm against the result's: the inputs have 8 to 11 bits


@dataclass(frozen=True)
class Comparison:
    kernel: Callable[..., Any]
    reference: Callable[..., Any]
    inputs: Callable[[], Sequence[Any]]

    def check(self) -> None:
        for got, wanted in zip(self._run(self.kernel), self._run(self.reference), strict=True):
            error = float((got.float() - wanted.float()).norm() / wanted.float().norm())
            assert error < _TOLERANCE, f"a result of shape {tuple(got.shape)} is off by {error:.1%}"

    def _run(self, function: Callable[..., Any]) -> list[Any]:
        """The first result, then the gradient of each input that has one."""
        torch.manual_seed(0)
        leaves = [each.requires_grad_(each.is_floating_point()) for each in self.inputs()]
        result = function(*(each.clone() for each in leaves))  # some kernels work in place
        result = result[0] if isinstance(result, tuple) else result
        kept = result.detach().clone()
        if result.requires_grad:
            result.backward(torch.randn(result.shape, generator=torch.Generator().manual_seed(1)).to(result.dtype))
        return [kept, *(each.grad for each in leaves if each.grad is not None)]


def normal(*shapes: tuple[int, ...], dtype: Any = torch.float32) -> Callable[[], list[Any]]:
    return lambda: [torch.randn(shape, device="cuda", dtype=dtype) for shape in shapes]
