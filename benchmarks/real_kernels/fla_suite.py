"""Kernels of fla-core, forward and backward, against the plain recurrences that they speed up."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

import fla.ops  # noqa: F401  # slow, so once for all the tests
import pytest
import torch
from torch.nn import functional

from benchmarks.real_kernels.comparing import Comparison, normal

_STEPS, _HEADS, _WIDTH = 100, 2, 32  # a chunk and a ragged one
_TOKENS = (1, _STEPS, _HEADS, _WIDTH)
_MATRIX, _ROW = (13, 600), (600,)
_LABELS = torch.arange(13) * 37


def _op(name: str, *more: object, **keywords: object) -> Callable[..., Any]:
    return lambda *tensors: resolve_name(f"fla.{name}")(*tensors, *more, **keywords)


def _inputs(letters: str) -> list[Any]:
    """`qkv` and some of: `g` a decay for each head, `G` one for each channel, and `b` a rate of learning."""
    q, k, v = normal(_TOKENS, _TOKENS, _TOKENS, dtype=torch.float16)()
    decays = functional.logsigmoid(torch.randn(_TOKENS) + 3)
    rate = torch.rand(_TOKENS[:3], dtype=torch.float16)
    made = {"q": q, "k": functional.normalize(k, dim=-1), "v": v, "g": decays[..., 0].clone(), "G": decays, "b": rate}
    return [made[letter] for letter in letters]


def _recurrence(letters: str, *tensors: Any) -> Any:
    """The state decays, and then learns a value for the key: with a rate, only what it does not know yet."""
    given = {letter: tensor[0].float() for letter, tensor in zip(letters, tensors, strict=True)}
    decays = given["G"] if "G" in given else given.get("g", torch.zeros(_STEPS, _HEADS))[..., None]
    state, outputs = torch.zeros(_HEADS, _WIDTH, _WIDTH), []
    for step, (q, k, v) in enumerate(zip(given["q"], given["k"], given["v"], strict=True)):
        state = state * decays[step].exp()[..., None]
        if "b" in given:
            v = (v - (k[..., None] * state).sum(1)) * given["b"][step, :, None]
        state = state + k[..., None] * v[:, None]
        outputs.append((q[..., None] * state).sum(1) / _WIDTH**0.5)
    return torch.stack(outputs)[None]


def _linear(name: str, letters: str, **keywords: object) -> Comparison:
    return Comparison(_op(f"ops.{name}", **keywords), partial(_recurrence, letters), partial(_inputs, letters))


def _attention(q: Any, k: Any, v: Any, decays: Any = None) -> Any:
    scores = torch.einsum("bthd,bshd->bhts", q.float(), k.float()) / _WIDTH**0.5
    if decays is not None:
        totals = decays.cumsum(1).mT
        scores = scores + totals[..., None] - totals[:, :, None]
    future = torch.ones(_STEPS, _STEPS, dtype=torch.bool).triu(1)
    return torch.einsum("bhts,bshd->bthd", scores.masked_fill(future, -torch.inf).softmax(-1), v.float())


def _hgrn(x: Any, decays: Any) -> Any:
    states = [x[:, 0]]
    for step in range(1, _STEPS):
        states.append(decays[:, step].exp() * states[-1] + x[:, step])
    return torch.stack(states, 1)


def _convolution(x: Any, weight: Any) -> Any:
    return functional.conv1d(functional.pad(x.mT, (3, 0)), weight[:, None], groups=len(weight)).mT


_SEQUENCE = (1, _STEPS, 40)
_COMPARISONS = {
    **{
        name.rpartition(":")[2]: _linear(name, letters)
        for name, letters in {
            "simple_gla:chunk_simple_gla": "qkvg",
            "simple_gla:fused_chunk_simple_gla": "qkvg",
            "simple_gla:parallel_simple_gla": "qkvg",
            "gla:chunk_gla": "qkvG",
            "gla:fused_recurrent_gla": "qkvG",
            "delta_rule:chunk_delta_rule": "qkvb",
            "delta_rule:fused_recurrent_delta_rule": "qkvb",
            "gated_delta_rule:chunk_gated_delta_rule": "qkvgb",
            "kda:chunk_kda": "qkvGb",
        }.items()
    },
    "chunk_linear_attn": _linear("linear_attn:chunk_linear_attn", "qkv", normalize=False),
    "parallel_attn": Comparison(_op("ops.attn:parallel_attn"), _attention, partial(_inputs, "qkv")),
    "forgetting_attn": Comparison(
        _op("ops.forgetting_attn:parallel_forgetting_attn"), _attention, partial(_inputs, "qkvg")
    ),
    **{
        name: Comparison(_op(f"ops.hgrn:{name}"), _hgrn, lambda: [torch.randn(_SEQUENCE), -torch.rand(_SEQUENCE)])
        for name in ("chunk_hgrn", "fused_recurrent_hgrn")
    },
    "causal_conv1d": Comparison(_op("modules.causal_conv1d:causal_conv1d"), _convolution, normal(_SEQUENCE, (40, 4))),
    "cross_entropy": Comparison(
        _op("modules.fused_cross_entropy:cross_entropy_loss", _LABELS),
        lambda x: functional.cross_entropy(x, _LABELS, reduction="none"),
        normal(_MATRIX),
    ),
    "l2norm": Comparison(_op("modules.norm.l2norm:l2norm"), functional.normalize, normal(_MATRIX)),
    "layer_norm": Comparison(
        _op("modules.norm.layernorm:layer_norm"),
        lambda x, weight, bias: functional.layer_norm(x, _ROW, weight, bias),
        normal(_MATRIX, _ROW, _ROW),
    ),
    "swiglu": Comparison(
        _op("modules.activations:swiglu"),
        lambda a, b: functional.silu(a) * b,
        normal(_MATRIX, _MATRIX, dtype=torch.bfloat16),
    ),
    "token_shift": Comparison(
        _op("modules.token_shift:token_shift"), lambda x: functional.pad(x, (0, 0, 1, -1)) - x, normal(_SEQUENCE)
    ),
}


@pytest.mark.parametrize("name", _COMPARISONS)
def test_fla(name: str) -> None:
    _COMPARISONS[name].check()
