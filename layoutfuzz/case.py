"""What is tried: a short program, and how it is launched. Plain data, which means the same on every release."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from math import prod
from typing import Any
from zlib import crc32

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts.bases import check_power_of_two
from layoutfuzz.ops import Combiner, Inspect, Scan
from layoutfuzz.ops.control import MAX_STAGES
from layoutfuzz.ops.global_memory import loads_in_place_of
from layoutfuzz.ops.parameters import MAX_LAUNCHES
from layoutfuzz.ops.stand_ins import plain_output, plain_values
from layoutfuzz.program import data
from layoutfuzz.program.arrays import ALIGNMENT
from layoutfuzz.program.edits import Edit
from layoutfuzz.program.features import Features
from layoutfuzz.program.flaws import Flaw, Sanitizer
from layoutfuzz.program.language import Language
from layoutfuzz.program.patterns import draw_pattern
from layoutfuzz.program.ports import ArrayPort, Direction
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Program, Step, Synchronised, walk
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import Facts, KernelText, KernelWriter
from layoutfuzz.targets import Target

MAX_STEPS = 512
MAX_WARPS = 32
MAX_CTAS = 16
MAX_PROGRAMS = 64
MFMA_OPTIONS = {"matrix_instr_nonkdim": (16, 32), "kpack": (2,)}


@dataclass(frozen=True)
class Case:
    """Type-checked when it is made, so one that exists is well formed."""

    steps: tuple[Step, ...]
    num_warps: int
    num_ctas: int = 1
    seed: int = 0  # of the data
    overflow_checks: bool = False
    sanitizer: Sanitizer | None = None  # that Triton is to add, and whose alarms are under test
    language: Language = Language.GLUON
    grid: tuple[int, ...] = (1,)
    num_stages: int | None = None
    launches: int = 1  # at least; each has other data, and the next value of each scalar
    # AMD's options for products: the side of the MFMA instruction, and how many of its K a thread loads at once.
    matrix_instr_nonkdim: int | None = None
    kpack: int | None = None

    def __post_init__(self) -> None:
        check_power_of_two("num_warps", self.num_warps, MAX_WARPS)
        check_power_of_two("num_ctas", self.num_ctas, MAX_CTAS)
        require(self.seed >= 0, "seed", self.seed, "it may not be negative")
        count = len(self.all_steps)
        require(1 <= count <= MAX_STEPS, "steps", f"{count} long", f"a case has 1 to {MAX_STEPS} steps")
        inspects = [isinstance(step, Inspect) for step in self.steps]
        require(inspects == sorted(inspects), "steps", "out of order", "nothing but another may follow an inspect")
        require(1 <= self.launches <= MAX_LAUNCHES, "launches", self.launches, f"it must be 1 to {MAX_LAUNCHES}")
        require(self.num_stages in (None, *range(1, MAX_STAGES + 1)), "num_stages", self.num_stages, "it is too large")
        for key, value in self.mfma_options.items():
            require(value in MFMA_OPTIONS[key], key, value, f"it must be one of {MFMA_OPTIONS[key]}")
        fits = 1 <= len(self.grid) <= 3 and min(self.grid) >= 1 and prod(self.grid) <= MAX_PROGRAMS
        require(fits, "grid", self.grid, f"it has up to three dimensions, and 1 to {MAX_PROGRAMS} programs")
        if len(self.scope.arrays) < len(self.scope.ports):
            require(self.grid == (1,), "grid", self.grid, "several programs need flat arrays")
        if self.scope.arrays:
            require(not self.overflow_checks, "overflow_checks", True, "the arithmetic on flat arrays may wrap")

    def __reduce__(self) -> tuple[Any, ...]:
        # What is cached stays behind, and what was checked once is not checked again.
        return object.__new__, (type(self),), {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def all_steps(self) -> list[Step]:
        return list(walk(self.steps))

    @cached_property
    def scope(self) -> Scope:
        scope = Scope(self.num_warps, self.num_ctas, self.language)
        scope.add_all(self.steps, "steps")
        return scope

    @cached_property
    def tested_steps(self) -> list[Step]:
        return [step for step in self.all_steps if step.counts(self.scope)]

    @property
    def operations(self) -> tuple[str, ...]:
        """The operations under test, or failing any, that of the step that says most."""
        feeding = [step.operation for step in self.all_steps if step.operation != "global"]
        return tuple(dict.fromkeys([step.operation for step in self.tested_steps] or feeding[:1] or ["global"]))

    @property
    def flaws(self) -> tuple[Flaw, ...]:
        """A correct program has none."""
        return tuple(step.flaw for step in self.all_steps if isinstance(step, Synchronised) and step.flaw)

    @property
    def needs(self) -> Features:
        return frozenset(filter(None, (step.needs(self.scope) for step in self.all_steps)))

    @cached_property
    def traits(self) -> frozenset[str]:
        traits = {trait for step in self.all_steps for trait in step.traits(self.scope)}
        traits |= {step.operation for step in self.tested_steps}
        if self.num_ctas > 1:
            traits.add("several CTAs")
        if self.overflow_checks:
            traits.add("overflow checks")
        if self.sanitizer:
            traits.add("a sanitizer")
        return frozenset(traits.union(self.flaws, self.mfma_options))

    def check_target(self, target: Target) -> None:
        limits = {"warps": (self.num_warps, target.max_warps), "CTAs": (self.num_ctas, target.max_ctas)}
        for what, (count, most) in limits.items():
            if count > most:
                raise Invalid(f"the case has {count} {what}, and {target.name} at most {most}")
        if self.sanitizer and target.is_amd:
            raise Invalid(f"the case uses {self.sanitizer}, which layoutfuzz tests only on NVIDIA targets")
        if self.mfma_options and not target.is_amd:
            raise Invalid(f"the case sets {min(self.mfma_options)}, which {target.name} lacks")
        if self.scope.lanes not in (0, target.lanes):
            raise Invalid(f"the case's warps have {self.scope.lanes} lanes, and those of {target.name} {target.lanes}")
        for step in self.all_steps:
            if lacked := step.lacked_by(target, self.scope):
                raise Invalid(f"the case uses {lacked}, which {target.name} lacks")
            if (layout := step.named_layout) and layout.root.backend not in (None, target.backend):
                raise Invalid(f"the case uses the layout {layout.root.tag}, which {target.name} lacks")
        for value in self.scope.types.values():
            if value.element not in target.elements:
                raise Invalid(f"the case uses {value.element}, which {target.name} lacks")

    def inputs_in_place_of(self, step: Step) -> Program:
        """Steps that give the rest of the program its operands once `step` is dropped."""
        return loads_in_place_of(step, self.scope)

    def values_in_place_of(self, name: str) -> Iterator[Edit]:
        """Plainer ways for a computed program to make the value `name`."""
        return plain_values(name, self.rounds[0])

    def output_of(self, name: str, copies: int = 1) -> Edit:
        return plain_output(name, self.scope, self.grid, copies)

    @property
    def mfma_options(self) -> dict[str, int]:
        return {key: value for key in MFMA_OPTIONS if (value := getattr(self, key)) is not None}

    @property
    def tuning(self) -> dict[str, int]:
        """The options that may change no result."""
        return ({"num_stages": self.num_stages} if self.num_stages else {}) | self.mfma_options

    @property
    def options(self) -> dict[str, int]:
        """The keywords of a launch."""
        given = {"num_warps": self.num_warps, "num_ctas": self.num_ctas} | self.tuning
        return given | ({"debug": True} if self.overflow_checks else {})

    def kernel(self, features: Features) -> KernelText:
        facts = self._reference[1] if self.scope.arrays else Facts()
        return KernelWriter(self.scope, features, facts).write_kernel(self.steps)

    @property
    def rounds(self) -> list[Values]:
        """Each launch of the one compiled kernel, with the right outputs. Raises if they cannot be exact."""
        return self._reference[0]

    def start_of(self, port: ArrayPort) -> int:
        """Where in a flat array the program's offset 0 lies."""
        return self._reference[1].margins[port.name] + port.skew

    def inputs(self) -> dict[int, dict[str, Array]]:
        """By the number of the launch. A flat array has a pattern, which repeats."""
        drawn, launches = self._tensor_inputs(), {}
        for launch in range(max([self.launches, *map(len, drawn.values())])):
            inputs = launches[launch] = {name: stack[launch % len(stack)] for name, stack in drawn.items()}
            for port in self.scope.arrays:
                if port.pattern:
                    inputs[port.name] = draw_pattern(port.element, port.pattern, self._random(port.name, launch))
        return launches

    @cached_property
    def _reference(self) -> tuple[list[Values], Facts]:
        rounds = []
        for launch, inputs in self.inputs().items():
            rounds.append(Values(self.scope, inputs, self.overflow_checks, launch))
            rounds[-1].run_grid(self.steps, self.grid)
        lowest = {port.name: min(values.arrays[port.name].low for values in rounds) for port in self.scope.arrays}
        facts = Facts({name: -(low // ALIGNMENT) * ALIGNMENT for name, low in lowest.items()})
        for values in rounds:
            values.settle(facts.margins)
            for name, seen in values.seen.items():
                facts.seen.setdefault(name, []).extend(seen)
        return rounds, facts

    def _random(self, port: str, launch: int = 0) -> np.random.Generator:
        """Seeded by name, so that an input stays the same when the shrinker drops other steps."""
        return np.random.default_rng([self.seed + launch, crc32(port.encode())])

    def _tensor_inputs(self) -> dict[str, list[Array]]:
        """As many of each as it takes to tell its elements apart."""
        ports = [port for port in self.scope.ports.values() if Direction.IN in port.direction]
        ports = [port for port in ports if not isinstance(port, ArrayPort)]
        count = max((data.rounds_needed(port.element, port.size, port.data) for port in ports), default=1)
        maxima = [each for each in self.all_steps if getattr(each, "combiner", None) in (Combiner.MAX, Combiner.ARGMAX)]
        drawn: dict[str, list[Array]] = {}
        for port in ports:
            random = self._random(port.name)
            drawn[port.name] = list(data.draw(port.element, port.shape, port.data, count, random))
            if maxima:
                drawn[port.name] += list(data.draw_for_maxima(port.element, port.shape, port.data, random))
            if any(isinstance(step, Scan) for step in maxima):
                drawn[port.name] += list(data.draw_slopes(port.element, port.shape, port.data, random))
        return drawn
