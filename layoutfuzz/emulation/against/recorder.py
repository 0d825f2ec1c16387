"""Makes a recording of a live launch. Raises `Unsupported` for a kernel that cannot be taken out of its program."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import triton.language as tl
from triton._utils import canonicalize_dtype
from triton.compiler.compiler import make_backend

from layoutfuzz.compiler.extraction import Extract
from layoutfuzz.compiler.launchable import Call, Variant
from layoutfuzz.compiler.stages import gpu_target
from layoutfuzz.elements import Array
from layoutfuzz.emulation.against.recording import TENSORS, Memory, Program, Recording, Tensor
from layoutfuzz.emulation.against.script import NAMES
from layoutfuzz.emulation.host import bounds, geometry
from layoutfuzz.emulation.live import Span
from layoutfuzz.errors import Unsupported
from layoutfuzz.program.language import Language

_extracts: WeakKeyDictionary[Any, tuple[Extract, Program]] = WeakKeyDictionary()


def record_program(variant: Variant) -> Program:
    return _extracted(variant)[1]


def record(call: Call, memory: Memory, found: Mapping[Span, Array]) -> Recording:
    """`memory` is that of the arguments, and `found` what the kernel reached through addresses that it read."""
    (extract, program), source = _extracted(call.variant), call.variant.source
    tensors: list[Tensor] = []

    def spell(name: str, value: Any) -> str:
        def pointer(item: Any) -> str | None:
            if not hasattr(item, "data_ptr"):
                return None
            size = max(0, bounds(name, item)[1] - item.data_ptr())
            tensors.append(Tensor(name, _element(item.dtype), item.data_ptr(), size, *geometry(item)))
            return f"{TENSORS}[{len(tensors) - 1}]"

        return extract.spell(value, pointer)

    named = zip(source.fn.arg_names, call.values, strict=True)
    arguments = tuple(spell(name, source.constants.get((at,), value)) for at, (name, value) in enumerate(named))
    whole = dict(memory)
    for span, data in found.items():
        for low, high in _gaps(span.low, span.high, whole):
            whole[low] = data[low - span.low : high - span.low]
            tensor = Tensor(span.name, _element(span.dtype), low, high - low)
            is_cut = (low - span.low) % tensor.dtype.itemsize or (high - low) % tensor.dtype.itemsize
            tensors.append(replace(tensor, element="uint8") if is_cut else tensor)
    program = replace(program, module=extract.text)
    return Recording(program, arguments, tuple(tensors), call.grid, whole, has_addresses=bool(found))


def _element(dtype: object) -> str:
    return str(tl.str_to_ty(canonicalize_dtype(dtype), None).name)


def _gaps(low: int, high: int, memory: Memory) -> list[tuple[int, int]]:
    """The parts of a span that `memory` does not have yet."""
    starts = sorted(start for start in memory if start < high and start + len(memory[start]) > low)
    ends = [start + len(memory[start]) for start in starts]
    return [(first, last) for first, last in zip([low, *ends], [*starts, high], strict=True) if first < last]


def _extracted(variant: Variant) -> tuple[Extract, Program]:
    source = variant.source
    if source not in _extracts:
        if not hasattr(source, "fn"):
            raise Unsupported("it was compiled from IR, and has no Python source")
        extract = Extract(reserved=NAMES)
        signature = {name: source.signature.get(name, "constexpr") for name in source.fn.arg_names}
        kernel, types, constants, attributes = map(
            extract.spell, (source.fn, signature, source.constants, source.attrs)
        )
        language = Language.GLUON if source.fn.is_gluon() else Language.TRITON
        options = tuple(_chosen_options(variant))
        program = Program(extract.text, kernel, types, constants, attributes, options, variant.target, language)
        _extracts[source] = extract, program
    return _extracts[source]


def _chosen_options(variant: Variant) -> Iterator[tuple[str, Any]]:
    """The rest are left to each build's own defaults, as they would be in the user's program."""
    defaults = vars(make_backend(gpu_target(variant.target)).parse_options({}))
    for key, default in defaults.items():
        value = variant.options.get(key, default)
        if isinstance(value, bool | int | float | str) and value != default and (value or default is not None):
            yield key, value
