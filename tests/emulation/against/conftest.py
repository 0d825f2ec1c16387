from contextlib import contextmanager
from pathlib import Path

import pytest
import triton

from layoutfuzz.emulation.against.judge import Opinions
from layoutfuzz.emulation.session import watched
from layoutfuzz.emulation.settings import Settings
from layoutfuzz.emulation.watch import Watch

INSTALLED = Path(triton.__file__).parents[1]


@pytest.fixture(scope="session")
def interpreter():
    yield (opinions := Opinions.of(INSTALLED, None))
    opinions.close()


@pytest.fixture
def against(interpreter, tmp_path):
    """A block that gives its tally. The second opinion is the interpreter, or the build in the folder `other`."""

    @contextmanager
    def block(target="sm90", other=None, **settings):
        opinions = Opinions(Opinions.of(INSTALLED, other).second, interpreter.own, interpreter.interpreter)
        opinions = opinions if other else interpreter
        watch = Watch(Settings(target, save=tmp_path, **settings), opinions)
        try:
            with watched(target, watch):
                yield watch.tally
        finally:
            if other:
                opinions.second.close()

    return block
