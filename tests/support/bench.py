"""Takes a case the way that a campaign does, through a real compiler worker and the emulator."""

from contextlib import ExitStack, closing

from layoutfuzz.check.checker import Checker
from layoutfuzz.compiler.client import Compiler, request_for
from layoutfuzz.compiler.messages import Binary, Stage
from layoutfuzz.outcome import EMULATOR, Verdict
from layoutfuzz.targets import find_target
from layoutfuzz.workers.servers import Servers


class Bench(ExitStack):
    """`triton` is as `--triton` takes it."""

    def __init__(self, triton=None):
        super().__init__()
        self._triton = triton
        self._servers = self.enter_context(Servers(EMULATOR, 1, lambda _: None))
        self._compiler = None

    def setup(self, target="sm90"):
        return self._servers.setup(self._triton, find_target(target))

    @property
    def compiler(self):
        if not self._compiler:
            self._compiler = self.enter_context(closing(Compiler(self.setup().compiler)))
        return self._compiler

    def checker(self, target="sm90"):
        return Checker(self.setup(target), self.compiler, None)

    def check(self, case, target="sm90"):
        return self.checker(target).check(case, assemble=False)

    def assert_passes(self, case, target="sm90"):
        outcome = self.check(case, target)
        assert outcome.verdict is Verdict.PASSED, outcome

    def binary(self, case, target="sm90"):
        setup = self.setup(target)
        result = self.compiler.compile(
            request_for(case, case.kernel(setup.features).module, setup.target, Stage.ASSEMBLY)
        )
        assert isinstance(result, Binary), result
        return result
