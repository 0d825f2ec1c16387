"""Kernels of liger-kernel, forward and backward, against plain torch."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import liger_kernel.ops  # noqa: F401  # slow, so once for all the tests
import pytest
import torch
from torch.nn import functional

from benchmarks.real_kernels.comparing import Comparison, normal

_ROWS, _WIDTH, _EPSILON = 13, 600, 1e-5
_MATRIX, _ROW = (_ROWS, _WIDTH), (_WIDTH,)
_LABELS = torch.arange(_ROWS) * 37 % _WIDTH


def _op(name: str, *more: object) -> Callable[..., Any]:
    return lambda *tensors: resolve_name(f"liger_kernel.ops.{name}").apply(*tensors, *more)


def _rms(x: Any, weight: Any = 1) -> Any:
    return x * torch.rsqrt(x.float().square().mean(-1, keepdim=True) + _EPSILON).to(x.dtype) * weight


def _angles() -> tuple[Any, Any]:
    angles = torch.linspace(0, 9, 11 * 24).reshape(1, 11, 24).repeat(1, 1, 2)
    return angles.cos(), angles.sin()


def _rotated(q: Any) -> Any:
    (cos, sin), (low, high) = _angles(), q.chunk(2, -1)
    return q * cos + torch.cat([-high, low], -1) * sin


def _sparsemax(x: Any) -> Any:
    ordered, counts = x.sort(descending=True).values, torch.arange(1, x.shape[-1] + 1)
    return (x - ((ordered.cumsum(-1) - 1) / counts).amax(-1, keepdim=True)).clamp(min=0)


def _jensen_shannon(log_q: Any) -> Any:
    log_mean = ((log_q.exp() + _teacher()) / 2).log()
    return (_teacher() * (_teacher().log() - log_mean) + log_q.exp() * (log_q - log_mean)).sum() / 2 / _ROWS


def _teacher() -> Any:
    return torch.linspace(0, 50, _ROWS * _WIDTH).reshape(_MATRIX).sin().softmax(-1)


def _log_probabilities() -> list[Any]:
    return [torch.randn(_MATRIX).log_softmax(-1)]


_COMPARISONS = {
    "cross_entropy": Comparison(
        _op("cross_entropy:LigerCrossEntropyFunction", _LABELS, None),
        lambda x: functional.cross_entropy(x, _LABELS),
        normal(_MATRIX),
    ),
    "fused_linear_cross_entropy": Comparison(
        _op("fused_linear_cross_entropy:LigerFusedLinearCrossEntropyFunction", _LABELS),
        lambda x, weight: functional.cross_entropy(x @ weight.T, _LABELS),
        normal((_ROWS, 24), (_WIDTH, 24)),
    ),
    "dyt": Comparison(
        _op("dyt:LigerDyTFunction"),
        lambda x, alpha, gamma, beta: gamma * torch.tanh(alpha * x) + beta,
        normal(_MATRIX, (1,), _ROW, _ROW),
    ),
    "embedding": Comparison(
        _op("experimental.embedding:LigerEmbeddingFunction", _LABELS % 5),
        lambda table: table[_LABELS % 5],
        normal((5, 70)),
    ),
    "fused_add_rms_norm": Comparison(
        _op("fused_add_rms_norm:LigerFusedAddRMSNormFunction", _EPSILON),
        lambda x, residual, weight: _rms(x + residual, weight),
        normal(_MATRIX, _MATRIX, _ROW),
    ),
    "geglu": Comparison(
        _op("geglu:LigerGELUMulFunction"),
        lambda a, b: functional.gelu(a, approximate="tanh") * b,
        normal(_MATRIX, _MATRIX, dtype=torch.bfloat16),
    ),
    "group_norm": Comparison(
        _op("group_norm:LigerGroupNormFunction", 6, 3, _EPSILON),
        lambda x, weight, bias: functional.group_norm(x, 3, weight, bias, _EPSILON),
        normal((2, 6, 100), (6,), (6,)),
    ),
    "jsd": Comparison(_op("jsd:LigerJSDFunction", _teacher().log()), _jensen_shannon, _log_probabilities),
    "kl_div": Comparison(
        _op("kl_div:LigerKLDivLossFunction", _teacher()),
        lambda x: functional.kl_div(x, _teacher(), reduction="batchmean"),
        _log_probabilities,
    ),
    "layer_norm": Comparison(
        _op("layer_norm:LigerLayerNormFunction", _EPSILON),
        lambda x, weight, bias: functional.layer_norm(x, _ROW, weight, bias, _EPSILON),
        normal(_MATRIX, _ROW, _ROW, dtype=torch.float16),
    ),
    "poly_norm": Comparison(
        _op("poly_norm:LigerPolyNormFunction"),
        lambda x, weights, bias: weights[0] * _rms(x**3) + weights[1] * _rms(x**2) + weights[2] * _rms(x) + bias,
        normal(_MATRIX, (3,), ()),
    ),
    "relu_squared": Comparison(_op("relu_squared:LigerReLUSquaredFunction"), lambda x: x.relu() ** 2, normal(_MATRIX)),
    "rms_norm": Comparison(
        _op("rms_norm:LigerRMSNormFunction", _EPSILON), _rms, normal(_MATRIX, _ROW, dtype=torch.bfloat16)
    ),
    "rope": Comparison(
        lambda q: _op("rope:LigerRopeFunction", *_angles())(q, torch.ones(2, 1, 11, 48)),
        _rotated,
        normal((2, 3, 11, 48)),
    ),
    "softmax": Comparison(_op("softmax:LigerSoftmaxFunction"), lambda x: x.softmax(-1), normal(_MATRIX)),
    "sparsemax": Comparison(_op("sparsemax:LigerSparsemaxFunction", -1), _sparsemax, normal(_MATRIX)),
    "swiglu": Comparison(
        _op("swiglu:LigerSiLUMulFunction"),
        lambda a, b: functional.silu(a) * b,
        normal(_MATRIX, _MATRIX, dtype=torch.float16),
    ),
    "tvd": Comparison(
        _op("tvd:LigerTVDLossFunction", _teacher()),
        lambda p: (p - _teacher()).abs().sum() / 2 / _ROWS,
        lambda: [torch.randn(_MATRIX).softmax(-1)],
    ),
}


@pytest.mark.parametrize("name", _COMPARISONS)
def test_liger(name: str) -> None:
    _COMPARISONS[name].check()
