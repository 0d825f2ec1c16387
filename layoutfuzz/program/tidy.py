"""Makes one-operation lines read as a person would write them: `dst + offs * 4`, not three temporaries."""

import ast
import re
from collections import Counter

from layoutfuzz.program.step import Step

Line = tuple[str, Step | None]
MAX_WIDTH = 100
_DEFINITION = re.compile(r"( *)(\w+) = (.*)")
_WORD = re.compile(r"(?<![\w.])[a-z]\w*")


def tidied(lines: list[Line]) -> list[Line]:
    """Writes a value that is used once into the line that uses it."""
    uses = Counter(word for text, _ in lines for word in _WORD.findall(text))
    done: list[Line] = []
    for text, step in lines:
        # A loop's test runs again on each trip.
        if not text.lstrip().startswith("while"):
            text = _with_operands_inlined(text, done, uses)
        done.append((text, step))
    return [(_normalised(text) if step else text, step) for text, step in done]


def _with_operands_inlined(text: str, earlier: list[Line], uses: Counter[str]) -> str:
    """Takes them out of `earlier`. Nothing moves past a store, an assignment or the edge of a block."""
    indent = text[: len(text) - len(text.lstrip())]
    for place in reversed(range(len(earlier))):
        line, step = earlier[place]
        if not step or not step.is_pure or line[: len(line) - len(line.lstrip())] != indent:
            break
        if (found := _DEFINITION.fullmatch(line)) and uses[found[2]] == 2 and step.inlines:
            assigned, equals, used = text.partition(" = ") if " = " in text else ("", "", text)
            used, count = re.subn(rf"(?<![\w.]){found[2]}\b", f"({found[3]})", used)
            if count and len(merged := assigned + equals + used) - 2 * merged.count("((") <= MAX_WIDTH:
                text = merged
                del earlier[place]
    return text


def _normalised(text: str) -> str:
    """With no needless parentheses, and with `x += y` for `x = x + y`."""
    statement = text.lstrip()
    if statement == "else:":
        return text
    is_header = statement.endswith(":")
    node = ast.parse(statement + " pass" * is_header).body[0]
    match node:
        case ast.Assign([ast.Name(name) as target], ast.BinOp(ast.Name(left), operator, right)) if name == left:
            node = ast.AugAssign(target, operator, right)
        case ast.Assign(value=ast.Tuple(items)) | ast.Return(ast.Tuple(items)):
            node.value = ast.Name(", ".join(map(ast.unparse, items)))
    return text.removesuffix(statement) + ast.unparse(node).partition("\n")[0].replace("'", '"')
