"""The tutorial, followed in a shell as it is written, on the releases that it names."""

import re
import shlex
import subprocess
import sys

import pytest

from layoutfuzz.store import corpus
from layoutfuzz.store.entry import Status
from tests.support import manual
from tests.support.command import COMMAND, environment

PREAMBLE = f"""
layoutfuzz() {{ {shlex.join(COMMAND)} "$@"; }}
python() {{ {shlex.quote(sys.executable)} "$@"; }}
"""


def follow(lines, folder):
    """Stops at the first command whose status is not the one in its comment, or 0 if it has none."""
    script = PREAMBLE
    for line in lines:
        status = found[1] if (found := re.search(r"# status (\d)$", line)) else 0
        script += f'{line}\n[ $? = {status} ] || {{ echo "wrong status from:" {shlex.quote(line)}; exit 1; }}\n'
    return subprocess.run(["bash", "-c", script], cwd=folder, env=environment(), capture_output=True, text=True)


@pytest.mark.slow
def test_it_leads_to_a_report_and_a_checked_fix(tmp_path):
    blocks = manual.examples(manual.TUTORIAL, "console")
    done = follow([line.removeprefix("$ ") for block in blocks for line in block.splitlines()], tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Newest release that fails: 3.9.0" in done.stdout
    assert "- Triton: 3.9.0" in done.stdout
    entries = [saved.entry for saved in corpus.load([tmp_path / "findings"]).entries]
    bisected = {(entry.finding.kind, entry.status, entry.first_fixed) for entry in entries if entry.first_bad}
    assert bisected == {("wrong-result", Status.OPEN, "3.9.0"), ("crash", Status.KNOWN, None)}


@pytest.mark.parametrize("line", ["false", "true  # status 1"])
def test_a_wrong_status_is_noticed(line, tmp_path):
    done = follow(["false  # status 1", line, "true"], tmp_path)
    assert (done.returncode, done.stdout) == (1, f"wrong status from: {line}\n")
