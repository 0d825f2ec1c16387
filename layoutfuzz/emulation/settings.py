"""How a user's program is emulated. The command line and pytest read this module, so it imports nothing slow."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from layoutfuzz.errors import BadInput, unknown

KINDS = ("fault", "race", "hang", "wrong-result", "no-longer-compiles")
FOLDER = Path("layoutfuzz-differences")


@dataclass(frozen=True)
class Suppression:
    kernel: str  # a name, or a pattern such as `attn_*`
    kind: str

    @classmethod
    def parse(cls, text: str) -> "Suppression":
        kernel, colon, kind = (part.strip() for part in str(text).rpartition(":"))
        if not (kernel and colon):
            raise BadInput(f"cannot suppress {text!r}; write a kernel and a kind, such as matmul:race")
        if kind not in KINDS:
            raise unknown("kind of alarm", kind, KINDS)
        return cls(kernel, kind)

    def covers(self, kernel: str, kind: str) -> bool:
        return kind == self.kind and fnmatchcase(kernel, self.kernel)


@dataclass(frozen=True)
class Settings:
    """Each field is the option of `layoutfuzz emulate` with that name."""

    target: str
    triton: str | None = None
    against: str | None = None
    keep_going: bool = False
    suppress: tuple[str, ...] = ()
    autotune: str = "all"
    seed: int = 0
    save: Path = FOLDER

    @property
    def configurations(self) -> int | None:
        """How many of an autotuned kernel's are run."""
        if self.autotune in ("all", "first"):
            return 1 if self.autotune == "first" else None
        if not (self.autotune.isascii() and self.autotune.isdigit() and 0 < float(self.autotune) < 1e9):
            raise BadInput(f"cannot autotune {self.autotune!r}; say all, first, or how many configurations to sample")
        return int(self.autotune)
