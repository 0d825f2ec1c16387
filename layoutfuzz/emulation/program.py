"""Sets a whole process up for a user's script or tests. Triton is imported only once it is known which one."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from layoutfuzz.compiler.builds import Build, identify, import_triton, locate
from layoutfuzz.emulation.against.judge import Opinions
from layoutfuzz.emulation.against.opinion import INTERPRETER
from layoutfuzz.emulation.settings import Settings
from layoutfuzz.errors import BadInput
from layoutfuzz.targets import find_target

if TYPE_CHECKING:
    from layoutfuzz.emulation.watch import Watch


@dataclass(frozen=True)
class Emulated:
    target: str
    build: Build
    against: str | None  # "interpreter", or the name of a build
    watch: "Watch"


@contextmanager
def emulated_program(settings: Settings, say: Callable[[str], None]) -> Iterator[Emulated]:
    """For code that is yet to be imported, and may ask torch about the GPU as soon as it is."""
    target = find_target(settings.target).name
    own, other = locate(settings.triton, say), _locate_second(settings.against, say)
    triton = import_triton(str(own) if own else None)
    build = identify(str(Path(triton.__file__ or "").parent), triton.__version__, own)
    if find_spec("torch"):
        import_module("torch")
    from layoutfuzz.emulation.session import watched
    from layoutfuzz.emulation.watch import Watch

    with ExitStack() as stack:
        opinions = against = None
        if settings.against:
            opinions = Opinions.of(Path(build.path).parent, other)
            stack.callback(opinions.close)
            against = opinions.second.build if other else INTERPRETER
            if other and Path(build.path).resolve() == (other / "triton").resolve():
                raise BadInput(f"Triton {against} is under test, so it is no second opinion; choose one with --triton")
        watch = Watch(settings, opinions)
        stack.enter_context(watched(target, watch))
        yield Emulated(target, build, against, watch)


def _locate_second(against: str | None, say: Callable[[str], None]) -> Path | None:
    try:
        return None if against in (None, INTERPRETER) else locate(against, say)
    except BadInput as error:
        raise BadInput(f"{error}; a second opinion may also be `{INTERPRETER}`") from None
