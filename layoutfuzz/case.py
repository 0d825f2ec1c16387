"""What is tried: a short program, and how it is launched. Plain data, which means the same on every release."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts.bases import check_power_of_two
from layoutfuzz.ops import Combiner, Inspect, Scan
from layoutfuzz.ops.global_memory import loads_in_place_of
from layoutfuzz.program import data
from layoutfuzz.program.features import Features
from layoutfuzz.program.flaws import Flaw, Sanitizer
from layoutfuzz.program.scope import Direction, Scope
from layoutfuzz.program.step import Program, Step, Synchronised, walk
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelText, KernelWriter
from layoutfuzz.targets import Target

MAX_STEPS = 256
MAX_WARPS = 32
MAX_CTAS = 16


@dataclass(frozen=True)
class Case:
    """Type-checked when it is made, so one that exists is well formed."""

    steps: tuple[Step, ...]
    num_warps: int
    num_ctas: int = 1
    seed: int = 0  # of the data
    overflow_checks: bool = False
    sanitizer: Sanitizer | None = None  # that Triton is to add, and whose alarms are under test

    def __post_init__(self) -> None:
        check_power_of_two("num_warps", self.num_warps, MAX_WARPS)
        check_power_of_two("num_ctas", self.num_ctas, MAX_CTAS)
        require(self.seed >= 0, "seed", self.seed, "it may not be negative")
        count = len(self.all_steps)
        require(1 <= count <= MAX_STEPS, "steps", f"{count} long", f"a case has 1 to {MAX_STEPS} steps")
        inspects = [isinstance(step, Inspect) for step in self.steps]
        require(inspects == sorted(inspects), "steps", "out of order", "nothing but another may follow an inspect")
        self.scope  # noqa: B018

    def __reduce__(self) -> tuple[Any, ...]:
        # What is cached stays behind, and what was checked once is not checked again.
        return object.__new__, (Case,), {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def all_steps(self) -> list[Step]:
        return list(walk(self.steps))

    @cached_property
    def scope(self) -> Scope:
        scope = Scope(self.num_warps, self.num_ctas)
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
        return frozenset(traits.union(self.flaws))

    def check_target(self, target: Target) -> None:
        limits = {"warps": (self.num_warps, target.max_warps), "CTAs": (self.num_ctas, target.max_ctas)}
        for what, (count, most) in limits.items():
            if count > most:
                raise Invalid(f"the case has {count} {what}, and {target.name} at most {most}")
        if self.sanitizer and target.is_amd:
            raise Invalid(f"the case uses {self.sanitizer}, which layoutfuzz tests only on NVIDIA targets")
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

    def kernel(self, features: Features) -> KernelText:
        return KernelWriter(self.scope, features).write_kernel(self.steps)

    @cached_property
    def rounds(self) -> list[Values]:
        """Each set of inputs for the one compiled kernel, with the right outputs. Raises if they cannot be exact."""
        ports = [port for port in self.scope.ports.values() if Direction.IN in port.direction]
        count = max((data.rounds_needed(port.element, port.size, port.data) for port in ports), default=1)
        maxima = [each for each in self.all_steps if getattr(each, "combiner", None) in (Combiner.MAX, Combiner.ARGMAX)]
        drawn: dict[str, list[Array]] = {}
        for port in ports:
            # Seeded by name, so that an input stays the same when the shrinker drops other steps.
            random = np.random.default_rng([self.seed, crc32(port.name.encode())])
            drawn[port.name] = list(data.draw(port.element, port.shape, port.data, count, random))
            if maxima:
                drawn[port.name] += list(data.draw_for_maxima(port.element, port.shape, port.data, random))
            if any(isinstance(step, Scan) for step in maxima):
                drawn[port.name] += list(data.draw_slopes(port.element, port.shape, port.data, random))
        rounds = [
            Values(self.scope, {name: stack[index] for name, stack in drawn.items()}, self.overflow_checks)
            for index in range(max(map(len, drawn.values()), default=1))
        ]
        for values in rounds:
            values.run(self.steps, "steps")
        return rounds
