"""The manual's links lead somewhere, and its commands and examples work.

A command runs as it is written, in a folder with the files that it names. Only two things are changed: a budget is
one case, and the installed Triton stands for every release and build.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import click
import pytest

from layoutfuzz.campaign.fuzzing import Budget
from layoutfuzz.cli import defaults
from layoutfuzz.cli.main import commands
from layoutfuzz.compiler.builds import RELEASES, cache_folder
from layoutfuzz.errors import BadInput
from layoutfuzz.outcome import Kind
from layoutfuzz.strategies.mix import choose_mix
from layoutfuzz.targets import TARGETS, find_target
from tests.support import manual, ttgir
from tests.support.command import COMMAND, ROOT, environment, layoutfuzz, script
from tests.support.entries import MISALIGNED, entry, record, write_entry
from tests.support.in_process import invoke
from tests.support.manual import PAGES, Command
from tests.support.sweeps import sampled

TRITON = Path(find_spec("triton").origin).parent
PACKAGE = ROOT / "layoutfuzz"
PLACEHOLDERS = {
    "ADDRESS": "auto",
    "ARGUMENTS": "argument",
    "COMMAND": "targets",
    "DIR": "folder",
    "EXPR": "BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0])",
    "FILE": "result.json",
    "FILE[:LINES]": "Membar.cpp:40-60",
    "I/N": "1/2",
    "N": "1",
    "PATCH": "my.patch",
    "PATH": "corpus",
    "S": "1",
    "T": "sm90",
    "V": RELEASES[-1],
    "VERSION": RELEASES[-1],
    "VERSION|DIR": RELEASES[-1],
    "corpus/ENTRY": "corpus/e1",
    "gluon|triton|both": "both",
}
KERNEL = """
import numpy as np
import triton
import triton.language as tl

@triton.jit
def count(y):
    tl.store(y + tl.arange(0, 8), tl.arange(0, 8))

def test_count():
    count[(1,)](y := np.zeros(8, np.int32))
    assert y.tolist() == list(range(8))

if __name__ == "__main__":
    test_count()
"""
# What the commands name. A page that names something else needs it added here, or among PLACEHOLDERS.
FILES = {
    "pyproject.toml": "[tool.layoutfuzz]\njobs = 1\nseed = 1\n",
    "script.py": KERNEL,
    "test_lowerings.py": KERNEL,
    "kernels/sample.ttgir": ttgir.SAMPLE,
    "corpus/sample.ttgir": ttgir.SAMPLE,  # so that one PATH suits every command
    "my.patch": "+++ b/Membar.cpp\n@@ -40 +40 @@\n-old\n+new\n",  # a default file, so no more line tables are read
    "result.json": '{"format": 1, "target": "sm90", "engines": [], "seconds": 1, "counts": {}, "findings": []}',
}
CORPORA = ("corpus", "mine", "part1", "part2", "part3", "part4")
BUILDS = ("triton", "path/to/triton")
IN_USE = [command for page in PAGES for command in manual.commands_in(page) if not command.is_name]


def spelt_out(command, *, optional=False):
    return [PLACEHOLDERS.get(word, word) for word in command.words(optional=optional)]


def is_quick(command):
    """Each target starts a compiler of its own, and pytest need not repeat what `emulate` does with two releases."""
    return sum(name in command.text for name in TARGETS) <= 2 and "--emulate-triton" not in command.text


def examples(language):
    return [
        pytest.param(text, id=f"{page.name}-{index}")
        for page in PAGES
        for index, text in enumerate(manual.examples(page, language), 1)
    ]


def leaves(group):
    for command in group.commands.values():
        yield from leaves(command) if isinstance(command, click.Group) else [command]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, which is also the home folder. The cache stays, since line tables are slow to read."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_folder().parent))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name in (*FILES, *BUILDS):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    for name in BUILDS:
        (tmp_path / name).symlink_to(TRITON)
    for name in CORPORA:
        write_entry(tmp_path / name, entry(record(RELEASES[0], Kind.FAULT), program=MISALIGNED, kind=Kind.FAULT))
    return tmp_path


def bring_entries(words):
    """Those of the shipped corpus that a command names."""
    for parts in (Path(word).parts[:2] for word in words if word.startswith("corpus/")):
        if not Path(*parts).exists() and ROOT.joinpath(*parts).is_dir():
            shutil.copytree(ROOT.joinpath(*parts), Path(*parts))


def parse(command, *, optional):
    """The subcommand and its arguments, or None where a sentence only names it."""
    (program, *words), seen = spelt_out(command, optional=optional), []
    if program == "pytest":
        return None if command.is_name else (program, {"target": find_target(words[words.index("--emulate") + 1])})
    bring_entries(words)
    with pytest.MonkeyPatch.context() as patch:
        for leaf in leaves(commands):
            patch.setattr(leaf, "callback", lambda *, _name=leaf.name, **given: seen.append((_name, given)))
        try:
            commands.main(words, standalone_mode=False)
        except (click.MissingParameter, click.exceptions.NoArgsIsHelpError):
            if not command.in_prose:
                raise
    for _, given in seen:
        for target in [find_target(name) for name in (given.get("target") or "").split(",") if name]:
            choose_mix(given["ops"].split(",") if given.get("ops") else None, target, None)
        for build in filter(None, (given.get("triton"), given.get("baseline"))):
            if build not in RELEASES and not Path(build).expanduser().exists():
                raise BadInput(f"{build} is neither a supported release nor among BUILDS")
    return next(iter(seen), None)


def run(command, folder, monkeypatch):
    if not (parsed := parse(command, optional=False)):
        pytest.skip("this only names a command")
    (name, given), (_, *words) = parsed, spelt_out(command)
    if given.get("ray") or given.get("engine") == "gpu":
        pytest.skip("this needs a Ray cluster or a GPU, so it is only parsed")
    if name == "pytest":
        plugin = ("-p", "layoutfuzz.pytest_plugin", "-p", "no:cacheprovider")
        env = environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
        done = subprocess.run([sys.executable, "-m", name, *plugin, *words], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return
    monkeypatch.setattr("layoutfuzz.campaign.running.Budget", lambda _, __, shard: Budget(None, shard[1], shard))
    monkeypatch.setattr("layoutfuzz.compiler.builds.release_at_hand", lambda _: TRITON.parent)
    if words[-1].endswith("repro.py"):  # which ends in the traceback of its bug
        done = subprocess.run([*COMMAND, *words], cwd=folder, env=environment(), capture_output=True, text=True)
        assert (done.returncode, "misaligned address" in done.stderr) == (1, True), done.stderr
        return
    # A script takes over the process that runs it.
    done = (layoutfuzz if name == "emulate" else invoke)(folder, *map(os.path.expanduser, words))
    may_find_a_bug = name in ("run", "coverage") or given.get("ignore_known")
    assert done.status in ((0, 1) if may_find_a_bug else (0,)), done.out + done.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert list(manual.broken_links(page)) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse(page, folder, subtests):
    for command in manual.commands_in(page):
        with subtests.test(command.text):
            parse(command, optional=True)


def test_every_command_is_shown_in_use(folder):
    shown = {parsed[0] for command in IN_USE if (parsed := parse(command, optional=True))}
    assert shown == {"pytest", *(leaf.name for leaf in leaves(commands))}


@pytest.mark.parametrize("text", examples("toml"))
def test_settings_are_read(text, tmp_path):
    (tmp_path / defaults.FILE).write_text(text)
    assert defaults.read_defaults(tmp_path / defaults.FILE, commands)


@pytest.mark.slow
@pytest.mark.parametrize("command", sampled({tuple(spelt_out(each)): each for each in IN_USE}.values(), is_quick))
def test_commands_run(command, folder, monkeypatch):
    run(command, folder, monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("text", examples("python"))
def test_examples_run(text, tmp_path):
    """Each in a process of its own, since a recipe adds to the tables of steps and layouts."""
    calls = "".join(f"{name}()\n" for name in re.findall(r"^def (test_\w+)", text, re.MULTILINE))
    (tmp_path / "example.py").write_text(text + calls)
    done = script(tmp_path / "example.py")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_files_that_the_architecture_page_names_exist():
    named = set(re.findall(r"`([\w/]+(?:\.py|/))`", manual.ARCHITECTURE.read_text()))
    made_up = {name for name in named if "invert" in name}
    assert [name for name in named - made_up if not any((top / name).exists() for top in (ROOT, PACKAGE))] == []
    assert {f"{file.parent.name}/" for file in PACKAGE.glob("*/__init__.py")} - {"corpus/"} <= named


def test_a_broken_link_is_noticed(tmp_path):
    links = ("#--a-b", "#--a-b-1", "page.md#--a-b", "https://example.org/x", "#c", "page.md#c", "gone.md")
    (tmp_path / "page.md").write_text("# `--a`, b\n# `--a`, b\n" + " ".join(f"[x]({link})" for link in links))
    assert tuple(manual.broken_links(tmp_path / "page.md")) == links[-3:]


@pytest.mark.parametrize(
    "text",
    [
        "    layoutfuzz run --target sm90 \\\n        --budget 5m  # a comment",
        "    layoutfuzz run --target T\n        [--ops covert]",
        "```sh\n$ layoutfuzz run --target sm90 --triton 3.5.0\n```",
        "    layoutfuzz replay corpus/gone",
        "    layoutfuzz replay",
        "Use `layoutfuzz\nminimise`.",
        "| a |\n|---|\n| `pytest -q --emulate sm91` |",
    ],
)
def test_a_wrong_command_is_noticed(text, folder):
    (folder / "page.md").write_text(text)
    (command,) = manual.commands_in(folder / "page.md")
    with pytest.raises((click.UsageError, BadInput)):
        parse(command, optional=True)


def test_a_command_that_parses_and_then_fails_is_noticed(folder, monkeypatch):
    with pytest.raises(AssertionError, match="needs --seed"):
        run(Command("layoutfuzz --no-config run --target sm90 --shard 1/2", "page.md"), folder, monkeypatch)
