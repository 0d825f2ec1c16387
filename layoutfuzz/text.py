"""Text from a compiler or a file, made unable to steer what displays it."""

import re
import textwrap

# Control codes, the marks that turn the direction of writing, and what is no character at all.
_STEERING = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Line feeds stay."""
    return _STEERING.sub("?", text.replace("\r\n", "\n").replace("\t", "    "))


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def wrapped(text: str, width: int, indent: str = "", hang: str = "") -> list[str]:
    """Printable lines, which do not break within a list of numbers."""
    glued = re.sub(r"(?<=\d,) (?=\d+[],])", "\0", printable(text))
    wrapper = textwrap.TextWrapper(width, indent, indent + hang, break_on_hyphens=False)
    return [line.replace("\0", " ") for paragraph in glued.splitlines() for line in wrapper.wrap(paragraph)]


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def escaped(text: str) -> str:
    """For one line of Markdown, in which it stays text."""
    return re.sub(r"[\\`*\[\]<>|&~!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])", r"\\\g<0>", one_line(text))
