"""Takes a case the way that a campaign does, through a real compiler worker and the emulator."""

from contextlib import ExitStack, closing

from layoutfuzz.campaign.checker import Checker
from layoutfuzz.campaign.workshop import Workshop
from layoutfuzz.compiler.client import Compiler, request_for
from layoutfuzz.compiler.messages import Binary, Stage
from layoutfuzz.finding import EMULATOR, Verdict
from layoutfuzz.targets import find_target


class Bench(ExitStack):
    """`triton` is as `--triton` takes it."""

    def __init__(self, triton=None):
        super().__init__()
        self._triton = triton
        self._workshop = self.enter_context(Workshop(EMULATOR, 1, lambda _: None))
        self._compiler = None

    def rig(self, target="sm90"):
        return self._workshop.rig(self._triton, find_target(target))

    @property
    def compiler(self):
        if not self._compiler:
            self._compiler = self.enter_context(closing(Compiler(self.rig().compiler)))
        return self._compiler

    def checker(self, target="sm90"):
        return Checker(self.rig(target), self.compiler, None)

    def check(self, case, target="sm90"):
        return self.checker(target).check(case, assemble=False)

    def assert_passes(self, case, target="sm90"):
        outcome = self.check(case, target)
        assert outcome.verdict is Verdict.PASSED, outcome

    def binary(self, case, target="sm90"):
        rig = self.rig(target)
        result = self.compiler.compile(request_for(case, case.kernel(rig.features).module, rig.target, Stage.ASSEMBLY))
        assert isinstance(result, Binary), result
        return result
