"""What `show` draws: one layout, or one entry with its wrong elements."""

from collections.abc import Callable
from pathlib import Path

from layoutfuzz.campaign.reruns import Rerun, Rerunner, own_target
from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput, Invalid
from layoutfuzz.importing.layouts import parse_element, parse_pasted, parse_shape
from layoutfuzz.layouts import NVMMAShared
from layoutfuzz.report.pictures.findings import pictures_of
from layoutfuzz.report.pictures.layouts import banks_of, natural_shape, picture_of, placed
from layoutfuzz.report.pictures.picture import Sheet
from layoutfuzz.store import corpus
from layoutfuzz.store.titles import describe


def sheet_of_layout(text: str, shape_text: str | None, dtype: str | None, target: str | None) -> Sheet:
    layout, given, typed = parse_pasted(text, None if shape_text is None else parse_shape(shape_text))
    if not (shape := given or natural_shape(layout)):
        raise BadInput(f"{layout} fits many shapes; choose one with --shape, such as {'x'.join(['64'] * layout.rank)}")
    width = layout.element_bits if isinstance(layout, NVMMAShared) else 32
    element = parse_element(dtype) if dtype else typed or Element(f"i{width}")
    try:
        value = placed(layout, shape, element)
        return Sheet("", (), (picture_of(str(value), value, banks_of(target)),))
    except Invalid as error:
        raise BadInput(f"{layout} does not fit {'x'.join(map(str, shape))}: {error}") from None


def sheet_of_entry(
    path: Path, target: str | None, triton: str | None, no_run: bool, say: Callable[[str], None]
) -> Sheet:
    loaded = corpus.load([path])
    if (count := len(loaded.entries) + len(loaded.problems)) != 1:
        raise BadInput(f"{path} holds {count} entries; `show` draws one, and `layoutfuzz report` many")
    if loaded.problems:
        raise BadInput(loaded.problems[0])
    entry = loaded.entries[0].entry
    finding, target = entry.finding, target or own_target(entry)
    rerun = Rerun("It was not run again, so nothing is marked.")
    if not no_run:
        with Rerunner(say) as rerunner:
            rerun = rerunner.rerun(entry, triton, target) if triton else rerunner.rerun_at_hand(entry, target)
    heading, detail = f"regression case {entry.id}", []
    if finding:
        heading = (
            f"{finding.kind} in {finding.op} on {finding.target}, Triton {finding.build} ({', '.join(finding.engines)})"
        )
        detail = [f"As found: {finding.detail}"]
    pictures = pictures_of(entry.case, rerun.wrong, banks_of(target))
    # A computed case's kernel says more than its layouts, and in plain Triton it has none.
    code = entry.case.kernel(entry.case.needs).body.strip() if entry.case.scope.arrays else ""
    return Sheet(heading, (describe(entry.case), *detail, rerun.said), pictures, code)
