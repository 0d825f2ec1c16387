"""The exceptions that cross layers."""

from collections.abc import Iterable
from difflib import get_close_matches

OUT_OF_BOUNDS = "out-of-bounds access"  # a symptom that both engines report


class BadInput(ValueError):
    """The user's arguments or files are wrong: exit status 2."""


class ToolError(RuntimeError):
    """layoutfuzz cannot do its job: exit status 3."""


class Killed(ToolError):
    """A worker is killed from outside again and again, which says nothing about the case that it was given."""


class Invalid(BadInput):
    """A layout, step or case breaks a rule. `path` says where in its JSON."""

    def __init__(self, problem: str, path: str = "") -> None:
        super().__init__(problem, path)
        self.problem = problem
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} {self.problem}".strip()

    def inside(self, parent: str) -> "Invalid":
        separator = "." if parent and self.path and not self.path.startswith("[") else ""
        return Invalid(self.problem, parent + separator + self.path)


class Undefined(Invalid):
    """On these inputs a step has no one right result. `names` are the operands at fault, if not all of them."""

    def __init__(self, problem: str, *names: str) -> None:
        super().__init__(problem)
        self.names = names
        self.step: object = None

    def inside(self, parent: str) -> "Undefined":
        self.path = super().inside(parent).path
        return self


class KernelFault(Exception):
    """A kernel misbehaved while it ran. `kind` is "fault", "race" or "hang"."""

    def __init__(
        self, kind: str, symptom: str, detail: str = "", lines: tuple[int, ...] = (), instructions: tuple[str, ...] = ()
    ) -> None:
        super().__init__(kind, symptom, detail, lines, instructions)
        self.kind = kind
        self.symptom = symptom  # the same words for every fault of one sort
        self.detail = detail
        self.lines = lines  # of the kernel's source
        self.instructions = instructions  # those that race

    def __str__(self) -> str:
        return f"{self.symptom}: {self.detail}" if self.detail else self.symptom


class Unsupported(Exception):
    """The emulator met something that it does not model, so the kernel is neither right nor wrong."""

    line = 0  # of the kernel's source, where that is known
    place = ""  # the same, with the file's name and the line's text

    def __str__(self) -> str:
        return super().__str__() + f", in {self.place}" * bool(self.place)

    def at(self, line: int) -> "Unsupported":
        self.line = self.line or line
        return self


def require(condition: object, path: str, value: object, rule: str) -> None:
    if not condition:
        raise Invalid(f"is {_as_json(value)}; {rule}", path)


def _as_json(value: object) -> str:
    return f"[{', '.join(map(_as_json, value))}]" if isinstance(value, tuple | list) else str(value)


def unknown(what: str, name: str, choices: Iterable[str]) -> BadInput:
    """The error for a name that is not among `choices`, with the nearest one."""
    known = list(choices)
    near = get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {near[0]}? " if near else ""
    return BadInput(f"unknown {what} {name!r}; {hint}choose from {', '.join(known)}")
