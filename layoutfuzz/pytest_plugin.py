"""`pytest --emulate sm90`. pytest loads this in every run, so without the option it imports and changes nothing."""

from contextlib import ExitStack

import pytest

_TARGET = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("layoutfuzz").addoption(
        "--emulate",
        metavar="TARGET",
        dest="layoutfuzz_target",
        help="Run Triton's kernels on layoutfuzz's CPU emulator of this GPU, such as sm90 or gfx942.",
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest may ask about the GPU as it is imported."""
    _start(early_config, early_config.known_args_namespace.layoutfuzz_target)


def pytest_configure(config: pytest.Config) -> None:
    """For a plugin that a conftest has loaded, which is too late for the hook above."""
    _start(config, config.option.layoutfuzz_target)


def pytest_report_header(config: pytest.Config) -> list[str]:
    return [f"layoutfuzz: kernels run on the emulator of {config.stash[_TARGET]}"] if _TARGET in config.stash else []


def _start(config: pytest.Config, name: str | None) -> None:
    if name is None or _TARGET in config.stash:
        return
    from layoutfuzz.errors import BadInput
    from layoutfuzz.targets import find_target

    stack = ExitStack()
    config.add_cleanup(stack.close)
    try:
        config.stash[_TARGET] = find_target(name).name
        from layoutfuzz.emulation.session import emulated_program

        stack.enter_context(emulated_program(name))
    except (BadInput, ImportError) as error:
        raise pytest.UsageError(f"--emulate: {error}") from None
