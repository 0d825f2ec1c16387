"""Runs each launch of a user's program, gets any second opinion, and decides what an alarm does."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from triton.runtime.errors import OutOfResources

from layoutfuzz.compiler.launchable import Call, Variant
from layoutfuzz.compiler.tuning import Tuning
from layoutfuzz.emulation.against.blame import blame, known_causes, shipped_entries
from layoutfuzz.emulation.against.judge import Judgement, Opinions, Trial, Verdict
from layoutfuzz.emulation.against.recorder import record, record_program
from layoutfuzz.emulation.against.recording import Answer
from layoutfuzz.emulation.against.script import write_script
from layoutfuzz.emulation.against.service import reason
from layoutfuzz.emulation.host import host_bytes
from layoutfuzz.emulation.launch import launch, regions_of
from layoutfuzz.emulation.live import LiveMemory
from layoutfuzz.emulation.settings import Settings, Suppression
from layoutfuzz.emulation.tally import Alarm, Tally
from layoutfuzz.errors import KernelFault, Unsupported
from layoutfuzz.text import counted


class LaunchFault(KernelFault, RuntimeError):
    """Also what a GPU's fault is, so that a script which expects one still catches it."""


class Watch:
    def __init__(self, settings: Settings, opinions: Opinions | None = None) -> None:
        self.settings = settings
        self.opinions = opinions
        self.tuning = Tuning(settings.configurations, settings.seed if settings.autotune.isdigit() else None)
        self.tally = Tally()
        self._recent: dict[tuple[str, str], Alarm] = {}
        self.suppress_also(())
        self._folder = settings.save.absolute()  # the program may change its working folder

    def suppress_also(self, texts: Iterable[str]) -> None:
        """Beside those of the settings, until the next call."""
        self._suppressions = [Suppression.parse(each) for each in (*self.settings.suppress, *texts)]

    def take_alarms(self) -> list[Alarm]:
        """Those since the last call that are not suppressed."""
        recent, self._recent = self._recent, {}
        return list(recent.values())

    def launch(self, call: Call) -> None:
        if self.tuning.would_repeat:
            return
        name = call.binary.name
        try:
            judgement, trial = self._compared(call) if self.opinions else (self._run(call), None)
        except Unsupported as error:
            self.tally.count(name, Verdict.NOT_COMPARED, f"the emulator does not model {error}")
            error.add_note(f"the emulator does not model this; met in {name}, emulated for {call.binary.target.name}")
            raise error.with_traceback(None) from None
        self.tally.count(name, judgement.verdict, judgement.reason)
        fault = judgement.fault
        if not (fault or judgement.difference):
            return
        kind = fault.kind if fault else "wrong-result"
        is_ours = not (self.opinions and judgement.suspect is self.opinions.second)
        stops = fault and is_ours and not (self.settings.keep_going or self._suppresses(name, kind))
        # A program may expect a fault and catch it. That is no alarm, unless the second opinion has none.
        if judgement.suspect or not stops:
            self._raise_alarm(name, kind, partial(self._explain, judgement=judgement, trial=trial))
        if fault and stops:
            stop = LaunchFault(*fault.args)
            stop.add_note(f"a {kind} in {name}, emulated for {call.binary.target.name}{_at(fault.lines)}")
            raise stop from None

    def note_refusal(self, variant: Variant, error: Exception) -> None:
        if not self.opinions or (self.tuning.is_trying and isinstance(error, OutOfResources)):
            return
        name = variant.source.name
        try:
            is_new = self.opinions.second_compiles(record_program(variant))
        except Unsupported:
            is_new = False
        if not is_new:
            self.tally.count(name, Verdict.NOT_COMPARED, f"it does not compile: {reason(error)}")
            return
        self.tally.count(name, Verdict.NO_LONGER_COMPILES)
        second = self.opinions.second

        def explain(alarm: Alarm) -> None:
            alarm.detail, alarm.notes = reason(error), [f"{second} compiles it"]

        self._raise_alarm(name, "no-longer-compiles", explain)

    def _run(self, call: Call, live: LiveMemory | None = None) -> Judgement:
        try:
            launch(call.binary, call.arguments, call.grid, live)
        except KernelFault as fault:
            return Judgement(Verdict.FAULTS, fault=fault)
        return Judgement(Verdict.RAN)

    def _compared(self, call: Call) -> tuple[Judgement, Trial | None]:
        assert self.opinions
        before = {region.address: region.data.copy() for region in regions_of(call.arguments)}
        live, start = LiveMemory(keeps_copies=True), time.monotonic()
        alone = self._run(call, live)
        seconds = time.monotonic() - start
        ignores_races = self._suppresses(call.binary.name, "race")
        if ignores_races and alone.fault and alone.fault.kind == "race":
            self._raise_alarm(call.binary.name, "race", partial(self._explain, judgement=alone, trial=None))
            alone = Judgement(Verdict.RAN)
        try:
            recording = replace(record(call, before, live.copies), ignores_races=ignores_races)
        except Exception as error:  # a kernel's constants and globals can be anything
            return alone if alone.fault else Judgement(Verdict.NOT_COMPARED, reason(error)), None
        after = {low: host_bytes(low, low + len(data), False) for low, data in recording.memory.items()}
        ours = Answer(fault=alone.fault) if alone.fault else Answer(after)
        trial = Trial(self.opinions, recording, ours, call.binary.assembly, seconds)
        return trial.judge(), trial

    def _suppresses(self, kernel: str, kind: str) -> bool:
        return any(each.covers(kernel, kind) for each in self._suppressions)

    def _raise_alarm(self, kernel: str, kind: str, explain: Callable[[Alarm], None]) -> None:
        key = kernel, kind, self._suppresses(kernel, kind)
        if key not in self.tally.alarms:
            self.tally.alarms[key] = Alarm(kernel, kind, "", suppressed=key[2])
            explain(self.tally.alarms[key])
        alarm = self.tally.alarms[key]
        alarm.launches += 1
        if not alarm.suppressed:
            self._recent[kernel, kind] = alarm

    def _explain(self, alarm: Alarm, judgement: Judgement, trial: Trial | None) -> None:
        fault, difference, suspect = judgement.fault, judgement.difference, judgement.suspect
        if fault:
            # The second opinion's lines are those of a copy.
            is_ours = not trial or fault is trial.ours.fault
            alarm.detail = f"{fault}{_at(fault.lines) * is_ours}"
        elif difference:
            alarm.detail = f"{difference}; {counted(len(difference.offsets), 'element')} wrong"
        alarm.notes = [judgement.reason] * bool(judgement.reason)
        if not (trial and suspect) or alarm.suppressed:
            return
        alarm.triton, target = suspect.build, trial.recording.program.target.name
        alarm.passes = blame(trial, judgement)
        if alarm.passes is not None:
            language = trial.recording.program.language
            alarm.known = known_causes(shipped_entries(), alarm.kind, alarm.passes, language, suspect.build, target)
        if trial.recording.has_addresses:
            alarm.notes.append("it has no script, since its inputs hold addresses of this process")
            return
        summary = f"{alarm.kind} in {alarm.kernel} on {target}, with Triton {suspect.build}: {alarm.detail}"
        try:
            alarm.script = _shown(write_script(self._folder, trial.recording, difference, summary))
        except OSError as error:
            alarm.notes.append(f"cannot write its script into {self._folder}: {error.strerror}")


def _at(lines: Iterable[int]) -> str:
    shown = " and ".join(str(line) for line in dict.fromkeys(lines) if line)
    return f", at line {shown}" if shown else ""


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
