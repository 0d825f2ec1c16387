"""The two languages that a case can be written in."""

from enum import StrEnum

from layoutfuzz.errors import unknown


class Language(StrEnum):
    """In Gluon a program names its layouts. In plain Triton the compiler picks them."""

    GLUON = "gluon"
    TRITON = "triton"

    @property
    def title_case(self) -> str:
        return self.capitalize()

    @property
    def module(self) -> str:
        return "gl" if self is Language.GLUON else "tl"

    @property
    def imports(self) -> str:
        if self is Language.GLUON:
            return "from triton.experimental import gluon\nfrom triton.experimental.gluon import language as gl\n"
        return "import triton\nimport triton.language as tl\n"


ONLY_GLUON = frozenset({Language.GLUON})
ONLY_TRITON = frozenset({Language.TRITON})
BOTH = frozenset(Language)
CHOICES = (*map(str, Language), "both")


def language_named(name: str) -> Language | None:
    """None is both."""
    if name.lower() not in CHOICES:
        raise unknown("language", name, CHOICES)
    return None if name.lower() == "both" else Language(name.lower())
