"""The lines that a unified diff changes, numbered as they are after it."""

import codecs
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from layoutfuzz.coverage.focus import Place
from layoutfuzz.errors import BadInput

MAX_PATCH_BYTES = 8 << 20
MAX_FILES = 2000
_HUNK = re.compile(r"@@ -[0-9]{1,7}(?:,([0-9]{1,7}))? \+([0-9]{1,7})(?:,([0-9]{1,7}))? @@")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_GIT_PREFIX = re.compile(r"^[abciwo]/")
_Lines = Iterator[tuple[int, str]]


def read_patch(path: Path) -> list[Place]:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_PATCH_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if len(raw) > MAX_PATCH_BYTES:
        raise BadInput(f"{path}: the patch is larger than the limit of {MAX_PATCH_BYTES} bytes")
    # PowerShell's `git diff > file` writes UTF-16.
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return parse_patch(raw.decode("utf-16" if wide else "utf-8-sig", errors="replace"))
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def parse_patch(text: str) -> list[Place]:
    """Where lines are only removed, the line that now follows them stands for the change."""
    changed: dict[str, set[int]] = defaultdict(set)
    lines: _Lines = enumerate(re.split(r"\r*\n", _COLOUR.sub("", text).removesuffix("\n")), 1)
    file, seen = None, set()
    for at, line in lines:
        if line.startswith("+++ "):
            if (file := _file_name(line[4:])) in seen and file != "/dev/null":
                raise BadInput(f"line {at}: {file[:100]} is changed twice, so its lines move; give one `git diff`")
            seen.add(file)
            if len(seen) > MAX_FILES:
                raise BadInput(f"the patch changes more than the limit of {MAX_FILES} files")
        elif line.startswith("@@"):
            if not file or not (header := _HUNK.match(line)):
                raise BadInput(f"line {at}: this is not the start of a hunk of a unified diff, after a +++ line")
            old, start, new = (int(each or 1) for each in header.groups())
            # An empty range names the line before it.
            changed[file].update(_hunk(lines, at, old, new, start + (new == 0)))
    changed.pop("/dev/null", None)
    if not seen:
        raise BadInput("this is not a unified diff, as `git diff` or `diff -u` writes")
    return [Place(name, frozenset(numbers)) for name, numbers in changed.items() if numbers]


def _file_name(text: str) -> str:
    """`diff -u` adds a tab and a time, and git quotes a name with odd characters."""
    return posixpath.normpath(_GIT_PREFIX.sub("", text.partition("\t")[0].strip().strip('"')))


def _hunk(lines: _Lines, start: int, old: int, new: int, number: int) -> Iterator[int]:
    """Goes by the header's counts, since a changed line may itself look like a header."""
    removed = False
    while old or new:
        at, line = next(lines, (0, "?"))
        # Editors strip the space that marks an empty line of context.
        mark = line[:1] or " "
        if mark == "\\":
            continue
        old, new = old - (mark in " -"), new - (mark in " +")
        if mark not in " +-" or min(old, new) < 0:
            raise BadInput(f"line {at or start}: the hunk at line {start} lacks the lines that its header counts")
        if mark == "+" or (mark == " " and removed):
            yield number
        number, removed = number + (mark != "-"), mark == "-"
    if removed:
        yield number
