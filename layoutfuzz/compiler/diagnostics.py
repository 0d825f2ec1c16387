"""Tells a crash from a clean refusal, and both from a mistake in our own kernel text.

A failed assertion and a clean refusal raise the same exception, so only what native code printed can decide.
"""

import json
import re
from collections.abc import Iterator

from layoutfuzz.compiler.messages import Crash, PassRun, Rejection
from layoutfuzz.compiler.stages import ASSEMBLER_STAGES, FRONT_END
from layoutfuzz.errors import ToolError
from layoutfuzz.processes import Died
from layoutfuzz.program.language import Language

SOURCE_NAME = "kernel.py"
STAGE_MARK = "layoutfuzz stage: "
PASS_MARK = "layoutfuzz pass: "
MAX_DETAIL = 600

_ASSERTION = re.compile(r"(?P<file>[\w.+-]+):(?P<line>\d+): .*?Assertion `(?P<condition>.*)' failed")
_FATAL = re.compile(r"LLVM ERROR: .*|UNREACHABLE executed.*|terminate called .*(\n\s*what\(\).*)?")
_ERROR = re.compile(r"^(?:.*?[:)] )?error: (.*)", re.MULTILINE)
_PTXAS = re.compile(r"^ptxas.*?(?:error|fatal)\s*: (.*)", re.MULTILINE)
_MISSING_TOOL = "RuntimeError: Cannot find "  # such as ptxas
_PIPELINE_FAILED = "Failures have been detected while processing an MLIR pass pipeline"
_SIGNAL_IN_PASS = "A signal was caught while processing the MLIR module"
# We write no operation of these dialects, and name no result type: the compiler made what the verifier refuses.
_OWN_INVALID_IR = re.compile(r"^'(?!tt|gluon|amdg)\w+\.[\w.]+' op |inferred type|^operand #\d+ does not dominate")
# In plain Triton we write no IR at all, so only words such as these make an error after the front end a refusal.
_DELIBERATE = re.compile(r"not (yet |currently )?(support|implement)|unsupported|only support|\bNYI\b", re.IGNORECASE)
_BAD_CALL = re.compile(
    r"unexpected keyword argument|required positional argument|positional arguments? but|unsupported operand"
)


def of_death(death: Died) -> Crash:
    return _native_crash(death.log) or _crash(f"{death} in {stage_of(death.log)}", _last_words(death.log), death.log)


def of_exception(error: Exception, log: str, language: Language = Language.GLUON) -> Rejection | Crash:
    if crash := _native_crash(log):
        return crash
    *_, cause = _causes(error)
    said = f"{type(cause).__name__}: {getattr(cause, 'error_message', None) or cause}".strip()
    errors = [text for text in _ERROR.findall(log) if not text.startswith(_PIPELINE_FAILED)]
    if isinstance(cause, MemoryError):
        return _crash(f"out of memory in {stage_of(log)}", said, log)
    if isinstance(cause, OSError) or said.startswith(_MISSING_TOOL):
        raise ToolError(f"the compiler cannot work on this machine: {said}")
    if ptxas := _PTXAS.search(str(error)):
        return _crash(f"ptxas: {generalise(ptxas[1])}", ptxas[1], log)
    if errors and _OWN_INVALID_IR.search(errors[0]):
        return _crash(f"invalid IR: {generalise(errors[0])}", errors[0], log)
    if errors and stage_of(log) in ASSEMBLER_STAGES:
        return _crash(f"assembler: {generalise(errors[0])}", errors[0], log)
    if errors and language is Language.TRITON and stage_of(log) != FRONT_END and not _DELIBERATE.search(errors[0]):
        return _crash(f"invalid IR: {generalise(errors[0])}", errors[0], log)
    if errors:
        return Rejection(generalise(errors[0]))
    if stage_of(log) != FRONT_END:
        return _crash(f"{generalise(said)} in {stage_of(log)}", said, log)
    if isinstance(cause, NameError | SyntaxError | AttributeError) or _BAD_CALL.search(said) or "NameError" in said:
        raise ToolError(f"layoutfuzz wrote a kernel that this Triton cannot read: {said}\n{error}")
    # Gluon checks some arguments with `assert` and a message. Any other error without words is no diagnostic.
    if isinstance(cause, LookupError | ArithmeticError) or not str(cause):
        return _crash(f"{generalise(said)} in {FRONT_END}", str(error), log)
    return Rejection(generalise(said))


def generalise(message: str) -> str:
    """The first line, less the types, layouts and numbers that differ from case to case."""
    text = message.strip().partition("\n")[0]
    text = re.sub(r"(?<!\w)'(?![\w]+\.[\w.]+')[^']*'", "_", text)
    previous = None
    while text != previous:
        previous, text = text, re.sub(r"<[^<>]*>|\[[^\[\]]*\]|(?<=Layout)\([^()]*\)|\{[^{}]*\}", "", text)
    text = re.sub(r"\w+Layout\b|#[a-z][\w.]*|\b(?:[iuf]|fp|bf|u?int)\d+\w*", "_", text)
    return re.sub(r"\s+", " ", re.sub(r"\d+", "N", text)).strip()[:200]


def _native_crash(log: str) -> Crash | None:
    if found := _ASSERTION.search(log):
        # Line numbers move between releases; the file and the condition do not.
        said = f"assertion `{found['condition']}` failed in {found['file']}"
        return _crash(said, f"{said}:{found['line']}", log)
    if found := _FATAL.search(log):
        said = re.sub(r"/\S*/", "", " ".join(found[0].split()))
        return _crash(generalise(said), said, log)
    if _SIGNAL_IN_PASS in log:
        return _crash(f"a pass was killed by a signal in {stage_of(log)}", _last_words(log), log)
    return None


def _crash(symptom: str, detail: str, log: str) -> Crash:
    lines = tuple(map(int, re.findall(rf"^{re.escape(SOURCE_NAME)}:(\d+):\d+: error", log, re.MULTILINE)[:1]))
    run = json.loads(log.rpartition(PASS_MARK)[2].partition("\n")[0]) if PASS_MARK in log else None
    in_assembler = stage_of(log) in ASSEMBLER_STAGES
    return Crash(symptom, (detail or symptom)[:MAX_DETAIL], lines, in_assembler, in_pass=run and PassRun(**run))


def stage_of(log: str) -> str:
    return log.rpartition(STAGE_MARK)[2].partition("\n")[0] if STAGE_MARK in log else "start-up"


def _last_words(log: str) -> str:
    errors = _ERROR.findall(log.rpartition(STAGE_MARK)[2])
    return errors[0] if errors and _SIGNAL_IN_PASS not in errors[0] else ""


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
