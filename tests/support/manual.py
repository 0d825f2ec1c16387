"""Reads the manual's commands, examples and links."""

import re
import shlex
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tests.support.command import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL, ARCHITECTURE = ROOT / "docs/tutorial.md", ROOT / "docs/architecture.md"
_COMMAND = re.compile(
    r"(?:^(?:\$ )?(?:[A-Z_]+=\S+ )*|(?<=\$\())"  # after any prompt and variables, or within $(...)
    r"((?:layoutfuzz|pytest(?= .*--emulate)) (?:'[^']*'|(?! \| | #)[^)\n])*)",  # up to a pipe or a comment
    re.MULTILINE,
)
_OPTIONAL = re.compile(r" \[(?:--|[A-Z])(?:[^][]|\[[^]]*\])*\](?:\.\.\.)?")


@dataclass(frozen=True)
class Command:
    text: str
    page: str = field(compare=False)
    in_prose: bool = field(default=False, compare=False)  # where it may leave out what is required

    def __str__(self):
        return f"{self.page}: {self.text}"

    @property
    def is_name(self):
        return self.in_prose and len(self.text.split()) == 2

    def words(self, *, optional):
        """With all of a synopsis's optional parts, or with none."""
        text = _OPTIONAL.sub(lambda part: f" {part[0].removesuffix('...')[2:-1]}" * optional, self.text)
        return [word.removesuffix("...") for word in shlex.split(text)]


@cache
def _tokens(page: Path):
    blocks = MarkdownIt().enable("table").parse(page.read_text())
    return [token for block in blocks for token in (block, *(block.children or ()))]


def examples(page, language):
    return [token.content for token in _tokens(page) if token.type == "fence" and token.info == language]


def commands_in(page):
    """Not those of a `console` block, which is one session in a shell."""
    for token in _tokens(page):
        if token.type in ("code_inline", "code_block", "fence") and token.info in ("", "sh"):
            # A line that is indented further goes on with the one before.
            for text in _COMMAND.findall(re.sub(r" *\\?\n +", " ", token.content)):
                yield Command(text.strip(), page.name, token.type == "code_inline")


def _anchors(page):
    """As GitHub makes them."""
    tokens, found = _tokens(page), []
    for title in (tokens[index + 1] for index, token in enumerate(tokens) if token.type == "heading_open"):
        found.append(re.sub(r"[^\w -]", "", "".join(part.content for part in title.children).lower()).replace(" ", "-"))
    return {f"{name}-{count}" if (count := found[:index].count(name)) else name for index, name in enumerate(found)}


def broken_links(page):
    for token in _tokens(page):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and not (parts := urlsplit(link)).scheme:
            path = page.parent / unquote(parts.path) if parts.path else page
            if not path.exists() or (parts.fragment and path.suffix == ".md" and parts.fragment not in _anchors(path)):
                yield link
