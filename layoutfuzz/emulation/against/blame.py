"""Which passes of the compiler a failing launch needs, and which known bugs need the same."""

from functools import cache

from layoutfuzz.compiler.passes import without_enablers
from layoutfuzz.emulation.against.judge import Judgement, Trial
from layoutfuzz.emulation.against.recording import Question
from layoutfuzz.program.language import Language
from layoutfuzz.store import corpus
from layoutfuzz.store.entry import Entry


def blame(trial: Trial, judgement: Judgement) -> list[str] | None:
    """Those without which it is right. None if it is right anyway, once it is compiled apart from its program."""
    assert judgement.suspect
    recording = trial.recording
    whole = trial.ask(judgement.suspect, Question(recording.program, recording, left_out=frozenset()))
    if whole.obstacle or judgement.is_cured(whole):
        return None
    # Without some passes the code comes out the same in the end, and need not be run again.
    cures, at_work = {whole.code: False}, {}
    for name in whole.passes:
        question = Question(recording.program, recording, left_out=frozenset([name]), seen=frozenset(cures))
        answer = trial.ask(judgement.suspect, question)
        if not answer.obstacle and cures.setdefault(answer.code, judgement.is_cured(answer)):
            at_work[name] = answer.passes
    return list(without_enablers(list(at_work), at_work.get))


def known_causes(
    entries: list[Entry], kind: str, passes: list[str], language: Language, build: str, target: str
) -> list[str]:
    """The titles of those that fail alike on this build. In a large kernel, more passes may cure the same bug."""

    def is_alike(entry: Entry) -> bool:
        record = entry.record_for(build, target)
        if not (entry.finding and record and record.kind == kind and entry.case.language is language):
            return False
        return set(entry.finding.passes) <= set(passes) and bool(entry.finding.passes) == bool(passes)

    return sorted({entry.cause or entry.id for entry in entries if is_alike(entry)})


@cache
def shipped_entries() -> list[Entry]:
    return [saved.entry for saved in corpus.load([corpus.shipped_folder()], evaluate=False).entries]
