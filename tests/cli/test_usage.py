"""Bad input gets one line, and never a traceback."""

import subprocess
import sys

import click
import pytest

from layoutfuzz.cli.options import parse_duration
from layoutfuzz.cli.status import ExitStatus
from tests.support.command import environment, layoutfuzz

RUN = ("run", "--target", "sm90")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("run", "--target", "sm91"), "did you mean sm90?"),
        ((*RUN, "--ops", "convert,redcue"), "did you mean reduce?"),
        ((*RUN, "--time", "soon"), "not a duration"),
        ((*RUN, "--cases", "0"), "--cases"),
        ((*RUN, "--triton", "nowhere"), "neither a Triton version"),
        ((*RUN, "--triton", "~no-such-user/triton"), "neither a Triton version"),
        (("run",), "--target"),
        (("replay", "nowhere"), "does not exist"),
        (("accept", "."), "there is no case.json"),
    ],
)
def test_bad_usage(tmp_path, arguments, words):
    layoutfuzz(tmp_path, *arguments).assert_one_line(2, words)


def test_no_gpu_for_the_gpu_engine(tmp_path):
    done = layoutfuzz(tmp_path, *RUN, "--engine", "gpu", CUDA_VISIBLE_DEVICES="")
    done.assert_one_line(3, "needs an sm90 GPU")


def test_a_triton_that_does_not_import(tmp_path):
    (tmp_path / "triton").mkdir()
    (tmp_path / "triton" / "__init__.py").write_text("raise ImportError('not built')")
    layoutfuzz(tmp_path, *RUN, "--triton", tmp_path).assert_one_line(3, "not built")


def test_an_empty_corpus_is_no_pass(tmp_path):
    layoutfuzz(tmp_path, "replay", ".").assert_one_line(3, "nothing was checked")


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("60s", 60), ("1.5m", 90), ("1h30m", 5400), ("2 MIN", 120)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "0s", "-1s", "1x", "1..2", "nan", "s"])
def test_bad_durations(text):
    with pytest.raises(click.BadParameter):
        parse_duration(text)


def test_the_first_status_that_applies_wins():
    reasons = dict.fromkeys(("interrupted", "new", "bad", "error"), True)
    for reason, status in zip(list(reasons), (130, 1, 2, 3), strict=True):
        assert ExitStatus.first_of(**reasons) == status
        del reasons[reason]
    assert ExitStatus.first_of() == 0


def test_help_loads_nothing_heavy():
    program = "import sys, layoutfuzz.cli.main; print({'numpy', 'triton', 'hypothesis', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], env=environment(), text=True) == "set()\n"
