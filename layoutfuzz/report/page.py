"""One HTML page that needs no network and no scripts."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from packaging.version import Version

from layoutfuzz.campaign.reruns import Rerun
from layoutfuzz.report.overview import Item, Overview
from layoutfuzz.report.pictures.findings import pictures_of
from layoutfuzz.report.pictures.grids import grids
from layoutfuzz.report.pictures.layouts import banks_of
from layoutfuzz.report.pictures.picture import SOURCE_COLOUR, TINTS, WRONG_COLOUR, Picture
from layoutfuzz.report.tried import TriedGrid
from layoutfuzz.store.corpus import CASE_FILE, REPRO_FILE, Saved
from layoutfuzz.store.report import blame_of
from layoutfuzz.store.titles import title_of
from layoutfuzz.text import printable
from layoutfuzz.version import __version__

PICTURE_WIDTH = 140  # characters
MAX_PICTURES = 12  # of one finding; a case that is not shrunk may have a hundred
MAX_SCRIPT_BYTES = 200_000


@dataclass(frozen=True)
class Card:
    item: Item
    saved: Saved | None  # None if the entry cannot be read
    rerun: Rerun

    @property
    def title(self) -> str:
        return title_of(self.saved.entry) if self.saved else ""

    @property
    def blame(self) -> str:
        return blame_of(self.saved.entry, briefly=True) if self.saved else ""

    @property
    def is_computed(self) -> bool:
        return bool(self.saved and self.saved.entry.case.scope.arrays)

    @property
    def pictures(self) -> tuple[Picture, ...]:
        if not self.saved:
            return ()
        return pictures_of(self.saved.entry.case, self.rerun.wrong, banks_of(self.item.target))

    @property
    def verdicts(self) -> dict[tuple[str, str], str]:
        """By build and target."""
        return {(each.build, each.target): each.label for each in (self.saved.entry.verdicts if self.saved else ())}

    @property
    def builds(self) -> list[str]:
        return sorted({build for build, _ in self.verdicts}, key=Version)

    @property
    def script(self) -> str | None:
        """A link is not followed, since the page is made to be sent and the link may lead anywhere."""
        if not self.saved or self.saved.file.name != CASE_FILE:
            return None
        path = self.saved.file.with_name(REPRO_FILE)
        try:
            if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_SCRIPT_BYTES:
                return None
            return path.read_text("utf-8-sig", "replace")
        except OSError:
            return None


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def page_text(overview: Overview, cards: Sequence[Card], tried: TriedGrid | None, tried_by: str) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, finalize=_as_text, trim_blocks=True, lstrip_blocks=True
    )
    template, style = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.html", "page.css"))
    tints = "".join(f".t{index} {{ background: {tint}; }}\n" for index, tint in enumerate(TINTS))
    return environment.from_string(template).render(
        overview=overview,
        cards=cards,
        builds=sorted({build for card in cards for build, _ in card.verdicts}, key=Version),
        tried=tried,
        tried_by=tried_by,
        grids=lambda picture: grids(picture, PICTURE_WIDTH),
        max_pictures=MAX_PICTURES,
        style=Markup(f":root {{ --wrong: {WRONG_COLOUR}; --source: {SOURCE_COLOUR}; }}\n{tints}{style}"),
        version=__version__,
    )
