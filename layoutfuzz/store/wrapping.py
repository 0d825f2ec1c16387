"""Breaks long lines of Python source, at the shallowest depth of brackets that fits."""

import re
from itertools import accumulate

WIDTH = 120
_WORD = re.compile(r'(?:"[^"]*"|[^ ])+')
_STRING = re.compile(r'"[^"]*"')
_OPERATORS = frozenset(["+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>", "==", "and", "or", "for", "if", "else"])


def wrapped(source: str) -> str:
    return "".join(f"{part}\n" for line in source.splitlines() for part in _parts(line))


def _parts(line: str) -> list[str]:
    if len(line) <= WIDTH:
        return [line]
    indent, words = line[: len(line) - len(line.lstrip())], _WORD.findall(line)
    depths = list(accumulate(map(_opened, words)))
    parts: list[str] = []
    start = 0
    while start < len(words):
        margin = indent + "    " * bool(parts)
        end = _break(words, depths, start, WIDTH - len(margin))
        parts.append(margin + " ".join(words[start:end]) + " \\" * (end < len(words) and not depths[end - 1]))
        start = end
    return parts


def _opened(word: str) -> int:
    code = _STRING.sub("", word)
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


def _break(words: list[str], depths: list[int], start: int, room: int) -> int:
    """Where the next line starts. If it can, that is after a comma or before an operator, and leaves this half full."""
    widths = list(accumulate(len(word) + 1 for word in words[start : start + room]))
    if start + len(widths) == len(words) and widths[-1] - 1 <= room:
        return len(words)

    def merit(end: int) -> tuple[bool, bool, int, int]:
        is_joint = words[end - 1].endswith(",") or words[end] in _OPERATORS
        return is_joint, widths[end - start - 1] > room // 2, -depths[end - 1], end

    ends = [end for end, width in enumerate(widths, start + 1) if width < room and end < len(words)]
    return max(ends, key=merit, default=start + 1)
