"""An installed copy, far from the checkout, does the main job and knows the shipped bugs."""

import json
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support.command import ROOT

pytestmark = pytest.mark.slow


def wheel(folder):
    """Built from the source archive, so that is tested too."""
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


def install(source, home):
    """The dependencies are borrowed by a path file, which leaves the editable layoutfuzz beside them unseen."""
    venv.create(home)
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [home / "bin/python", "-m", "pip", "install", "--quiet", "--no-deps", "--ignore-installed"]
    subprocess.run([*pip, source], check=True, cwd=home)
    return home / "bin/layoutfuzz"


@pytest.mark.parametrize("source", [wheel, pytest.param(git_url, marks=pytest.mark.sweep)])
def test_a_run_from_an_empty_folder_reports_misaligned_padding_as_known(tmp_path, source):
    command, empty = install(source(tmp_path / "dist"), tmp_path / "venv"), tmp_path / "empty"
    empty.mkdir()
    arguments = ["run", "--target", "sm90", "--ops", "shared", "--seed", "1", "--cases", "15", "--json", "run.json"]
    done = subprocess.run([command, *arguments], cwd=empty, env={"HOME": tmp_path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    (fault,) = (each for each in json.loads((empty / "run.json").read_text())["findings"] if each["kind"] == "fault")
    assert (fault["known"], fault["op"]) == (True, "shared")
    assert "Padded" in fault["case"]
    assert (empty / fault["path"]).resolve().is_relative_to(tmp_path / "venv")
    assert sorted(path.name for path in empty.rglob("*")) == ["corpus", "run.json"]
