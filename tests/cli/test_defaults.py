import json
from contextlib import suppress
from dataclasses import asdict

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from layoutfuzz.campaign.fuzzing import Budget
from layoutfuzz.cli.defaults import FILE, MAX_FILE_BYTES, read_defaults
from layoutfuzz.cli.main import commands
from layoutfuzz.errors import BadInput, ToolError
from tests.support.in_process import invoke

STOPPED = 3
SAMPLE = """\
[tool.layoutfuzz]
jobs = 3
ignore_known = true

[tool.layoutfuzz.run]
jobs = 5
target = "sm80"
time = "2m"
ops = ["convert", "reduce"]
corpus = "my corpus"
"""


@pytest.fixture
def called(monkeypatch):
    """The settings that a command comes to. It is stopped there."""
    seen = {}

    def stop(settings, *_):
        seen.update(asdict(settings))
        raise ToolError("stopped")

    for work in ("running.run_campaign", "replaying.replay_entries", "measuring.Measurement"):
        monkeypatch.setattr(f"layoutfuzz.campaign.{work}", stop)
    return seen


def defaults(folder, content, group=commands):
    (folder / FILE).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_defaults(folder / FILE, group)


def test_the_nearest_file_gives_defaults_and_flags_override_them(tmp_path, called):
    project = tmp_path / "a project"
    (project / "deep").mkdir(parents=True)
    (tmp_path / FILE).write_text("[tool.layoutfuzz]\nseed = 7")
    (project / FILE).write_text(SAMPLE)
    assert invoke(project / "deep", "run", "--target", "sm90").status == STOPPED
    wanted = {
        "target": "sm90",
        "jobs": 5,
        "seconds": 120,
        "ops": ("convert", "reduce"),
        "ignore_known": True,
        "seed": None,
    }
    assert called.items() >= (wanted | {"corpus": project / "my corpus"}).items()
    invoke(project, "replay", ".")
    assert (called["jobs"], called["target"]) == (3, None)
    invoke(project, "--no-config", "run").assert_one_line(2, "--target")


@pytest.mark.parametrize(
    ("lines", "typed", "wanted"),
    [
        ('ops = "scan"', "run --near .", {"ops": None}),
        ('near = "."', "run --ops scan", {"near": (), "ops": ("scan",)}),
        ('cases = 5\ntime = "1m"', "run --guided", {"cases": None, "seconds": 60}),
        ("time = 90", "run", {"seconds": 90}),
        ("time = 1.5", "run", {"seconds": 1.5}),
        ("cases = 2", "run --time 10m", {"cases": None, "seconds": 600}),
        ('time = "1m"', "run --cases 9", {"cases": 9, "seconds": None}),
        ('ops = "scan"', "run --sanitizer consan", {"ops": None}),
        ('sanitizer = "consan"', "run --ops tma", {"sanitizer": "consan"}),
        ("guided = true", "run --cases 5", {"guided": False, "cases": 5}),
        ("", "run --guided --cases 5", {"guided": True, "cases": 5}),
        ('time = "1m"', "coverage .", {"seconds": None}),
        ('time = "1m"\nray = "auto"', "coverage", {"seconds": 60, "ray": None}),
    ],
)
def test_a_default_gives_way_to_an_option_that_it_does_not_go_with(tmp_path, called, lines, typed, wanted):
    (tmp_path / FILE).write_text(f'[tool.layoutfuzz]\ntarget = "sm90"\n{lines}')
    assert invoke(tmp_path, *typed.split()).status == STOPPED
    assert called.items() >= wanted.items()


def test_any_number_of_cases_can_be_counted(tmp_path, called):
    invoke(tmp_path, "run", "--target", "sm90", "--cases", "9" * 30)
    assert Budget(None, called["cases"]).own_cases > 1 << 60


def test_a_build_is_a_folder_beside_the_file_or_a_version(tmp_path):
    (tmp_path / "build").mkdir()
    found = defaults(tmp_path, '[tool.layoutfuzz]\ntriton = "build"\nbaseline = "3.9.0"')
    assert (found["run"]["triton"], found["run"]["baseline"]) == (str(tmp_path / "build"), "3.9.0")
    assert found["bisect"]["builds"] == [str(tmp_path / "build")]


def test_a_command_within_a_group_has_a_table_too(tmp_path):
    found = defaults(tmp_path, "[tool.layoutfuzz]\ndry-run = true\n[tool.layoutfuzz.corpus.prune]\nfixed = true")
    assert found["corpus"] == {"prune": {"dry_run": True, "fixed": True}}


def test_a_new_option_needs_no_code(tmp_path):
    group = click.Group(commands=[click.Command("new", params=[click.Option(["--some-share", "share"], type=float)])])
    assert defaults(tmp_path, "[tool.layoutfuzz]\nsome-share = 0.5", group) == {"new": {"share": 0.5}}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("tagret = 'sm90'", "did you mean target?"),
        ("rnu.seed = 1", "did you mean run?"),
        ("replay.seed = 1", "unknown key in tool.layoutfuzz.replay"),
        ("jobs = '4'", "tool.layoutfuzz.jobs must be a whole number"),
        ("jobs = true", "must be a whole number"),
        ("jobs = 0", "not in the range"),
        ("triton = 3.10", "must be text in quotes"),
        ("engine = 'fast'", "'fast' is not one of"),
        ("time = 'soon'", "not a duration"),
        ('corpus = "a\\u0000"', "zero byte"),
        ("ignore-known = true\nignore_known = true", "keep one"),
        ("jobs =", "not valid TOML"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("a." * 5000 + "a = 1", "dots", id="dotted"),
        pytest.param("#" * MAX_FILE_BYTES, "larger than the limit", id="large"),
    ],
)
def test_a_bad_file_is_named(tmp_path, called, line, words):
    (tmp_path / FILE).write_text(f"[tool.layoutfuzz]\n{line}\n")
    invoke(tmp_path, "run", "--target", "sm90").assert_one_line(2, FILE, words)
    assert not called


@given(
    values=st.fixed_dictionaries(
        {"seed": st.integers(0, 1 << 62), "ignore-known": st.booleans(), "target": st.sampled_from(["sm90", "a #é'"])}
    ),
    order=st.permutations(["seed", "ignore-known", "target"]),
    mark=st.sampled_from(["", "\ufeff"]),
    end=st.sampled_from(["\n", "\r\n", " # note\r\n\r\n"]),
    space=st.sampled_from(["", " ", "\t "]),
)
def test_how_a_file_is_saved_does_not_matter(tmp_path, values, order, mark, end, space):
    lines = ["[tool.layoutfuzz.run]", *(f"{space}{key}{space}={space}{json.dumps(values[key])}" for key in order)]
    wanted = {key.replace("-", "_"): value for key, value in values.items()}
    assert defaults(tmp_path, mark + end.join(lines)) == {"run": wanted}


@given(at=st.integers(0, len(SAMPLE)), cut=st.integers(0, 9), junk=st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused(tmp_path, at, cut, junk):
    with suppress(BadInput):
        found = defaults(tmp_path, SAMPLE.encode()[:at] + junk + SAMPLE.encode()[at + cut :])
        assert set(found.get("run", ())) <= {each.name for each in commands.commands["run"].params}
