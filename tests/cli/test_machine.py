import os
import shlex
import shutil
import subprocess

import pytest
from click.shell_completion import ShellComplete

from layoutfuzz.cli.main import commands
from layoutfuzz.strategies.mix import operations_of
from layoutfuzz.targets import TARGETS
from tests.support.command import COMMAND, ROOT, environment
from tests.support.in_process import invoke


def completions(*words):
    found = ShellComplete(commands, {}, "layoutfuzz", "").get_completions(list(words[:-1]), words[-1])
    return [item.value for item in found]


def test_targets_and_operations_complete():
    assert completions("replay", "--target", "gfx94") == ["gfx942"]
    assert completions("coverage", "--target", "sm90,sm8") == ["sm90,sm80", "sm90,sm86", "sm90,sm89"]
    assert completions("run", "--ops", "scan,con") == ["scan,convert"]
    offered = {operation for target in TARGETS.values() for operation in operations_of(target)}
    assert set(completions("run", "--ops", "")) == offered


def test_completion_in_bash(tmp_path):
    (tmp_path / "layoutfuzz").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    (tmp_path / "layoutfuzz").chmod(0o755)
    script = """eval "$(layoutfuzz completion bash)"; COMP_WORDS=(layoutfuzz run --target sm9); COMP_CWORD=3
        _layoutfuzz_completion layoutfuzz; echo "${COMPREPLY[@]}" """
    env = environment(PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert subprocess.check_output(["bash", "-c", script], env=env, text=True, timeout=60) == "sm90\n"


def test_the_doctor_tries_both_vendors(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.layoutfuzz]\njobs = 1")
    done = invoke(tmp_path, "doctor")
    assert done.status == 0
    assert all(words in done.out for words in ("compiles for sm90", "compiles for gfx942", "jobs from", "can fuzz"))


def test_the_doctor_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "triton").mkdir()
    (tmp_path / "triton/__init__.py").write_text("raise ImportError('not built')")
    monkeypatch.syspath_prepend(tmp_path)
    done = invoke(tmp_path, "doctor")
    assert done.status == 3
    assert all(words in done.out for words in ("not built", "pip install 'triton", "cannot fuzz"))


def test_inputs_reach_the_actions_shell_only_as_variables():
    scripts = [step.partition("\n      run:")[2] for step in (ROOT / "action.yml").read_text().split("\n    - ")]
    assert any("layoutfuzz" in script for script in scripts)
    assert not any("${{" in script for script in scripts)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="there is no actionlint on PATH")
def test_actionlint_accepts_the_example_workflow():
    done = subprocess.run(["actionlint"], cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
