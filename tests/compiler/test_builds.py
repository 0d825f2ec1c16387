import re

import pytest

from layoutfuzz.compiler import builds
from layoutfuzz.errors import BadInput, ToolError


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def wheel(folder, tag="cp311-cp311-manylinux_2_28_x86_64"):
    package, information = folder / "triton", folder / "triton-3.9.0.dist-info"
    for each in (package, information):
        each.mkdir(parents=True)
    (package / "__init__.py").write_text("__version__ = '3.9.0'\n")
    (information / "WHEEL").write_text(f"Tag: {tag}\n")
    (information / "RECORD").write_text(f"triton/__init__.py,{builds._digest(package / '__init__.py')},22\n")
    return package


def test_only_an_unchanged_wheel_is_a_release(tmp_path):
    package = wheel(tmp_path)
    (package / "__pycache__").mkdir()
    (package / "__pycache__" / "x.pyc").write_text("")
    assert builds.build_name(package, "3.9.0") == "3.9.0"
    names = set()
    for patch in ("a", "bb"):
        (package / "__init__.py").write_text(patch)
        names.add(builds.build_name(package, "3.9.0"))
    assert len(names) == 2
    assert all(re.fullmatch(r"3\.9\.0\+[0-9a-f]{10}", name) for name in names)


def test_a_wheel_built_from_source_is_no_release(tmp_path):
    assert "+" in builds.build_name(wheel(tmp_path, "cp311-cp311-linux_x86_64"), "3.9.0")


def test_a_folder_may_hold_the_package_or_be_a_checkout(tmp_path):
    package = wheel(tmp_path / "python")
    for given in (tmp_path, package.parent, package):
        assert builds.locate(str(given), print) == package.parent


@pytest.mark.parametrize(("wanted", "words"), [("3.5.1", "too old"), ("nowhere", "neither a Triton version")])
def test_a_bad_choice_is_bad_input(wanted, words):
    with pytest.raises(BadInput, match=words):
        builds.locate(wanted, print)


def test_a_release_that_cannot_be_had_leaves_nothing_behind(monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    said = []
    with pytest.raises(ToolError, match=r"cannot install Triton 99\.0\.0"):
        builds.locate("99.0.0", said.append)
    assert "Installing" in said[0]
    assert not list(builds.cache_folder().iterdir())


def test_loading_another_triton_than_the_one_asked_for_stops_the_run(tmp_path):
    with pytest.raises(ToolError, match="but Python loaded"):
        builds.identify(str(wheel(tmp_path / "other")), "3.9.0", tmp_path / "wanted")
