"""A summary in Markdown, for a CI job's page. All that comes from a compiler or a file stands in code spans."""

import re

from layoutfuzz.report.overview import Item, Overview
from layoutfuzz.text import one_line

# GitHub drops a job summary of more than 1 MiB.
MAX_ITEMS, MAX_LINES, MAX_TEXT = 100, 20, 600


def _code(text: str) -> str:
    plain = one_line(text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}...").strip()
    fence = "`" * (1 + max(map(len, re.findall("`+", plain)), default=0))
    # The spaces keep a backtick at either end apart from the fence.
    return f"{fence} {plain} {fence}" if "`" in plain else f"`{plain or ' '}`"


def _item(item: Item) -> str:
    head = f"- {_code(item.kind)} in {_code(item.op)} on {_code(item.target)}" + f", {item.cases} cases" * (
        item.cases > 1
    )
    return "\n".join([head, *(f"  - {_code(text)}" for text in (item.case, item.detail, item.path) if text)])


def _section(title: str, lines: list[str], most: int) -> str:
    rest = [f"- and {len(lines) - most} more"] * (len(lines) > most)
    return "\n".join([f"### {title}", "", *lines[:most], *rest]) if lines else ""


def markdown_text(overview: Overview) -> str:
    new, known = ([_item(item) for item in overview.items if item.known is each] for each in (False, True))
    parts = [
        f"## layoutfuzz: {overview.headline}",
        "\n".join(f"- {name}: {_code(value)}" for name, value in overview.facts.items()),
        _section("New findings", new, MAX_ITEMS),
        *(
            _section(title, [f"- {_code(line)}" for line in lines], MAX_LINES)
            for title, lines in overview.lists.items()
        ),
        _section("Known findings", known, MAX_ITEMS),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
