"""The key that failures are grouped by. It is computed from the case and the symptom, and never saved."""

from dataclasses import dataclass

from layoutfuzz.case import Case
from layoutfuzz.check.modes import mode_behind
from layoutfuzz.outcome import Kind
from layoutfuzz.program.step import Step
from layoutfuzz.program.traits import INCIDENTAL

# Where a failure needs one of these, it is to blame, whatever operations it holds or serves.
_CONTEXTS = ("call", "loop", "view")
_SCRATCH_USERS = {"convert", "shared", "view"}  # the shrinker's plainest ways to touch shared memory
_BUFFER_USERS = {"mma", "async-copy", "tma", "tmem", "pipeline"}
_NAMED_CHECKS = ("assertion `", "LLVM ERROR", "invalid IR", "device assertion")
_INTERPLAY = "several operations"


@dataclass(frozen=True)
class Signature:
    kind: Kind
    symptom: str
    operations: frozenset[str]
    traits: frozenset[str]

    @classmethod
    def of(cls, case: Case, kind: Kind, symptom: str) -> "Signature":
        # AMD's assembler complains of a kernel as a whole, such as of how many arguments it has.
        if symptom.startswith("assembler: "):
            return cls(kind, symptom, frozenset({_INTERPLAY}), frozenset())
        operations, traits = _own_operations(case), case.traits
        contexts = operations.intersection(_CONTEXTS)
        interplay = len(operations - {"view"}) > 1
        if (telling := mode_behind(kind).telling_traits(case, kind)) is not None:
            return cls(kind, symptom, frozenset(operations), telling)
        # Between operations, and in races, what matters is how memory is shared: most layouts would do.
        if interplay or kind is Kind.RACE:
            views = {step.tag for step in case.all_steps if step.operation == "view"}
            traits = traits & {"several CTAs"} | (views if not interplay else set())
        if interplay:
            # Around a call or a loop, or in a race with an asynchronous access, any use of shared memory would do.
            racing = operations & _BUFFER_USERS if kind is Kind.RACE else set()
            operations = contexts - {"view"} or racing or operations - _SCRATCH_USERS
            operations.add(_INTERPLAY)
        elif "view" in operations:
            operations = {"view"}
        return cls(kind, symptom, frozenset(operations), frozenset(traits))

    def has_all_of(self, other: "Signature") -> bool:
        return (self.kind, self.symptom) == (other.kind, other.symptom) and self.traits >= other.traits

    def matches(self, cause: "Signature") -> bool:
        """For a shrunk case. One bug has many minima, so it may keep more traits, if they are incidental.

        Any may be, where the symptom names the check that failed: other traits then only lead to it by another way.
        """
        alike = self.has_all_of(cause) and self.operations == cause.operations
        return alike and (self.symptom.startswith(_NAMED_CHECKS) or self.traits - cause.traits <= INCIDENTAL)


def _own_operations(case: Case) -> set[str]:
    """An operation that works on buffers cannot do without the steps that make, fill and read them."""
    operations = set(case.operations)
    if operations & {"mma", "pipeline"}:
        operations.discard("tmem")
    return operations - {"shared", "view"} if operations & _BUFFER_USERS else operations


def blamed_operation(case: Case, steps: tuple[Step, ...], among: frozenset[str] | None = None) -> str:
    suspects = among or _own_operations(case)
    return next(
        name for name in (*_CONTEXTS, *(step.operation for step in steps), *case.operations) if name in suspects
    )
