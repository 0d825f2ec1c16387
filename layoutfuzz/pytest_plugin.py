"""`pytest --emulate sm90`. pytest loads this in every run, so without the option it imports and changes nothing."""

import pickle
import sys
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from layoutfuzz.emulation.program import Emulated
    from layoutfuzz.emulation.settings import Settings

NAME, MARK = "layoutfuzz-emulation", "emulate_suppress"
# Each is the option of `layoutfuzz emulate` with that name.
_OPTIONS: dict[str, dict[str, Any]] = {
    "triton": {"metavar": "VERSION|DIR", "help": "The Triton to compile with, if not the installed one."},
    "against": {"metavar": "interpreter|VERSION|DIR", "help": "Compare each launch with this second opinion."},
    "keep-going": {"action": "store_true", "help": "Let a test go on after a fault. It still fails."},
    "suppress": {"metavar": "KERNEL:KIND", "action": "append", "help": "Let an alarm pass, such as matmul:race."},
    "autotune": {"metavar": "all|first|N", "help": "Which configurations of an autotuned kernel to run."},
    "seed": {"metavar": "S", "type": int, "help": "Picks the N configurations."},
    "save": {"metavar": "DIR", "type": Path, "help": "Where a difference's script goes."},
    "json": {"metavar": "FILE", "type": Path, "help": "Write the table and the alarms as JSON."},
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("layoutfuzz")
    group.addoption(
        "--emulate",
        metavar="TARGET",
        dest="layoutfuzz_target",
        help="Run Triton's kernels on layoutfuzz's CPU emulator of this GPU, such as sm90 or gfx942.",
    )
    for name, details in _OPTIONS.items():
        group.addoption(f"--emulate-{name}", dest=f"layoutfuzz_{name.replace('-', '_')}", default=None, **details)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest may ask about the GPU as it is imported."""
    _start(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f'{MARK}("KERNEL:KIND", ...): under --emulate, let these alarms pass')
    _start(config, config.option)  # for a plugin that a conftest has loaded, which is too late for the hook above


def _start(config: pytest.Config, options: Any) -> None:
    prefix = "layoutfuzz_"
    given = {key.removeprefix(prefix): value for key, value in vars(options).items() if key.startswith(prefix)}
    given = {key: value for key, value in given.items() if value is not None}
    if not given or config.pluginmanager.has_plugin(NAME):
        return
    if "target" not in given:
        raise pytest.UsageError(f"--emulate-{min(given).replace('_', '-')} needs --emulate TARGET")
    from layoutfuzz.emulation.program import emulated_program
    from layoutfuzz.errors import BadInput, ToolError

    stack, json_file = ExitStack(), given.pop("json", None)
    config.add_cleanup(stack.close)
    try:
        program = stack.enter_context(emulated_program(_settings(given), partial(print, file=sys.__stderr__)))
    except (BadInput, ToolError) as error:
        raise pytest.UsageError(f"--emulate: {error}") from None
    config.pluginmanager.register(_Emulation(program, json_file and json_file.absolute()), NAME)


def _settings(given: dict[str, Any]) -> "Settings":
    """The defaults are those of `layoutfuzz emulate`, so that one pyproject.toml serves both."""
    from layoutfuzz.cli import defaults
    from layoutfuzz.cli.main import commands
    from layoutfuzz.emulation.settings import Settings

    path = defaults.nearest_file()
    saved = defaults.read_defaults(path, commands).get("emulate", {}) if path else {}
    chosen = {field.name: saved[field.name] for field in fields(Settings) if field.name in saved} | given
    chosen["save"] = Path(chosen.get("save", Settings.save))
    return Settings(**chosen)


class _Emulation:
    def __init__(self, program: "Emulated", json_file: Path | None) -> None:
        self._program = program
        self.watch = program.watch
        self._json_file = json_file
        self._complaint = ""

    def pytest_report_header(self) -> str:
        program = self._program
        against = f", against {program.against}" if program.against else ""
        return f"layoutfuzz: kernels run on the emulator of {program.target}, with Triton {program.build.name}{against}"

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        self.watch.suppress_also(text for mark in item.iter_markers(MARK) for text in mark.args)
        return (yield from self._failing_on_alarms())

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None]:
        return (yield from self._failing_on_alarms())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None]:
        return (yield from self._failing_on_alarms())

    def _failing_on_alarms(self) -> Generator[None]:
        """The test fails as it would by an exception of its own, so `xfail` and the like apply."""
        from layoutfuzz.emulation.watch import LaunchFault
        from layoutfuzz.report.launches import alarm_lines

        __tracebackhide__ = True
        own: BaseException | None = None
        try:
            yield
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            own = error
        alarms = self.watch.take_alarms()
        # An alarm that has stopped the test needs no second exception.
        if alarms and not isinstance(own, LaunchFault):
            text = "\n".join(line for alarm in alarms for line in alarm_lines(alarm))
            raise LaunchFault(alarms[0].kind, text) from own
        if own:
            raise own

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """Under pytest-xdist, each worker has kept a tally of its own."""
        if sent := getattr(node, "workeroutput", {}).get(NAME):
            self.watch.tally.add(pickle.loads(sent))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        from layoutfuzz.cli.output import Reports, json_text
        from layoutfuzz.report.launches import as_json

        tally = self.watch.tally
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output[NAME] = pickle.dumps(tally)
            return
        reports = Reports()
        reports.write(self._json_file, lambda: json_text(as_json(self._program)))
        if session.exitstatus != pytest.ExitCode.OK or session.config.option.collectonly:
            return
        if self.watch.take_alarms():  # from collection, with no test after it
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif self._program.against and not tally.compared:
            self._complaint = "nothing was checked: no launch was compared"
        if self._complaint or reports.failed:
            session.exitstatus = pytest.ExitCode.INTERNAL_ERROR  # 3, as from `layoutfuzz emulate`

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        from layoutfuzz.report.launches import as_lines

        if lines := [*as_lines(self._program), *filter(None, [self._complaint])]:
            terminalreporter.section("layoutfuzz")
            for line in lines:
                terminalreporter.line(line)
