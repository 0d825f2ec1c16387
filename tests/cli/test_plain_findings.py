"""A wrong result in plain Triton, from the entry that is saved to all that a person reads of it."""

import pytest

from layoutfuzz.elements import Element
from layoutfuzz.outcome import Kind
from tests.support.command import layoutfuzz, script
from tests.support.computed import loading, op, plain, storing
from tests.support.entries import entry, record, write_entry

DOUBLING = plain(*loading("a", Element.FP16, 32), op("x", "+", "a", "a"), *storing("x", 32, Element.FP16))


@pytest.mark.slow
def test_its_script_report_and_picture(tmp_path, planted):
    path = write_entry(tmp_path, entry(record("3.6.0", Kind.WRONG_RESULT), program=DOUBLING))
    assert layoutfuzz(tmp_path, "rewrite", path, "--triton", planted, "--jobs", 1, PLANTED="halves").status == 0
    report = (path / "report.md").read_text()
    assert "- TRITON_INTERPRET=1 agrees with the expected value\n" in report
    assert "no pass cures it" in report and "np.arange(32) % 2" in report
    assert script(path / "repro.py", planted, PLANTED="halves").returncode == 1
    shown = layoutfuzz(tmp_path, "show", path, "--triton", planted, PLANTED="halves").out
    assert "@triton.jit" in shown and "is 0.0; expected 2.0" in shown
