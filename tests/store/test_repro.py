import re
import subprocess
import sys

import pytest

from layoutfuzz.outcome import Failure, Kind
from layoutfuzz.store.repro import repro_text
from layoutfuzz.targets import TARGETS
from tests.support.entries import SUM, entry


def text(kind, detail="detail"):
    finding = entry(kind=kind).finding
    return repro_text(SUM, Failure(kind, "symptom", detail, finding.engines), finding, TARGETS["sm90"], frozenset())


@pytest.mark.parametrize("kind", [Kind.CRASH, Kind.WRONG_RESULT])
def test_without_triton_a_reproducer_cannot_tell(tmp_path, kind):
    (tmp_path / "repro.py").write_text(text(kind))
    done = subprocess.run([sys.executable, "-S", "-E", tmp_path / "repro.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (2, "No module named 'triton'")


@pytest.mark.parametrize("kind", [Kind.CRASH, Kind.WRONG_RESULT])
def test_nor_can_it_where_triton_lacks_a_layout(tmp_path, kind):
    (tmp_path / "repro.py").write_text(text(kind).replace("gl.BlockedLayout", "gl.FutureLayout"))
    done = subprocess.run([sys.executable, tmp_path / "repro.py"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "FutureLayout" in done.stderr


@pytest.mark.parametrize(
    "said", ["operand #0 does not dominate this use", "too few user SGPRs", 'a "quoted" (word) of its own']
)
def test_a_crash_is_recognised_by_its_own_words(said):
    signs = re.search(r'signs = r"(.*)"', text(Kind.CRASH, said))[1]
    assert re.search(signs, f"error: {said}")
    assert not re.search(signs, "error: 'ttg.memdesc_subslice' op splits a swizzle")
