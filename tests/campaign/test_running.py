from dataclasses import fields

import pytest

from layoutfuzz.campaign.running import run_campaign
from layoutfuzz.campaign.settings import ReplaySettings, Settings
from layoutfuzz.cli.replay import replay
from layoutfuzz.cli.run import run
from layoutfuzz.errors import BadInput
from layoutfuzz.outcome import Verdict


def test_a_campaign_runs_from_python_and_prints_nothing(tmp_path, capfd):
    result = run_campaign(Settings(ops=("convert",), cases=2, seed=1, jobs=1, engine="emulator", corpus=tmp_path))
    assert (result.tally.counts, result.new_findings, result.error) == ({Verdict.PASSED: 2}, [], None)
    assert capfd.readouterr() == ("", "")


def test_settings_that_do_not_go_together_are_refused_before_anything_is_written(tmp_path):
    with pytest.raises(BadInput, match="needs --seed"):
        run_campaign(Settings(shard=(1, 2), corpus=tmp_path / "corpus"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("command", "record"), [(run, Settings), (replay, ReplaySettings)])
def test_each_option_is_a_field_and_each_field_an_option(command, record):
    reports = {"json_file", "junit_file", "html_file"}
    assert {option.name for option in command.params} - reports == {field.name for field in fields(record)}
