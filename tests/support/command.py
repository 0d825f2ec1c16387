"""Runs the command line as a user does, in a process of its own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-P", "-m", "layoutfuzz"]


def environment(**variables):
    return os.environ | {"PYTHONPATH": str(ROOT)} | {name: str(value) for name, value in variables.items()}


@dataclass
class Done:
    status: int
    out: str
    err: str
    report: dict | None

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def outcomes(self):
        return [entry["outcome"] for entry in self.report["entries"]]

    def assert_one_line(self, status, *fragments):
        assert self.status == status, self
        assert len(self.err.splitlines()) == 1, self.err
        assert all(fragment in self.err for fragment in fragments), self.err


def layoutfuzz(folder, *arguments, **variables):
    """`run` and `replay` also write JSON, which comes back as `report`."""
    report = folder / "report.json"
    report.unlink(missing_ok=True)
    extra = ["--json", report] if arguments[0] in ("run", "replay") else []
    command = [*COMMAND, *map(str, [*arguments, *extra])]
    done = subprocess.run(
        command, cwd=folder, env=environment(**variables), capture_output=True, text=True, timeout=900
    )
    assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
    return Done(done.returncode, done.stdout, done.stderr, json.loads(report.read_text()) if report.exists() else None)


def emulated_pytest(path, target, *folders):
    return script(
        path,
        *folders,
        before=("-m", "pytest", "-p", "layoutfuzz.pytest_plugin", "-p", "no:cacheprovider", f"--emulate={target}"),
        PYTHONDONTWRITEBYTECODE=1,
    )


def script(path, *folders, before=(), **variables):
    """Runs a reproducer, with the Tritons in `folders` ahead of the installed one."""
    path_list = os.pathsep.join(map(str, [*folders, ROOT]))
    env = environment(**variables) | {"PYTHONPATH": path_list, "TRITON_ALWAYS_COMPILE": "1"}
    return subprocess.run([sys.executable, *before, path], env=env, capture_output=True, text=True, timeout=300)


def emulate(folder, *arguments):
    """The status and the output of `layoutfuzz emulate`, whose script may well end in a traceback."""
    done = subprocess.run(
        [*COMMAND, "emulate", *arguments], cwd=folder, env=environment(), capture_output=True, text=True
    )
    assert "internal error" not in done.stderr, done.stderr
    return done.returncode, done.stdout + done.stderr
