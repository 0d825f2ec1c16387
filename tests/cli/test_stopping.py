"""However a run ends, no worker stays behind and no finding is lost."""

import os
import pty
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

import pytest

from layoutfuzz.store import corpus
from tests.support.command import COMMAND, environment

RUN = [*COMMAND, "run", "--target", "sm90", "--engine", "emulator", "--seed", "1", "--jobs", "2"]


def processes_with(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [path.parent.name] * (mark.encode() in path.read_bytes())
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_signal(tmp_path, planted, stop, status):
    mark = token_hex()
    command = [*RUN, "--ops", "reduce", "--time", "5m", "--triton", planted]
    env = environment(PLANTED="assertion", MARK=mark)
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: list(tmp_path.glob("corpus/[!.]*/case.json")))
            assert len(processes_with(mark)) > 3
        finally:
            process.send_signal(stop)
    assert process.returncode == status
    wait_until(lambda: not processes_with(mark))
    loaded = corpus.load([tmp_path / "corpus"])
    assert loaded.entries
    assert not loaded.problems


def test_a_terminal_gets_a_live_status_and_its_cursor_back(tmp_path):
    screen, terminal = pty.openpty()
    command = [*RUN, "--ops", "convert", "--cases", "8"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment(TERM="xterm"), stdout=terminal):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert b"/8 cases" in shown
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")
