"""How much text is read, and how a piece of it is quoted in a message."""

MAX_LAYOUT_CHARACTERS = 20_000
MAX_FILE_BYTES = 8 << 20
MAX_OPERATIONS = 10_000  # on layouts, in one file; a large kernel has a few hundred
MAX_FILE_DEPTH = 100  # of brackets
MAX_DEPTH = 32  # of brackets within one layout, and of layouts within layouts
MAX_DIGITS = 10
_QUOTED = 40


def quoted(text: str) -> str:
    """Short, on one line, and with nothing that a terminal would obey."""
    return repr(text if len(text) <= _QUOTED else text[:_QUOTED] + "...")
