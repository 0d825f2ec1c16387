"""Turns a launch's Python arguments into the kernel's parameters, as Triton's launchers do."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from layoutfuzz.errors import Unsupported
from layoutfuzz.targets import Target

TENSOR_MAP = "tensor map"
_TF32 = 11  # the element type of a map whose loads round f32


class Argument(NamedTuple):
    name: str
    kind: str  # a type of Triton's signatures, such as `i32` or `*fp16`, or TENSOR_MAP
    value: Any


@dataclass(frozen=True)
class TensorMap:
    """What the CUDA driver would be asked to encode. Dimensions are in Triton's order, the contiguous one last."""

    base: Any
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    box: tuple[int, ...]
    element: int  # these two are numbered as in `tensormap.replace`
    swizzle: int
    fills_with_nan: bool
    steps: tuple[int, ...] = ()  # between the elements that an im2col map takes
    corners: tuple[tuple[int, ...], ...] = ()  # of an im2col map's window: the lower, then the upper


def flatten(
    signature: Mapping[str, Any], values: Iterable[Any], metadata: Mapping[str, Any], target: Target
) -> list[Argument]:
    """Constants go, tuples are spread out, and each tensor descriptor becomes several parameters."""
    maps, flat = iter(metadata.get("tensordesc_meta") or ()), list[Argument]()
    for (name, kind), value in zip(signature.items(), values, strict=True):
        for leaf in _leaves(str(name), kind, value):
            is_descriptor = leaf.kind.startswith("tensordesc")
            flat += _descriptor(leaf.name, leaf.value, next(maps, None), target) if is_descriptor else [leaf]
    return flat


def _leaves(name: str, kind: Any, value: Any) -> Iterator[Argument]:
    if isinstance(kind, tuple):
        for index, (inner, item) in enumerate(zip(kind, value, strict=True)):
            yield from _leaves(f"{name}[{index}]", inner, item)
    elif kind != "constexpr":
        yield Argument(name, kind, value)


def _descriptor(name: str, descriptor: Any, facts: Mapping[str, Any] | None, target: Target) -> list[Argument]:
    def each(kind: str, numbers: Iterable[int]) -> list[Argument]:
        return [Argument(name, kind, number) for number in numbers]

    if facts is None:
        # With no TMA the compiler has turned the descriptor into a pointer and numbers.
        flags = [descriptor.padding == "nan"]
        flags += [descriptor.round_f32_to_tf32] if hasattr(descriptor, "round_f32_to_tf32") else []
        head = [Argument(name, "*", descriptor.base), *each("i64", [*descriptor.shape, *descriptor.strides])]
        head += each("u1", flags)
    elif target.is_amd:
        raise Unsupported(f"the argument {name}, a descriptor for AMD's tensor data mover")
    else:
        head = [Argument(name, TENSOR_MAP, _tensor_map(descriptor, facts))]
    return [*head, *each("i32", descriptor.shape), *each("i64", descriptor.strides)]


def _tensor_map(descriptor: Any, facts: Mapping[str, Any]) -> TensorMap:
    *outer, inner = descriptor.shape
    is_im2col = facts.get("is_im2col")
    corners = (descriptor.pixel_box_lower_corner, descriptor.pixel_box_upper_corner) if is_im2col else ()
    return TensorMap(
        base=descriptor.base,
        shape=(*outer, 2 * inner if facts.get("fp4_padded") else inner),
        strides=tuple(stride * facts["elem_size"] for stride in descriptor.strides),
        box=tuple(facts["block_size"]),
        element=_TF32 if getattr(descriptor, "round_f32_to_tf32", False) else facts["elem_type"],
        swizzle=facts["swizzle"],
        fills_with_nan=descriptor.padding == "nan",
        steps=tuple(descriptor.element_strides or ()) if is_im2col else (),
        corners=tuple(map(tuple, corners)),
    )
