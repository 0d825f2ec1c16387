"""From a launch's result and a second opinion's to a verdict, with the evidence for it."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, partial
from pathlib import Path

from layoutfuzz.emulation.against import samples
from layoutfuzz.emulation.against.opinion import Opinion
from layoutfuzz.emulation.against.recording import Answer, Memory, Program, Question, Recording
from layoutfuzz.emulation.against.tolerance import Difference, Tolerance, is_close
from layoutfuzz.errors import KernelFault

LEAST_SECONDS, SLOWDOWN = 120, 50  # a second opinion gets this long, and this many times what the launch took
_RANDOM = re.compile(r"\b(rand(int|n)?(4x)?|philox\w*)\(")
_CLOCK = re.compile(r"%(globaltimer|clock|smid)|s[._]mem(real)?time|readcyclecounter|sendmsg[._]rtn")


class Verdict(StrEnum):
    """A kernel's is the first of these that one of its launches has."""

    DIFFERS = "differs"
    ONE_SIDE = "faults on one side"
    NO_LONGER_COMPILES = "no longer compiles"
    FAULTS = "faults"  # on both sides, or with no second opinion
    NOT_COMPARED = "not compared"
    SAME = "same"
    RAN = "ran"  # without `--against`


@dataclass(frozen=True)
class Opinions:
    second: Opinion
    own: Opinion  # the build under test, for leaving out passes
    interpreter: Opinion  # that of the build under test

    @classmethod
    def of(cls, own: Path, other: Path | None) -> "Opinions":
        interpreter = Opinion(own, interprets=True)
        return cls(Opinion(other) if other else interpreter, Opinion(own), interpreter)

    def close(self) -> None:
        for opinion in (self.second, self.own, self.interpreter):
            opinion.close()

    def second_compiles(self, program: Program) -> bool:
        return not self.second.interprets and not self.second.ask(Question(program), LEAST_SECONDS).obstacle


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str = ""  # why nothing was compared, or who else agrees
    suspect: Opinion | None = None  # the build that is taken to be wrong
    fault: KernelFault | None = None
    difference: Difference | None = None
    is_cured: Callable[[Answer], bool] = field(default=lambda _: False)


@dataclass
class Trial:
    """One launch. `ours` is what the build under test made of it."""

    opinions: Opinions
    recording: Recording
    ours: Answer
    assembly: str
    seconds: float

    def ask(self, opinion: Opinion, question: Question) -> Answer:
        return opinion.ask(question, LEAST_SECONDS + SLOWDOWN * self.seconds)

    def judge(self) -> Judgement:
        second, ours, theirs = self.opinions.second, self.ours, self._theirs
        if ours.fault:
            if theirs.memory is None:
                return Judgement(Verdict.FAULTS, f"{second} also faults" if theirs.fault else "", fault=ours.fault)
            cured = partial(self._agrees, theirs.memory)
            return Judgement(Verdict.ONE_SIDE, f"{second} runs it cleanly", self.opinions.own, ours.fault, None, cured)
        assert ours.memory is not None
        # The compiler drops a load whose value is unused, and the interpreter does not.
        if theirs.fault and not second.interprets:
            cured = partial(self._agrees, ours.memory)
            return Judgement(
                Verdict.ONE_SIDE, f"{self.opinions.own} runs it cleanly", second, theirs.fault, None, cured
            )
        if theirs.memory is None:
            return Judgement(Verdict.NOT_COMPARED, f"{second} cannot run it: {theirs.fault or theirs.obstacle}")
        if self._are_same(ours.memory, theirs.memory):
            return Judgement(Verdict.SAME)
        return self._judge_difference(ours.memory, theirs.memory)

    def _judge_difference(self, ours: Memory, theirs: Memory) -> Judgement:
        second, own, third = self.opinions.second, self.opinions.own, self._interpreted
        module = self.recording.program.module
        if (third.contended or third.memory is None) and _uses_an_atomics_result(module):
            return Judgement(Verdict.NOT_COMPARED, "its result differs, but may rest on the order of its atomics")
        if _CLOCK.search(self.assembly):
            return Judgement(Verdict.NOT_COMPARED, "its result differs, but may rest on a clock")
        if third.memory is not None and self._tolerance.lacks_samples:
            return Judgement(Verdict.NOT_COMPARED, "its result differs, but may rest on an undefined value")
        sides_with_us = third.memory is not None and self._are_same(ours, third.memory)
        if not second.interprets and _RANDOM.search(module) and (sides_with_us or third.memory is None):
            return Judgement(Verdict.NOT_COMPARED, "it draws random numbers, which may differ between builds")
        suspect, right, wrong, expected = (second, own, theirs, ours) if sides_with_us else (own, second, ours, theirs)
        reason = f"the expected value is that of {right}"
        if not second.interprets and third.memory is not None and self._are_same(expected, third.memory):
            reason += ", and the interpreter agrees"
        difference = self._tolerance.difference(wrong, expected) or self._tolerance.difference(expected, wrong)
        return Judgement(Verdict.DIFFERS, reason, suspect, None, difference, partial(self._agrees, expected))

    def _agrees(self, expected: Memory, answer: Answer) -> bool:
        return answer.memory is not None and self._are_same(answer.memory, expected)

    def _are_same(self, got: Memory, expected: Memory) -> bool:
        if is_close(self.recording.tensors, got, expected):
            return True
        return not self._tolerance.difference(got, expected, in_full=False)

    @cached_property
    def _theirs(self) -> Answer:
        return self.ask(self.opinions.second, Question(self.recording.program, self.recording))

    @cached_property
    def _interpreted(self) -> Answer:
        if self.opinions.second.interprets:
            return self._theirs
        return self.ask(self.opinions.interpreter, Question(self.recording.program, self.recording))

    @cached_property
    def _tolerance(self) -> Tolerance:
        recording, opinions = self.recording, self.opinions
        if (centre := self._interpreted.memory) is not None and (footprint := self._interpreted.footprint):
            ask = partial(self.ask, opinions.interpreter)
            return Tolerance(recording.tensors, centre, partial(samples.interpreted, recording, footprint, ask))
        opinion, answer = (opinions.own, self.ours) if self._theirs.memory is None else (opinions.second, self._theirs)
        assert answer.memory is not None
        draw = partial(samples.from_blurred_inputs, recording, self.assembly, partial(self.ask, opinion))
        return Tolerance(recording.tensors, answer.memory, draw)


def _uses_an_atomics_result(module: str) -> bool:
    """Such as a ticket from a counter. Samples cannot be trusted to cover every order."""
    nodes = list(ast.walk(ast.parse(module)))
    statements = {node.value for node in nodes if isinstance(node, ast.Expr)}
    calls = (node for node in nodes if isinstance(node, ast.Call) and node not in statements)
    return any(ast.unparse(call.func).rpartition(".")[2].startswith("atomic_") for call in calls)
