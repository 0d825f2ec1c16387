"""Layouts as Triton's `LinearLayout` prints itself, in Python and in the compiler's messages.

 - register=1 -> (0, 1)
   register=2 -> (8, 0)
 - block is a size 1 dimension
where out dims are: [dim0 (size 16), dim1 (size 2)]
"""

import re

from layoutfuzz.errors import BadInput
from layoutfuzz.importing import constructors as make
from layoutfuzz.importing.limits import MAX_DIGITS, quoted
from layoutfuzz.layouts import Layout

_NUMBER = rf"\s*+[0-9]{{1,{MAX_DIGITS}}}\s*+"
_ROW = re.compile(
    rf"[\s-]*+(\w++)\s*+(?:=({_NUMBER})->\s*+\(({_NUMBER}(?:,{_NUMBER})*+)\)|is\s+a\s+size\s+1\s+dimension)"
)
_OUTPUTS = re.compile(r"\s*+where\s+out\s+dims\s+are\s*+:\s*+\[([^]]*+)\]")
_OUTPUT = re.compile(rf"\s*+(\w++)\s*+\(size({_NUMBER})\)\s*+")
_LEVELS = ("register", "lane", "warp", "block")


def is_listing(text: str) -> bool:
    return bool(_ROW.match(text))


def parse_listing(text: str) -> Layout:
    """From registers, lanes and warps it is a distributed layout, and from offsets a shared one."""
    levels: dict[str, list[list[int]]] = {}
    at = 0
    while row := _ROW.match(text, at):
        bases, at = levels.setdefault(row[1], []), row.end()
        if row[2]:
            if int(row[2]) != 1 << len(bases):
                raise BadInput(f"expected the row {row[1]}={1 << len(bases)}, not {row[1]}={int(row[2])}")
            bases.append([int(number) for number in row[3].split(",")])
    places, shape = _outputs(text[at:])
    if any(len(basis) != len(shape) for bases in levels.values() for basis in bases):
        raise BadInput(f"each row must have a number for each of the {len(shape)} out dims")
    levels = {name: [[basis[place] for place in places] for basis in bases] for name, bases in levels.items()}
    if levels.keys() <= set(_LEVELS):
        return make.construct("LinearLayout", make.linear, [*(levels.get(name, []) for name in _LEVELS), shape], {})
    if levels.keys() <= {"offset", "block"}:
        return make.construct("LinearLayout", make.shared_linear, [levels["offset"], levels.get("block", [])], {})
    raise BadInput(f"the in dims must be {', '.join(_LEVELS)}, or offset and block, not {quoted(', '.join(levels))}")


def _outputs(text: str) -> tuple[list[int], list[int]]:
    """Where dim0, dim1 and so on stand in a row, since Triton lists them in any order, and their sizes."""
    line = _OUTPUTS.fullmatch(text)
    if not line:
        raise BadInput(f"expected a row or the line 'where out dims are: [...]', not {quoted(text.strip())}")
    outputs = [found for part in line[1].split(",") if (found := _OUTPUT.fullmatch(part))]
    names = [output[1] for output in outputs]
    wanted = [f"dim{index}" for index in range(line[1].count(",") + 1)]
    if sorted(names) != sorted(wanted):
        raise BadInput(f"the out dims must be those of a tensor, dim0, dim1 and so on, not {quoted(line[1])}")
    places = [names.index(name) for name in wanted]
    return places, [int(outputs[place][2]) for place in places]
