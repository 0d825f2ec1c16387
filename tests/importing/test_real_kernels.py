"""A matmul and an attention kernel, compiled by each release into a cache, import and replay."""

from pathlib import Path

import pytest

from layoutfuzz.compiler.builds import locate
from tests.support.command import layoutfuzz, script

KERNELS = Path(__file__).with_name("real_kernels.py")


@pytest.mark.slow
@pytest.mark.parametrize("release", [None, pytest.param("3.6.0", marks=pytest.mark.sweep)])
def test_a_cache_imports_and_replays(tmp_path, release):
    folders = filter(None, [locate(release, print)])
    compiled = script(KERNELS, *folders, TRITON_CACHE_DIR=tmp_path / "cache")
    assert compiled.returncode == 0, compiled.stderr
    imported = layoutfuzz(tmp_path, "import", "cache")
    assert imported.status == 0, imported
    left_out = imported.out.partition("Left out")[2].partition("Added")[0].splitlines()[1:]
    assert {line.split()[1] for line in left_out} == {"tt.dot:", "ttng.warp_group_dot:", "tt.trans:"}
    replayed = layoutfuzz(tmp_path, "replay", "corpus", "--engine", "emulator", *["--triton", release] * bool(release))
    assert (replayed.status, set(replayed.outcomes)) == (0, {"passing"})
    assert {each["target"] for each in replayed.report["entries"]} == {"sm90", "gfx942"}
    assert set(replayed.report["by_operation"]) == {"convert", "shared", "async-copy", "reduce"}
