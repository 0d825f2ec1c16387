"""Which accesses happen before which, as vector clocks.

Time counts the accesses of a launch. A clock says, for each thread of one program, up to what time its accesses are
known to be over. Threads that last synchronised together share one clock, and so do programs that run in step, so there
are few.
"""

from collections import defaultdict
from collections.abc import Iterator
from enum import Flag, auto

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.handovers import Acquires, Handovers
from layoutfuzz.emulator.threads import Threads

_MAX_IDLE_CLOCKS = 64


class Order(Flag):
    """What an access or a fence promises. An access with any of these is atomic."""

    PLAIN = 0
    RELAXED = auto()
    ACQUIRE = auto()
    RELEASE = auto()
    NARROW = auto()  # with a scope that holds no other program
    BOTH = ACQUIRE | RELEASE


class Ordering:
    operation: Operation  # the one under way

    def __init__(self, threads: Threads, handovers: Handovers) -> None:
        self.threads = threads
        self._handovers = handovers
        self._acquires = Acquires(handovers)
        self._clocks = np.zeros((8, threads.per_program), np.int32)
        self._used = 1  # rows of `_clocks`
        self._fenced_at: Array | None = None  # for each thread, the time of its last release fence
        self.clock_of = np.zeros(threads.count, np.intp)
        # For each thread, the time up to which it knows every access of its program to be over, or of its CTA.
        self.settled = np.zeros(threads.count, np.int32)
        self.settled_in_cta = self.settled.copy() if threads.ctas > 1 else self.settled
        self._settled_programs: list[int] | None = None

    @property
    def now(self) -> int:
        return self._handovers.now

    def tick(self) -> int:
        self._handovers.now += 1
        return self._handovers.now

    def settled_in(self, program: int) -> int:
        """The time up to which all of a program's threads know all of its accesses to be over."""
        if self._settled_programs is None:
            self._settled_programs = self.threads.by_program(self.settled).min(axis=1).tolist()
        return self._settled_programs[program]

    def precedes(self, earlier: Array, times: Array | int, later: Array, by_warp: bool = False) -> Array:
        """Whether what `earlier` threads did at `times` is over for the `later` ones, pair by pair.

        An earlier one may belong to any program of the grid. With `by_warp`, the lanes of a warp count as one thread.
        """
        together = self.threads.lanes if by_warp or self.threads.lockstep else 1
        ordered: Array = earlier // together == later // together
        if not ordered.all():
            ordered |= self.knows(later, earlier, times)
            if self._acquires and len(rest := np.flatnonzero(~ordered)):
                when = np.broadcast_to(times, ordered.shape)[rest]
                ordered[rest] = self._handed_over(earlier[rest], when, later[rest])
        return ordered

    def knows(self, later: Array, earlier: Array, times: Array | int) -> Array:
        """Through barriers alone."""
        program, within = np.divmod(earlier, self.threads.per_program)
        return np.asarray(
            (program == self.threads.program[later]) & (self._clocks[self.clock_of[later], within] >= times)
        )

    def known_in_ctas(self) -> Array:
        """For each CTA, a clock of what at least one of its threads knows."""
        blocks = self.threads.index.reshape(-1, self.threads.per_cta)
        return np.array([self._clocks[self._clocks_of(each)].max(axis=0) for each in blocks])

    def follow_any(self, times: Array, later: Array) -> Array:
        """Which of the `later` threads have made an event, or know of one. `times` has each thread's own, or 0."""
        if (made := times[later] > 0).all():
            return made
        keys, which = np.unique(self.threads.program[later] * self._used + self.clock_of[later], return_inverse=True)
        events = self.threads.by_program(times)[keys // self._used]
        return np.asarray(made | ((events > 0) & (self._clocks[keys % self._used] >= events)).any(axis=1)[which])

    def meetings(self, among: Array, span: int, times: Array | None = None) -> Iterator[Array]:
        """The threads `among` each run of `span`. Programs that have the same clocks and `times` come together.

        Each meeting has a row for each of its programs, and the first stands for them all.
        """
        size, alike = self.threads.per_program, defaultdict(list)
        if self.threads.programs == 1:
            alike[b""].append(0)
        else:
            state = np.where(among, self.clock_of if times is None else self.clock_of << 32 | times, -1)
            for program in np.flatnonzero(self.threads.by_program(among).any(axis=1)).tolist():
                alike[state[program * size : (program + 1) * size].tobytes()].append(program * size)
        for firsts in alike.values():
            own = among[firsts[0] : firsts[0] + size]
            for start in range(0, size, span):
                if len(members := np.flatnonzero(own[start : start + span])):
                    yield np.array(firsts)[:, None] + (start + members)

    def release(self, threads: Array, times: Array | int) -> Array:
        """A clock of all that `threads`, which are of one program, had done or learnt by `times`."""
        clock: Array = self._clocks[self._clocks_of(threads)].max(axis=0)
        own = self.threads.in_program[threads]
        clock[own] = np.maximum(clock[own], times)
        return clock

    def acquire(self, threads: Array, clock: Array) -> None:
        """Each of `threads` learns `clock` of its own program."""
        old = self._clocks_of(threads)
        merged, which = np.maximum(self._clocks[old], clock), 0
        if (merged == clock).all():
            merged = merged[:1]
        else:
            which = np.searchsorted(old, self.clock_of[threads])  # type: ignore[assignment]
        self._make_room(len(merged))
        self._clocks[self._used : self._used + len(merged)] = merged
        self.clock_of[threads] = self._used + which
        self._used += len(merged)
        self.settled[threads], self._settled_programs = merged.min(axis=1)[which], None
        if self.threads.ctas > 1:
            by_cta = merged.reshape(len(merged), self.threads.ctas, -1).min(axis=2)
            self.settled_in_cta[threads] = by_cta[which, self.threads.cta[threads]]

    def _clocks_of(self, threads: Array) -> Array:
        return np.flatnonzero(np.bincount(self.clock_of[threads]))

    def _make_room(self, count: int) -> None:
        if self._used + count > len(self._clocks):
            used = self._clocks_of(self.threads.index)
            clocks = np.empty((2 * len(used) + count + _MAX_IDLE_CLOCKS, self.threads.per_program), np.int32)
            clocks[: len(used)] = self._clocks[used]
            self._clocks, self._used, self.clock_of = clocks, len(used), np.searchsorted(used, self.clock_of)

    def fence(self, threads: Array, order: Order) -> None:
        """Makes a release of the relaxed atomics that follow, and an acquire of those that came before."""
        if order & Order.ACQUIRE:
            self.tick()
            for program, rows in self._by_program(threads):
                self._acquires.acquire_observed(program, self.threads.in_program[threads[rows]] // self.threads.lanes)
        if order & Order.RELEASE:
            if self._fenced_at is None:
                self._fenced_at = np.zeros(self.threads.count, np.int32)
            self._fenced_at[threads] = self.tick()

    def hand_over(self, threads: Array, words: Array, released: Array, order: Order, changes: Array) -> None:
        """`threads` make an atomic access to `words`, in turn. `released` has each word's latest release.

        Only a thread that `changes` its word releases anything, since nobody can tell that the others were there.
        """
        until = self.now if order & Order.RELEASE else 0 if self._fenced_at is None else self._fenced_at[threads].max()
        releasing = set(self.threads.program[threads[changes]].tolist()) if until else set()
        if not releasing and not released[words].any():
            return
        is_narrow, acquires = bool(order & Order.NARROW), bool(order & Order.ACQUIRE)
        warps = self.threads.in_program[threads] // self.threads.lanes
        for program, rows in self._by_program(threads):
            number = self.threads.first_program + program
            sources = self._handovers.in_scope(released[words[rows]].ravel(), number, is_narrow)
            if np.count_nonzero(sources):
                if acquires:
                    self._acquires.acquire(program, warps[rows], sources)
                else:
                    self._acquires.observe(program, sources)
            if program in releasing:
                clock = np.minimum(self._clock_by_warp(threads[rows]), until)
                event = self._handovers.add(sources, self._acquires.known(program, clock), number, clock, is_narrow)
                released[words[rows][changes[rows]]] = event

    def _by_program(self, threads: Array) -> Iterator[tuple[int, slice]]:
        """`threads` are in order."""
        ends = np.searchsorted(threads, (np.arange(self.threads.programs) + 1) * self.threads.per_program).tolist()
        for program, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            if start < end:
                yield program, slice(start, end)

    def _clock_by_warp(self, threads: Array) -> Array:
        return np.asarray(self.threads.by_warp(self.release(threads, self.now)).max(axis=1))

    def _handed_over(self, earlier: Array, times: Array, later: Array) -> Array:
        threads, ordered = self.threads, np.zeros(len(later), bool)
        programs, warps = np.divmod((threads.first + earlier) // threads.lanes, threads.per_program // threads.lanes)
        by_event: dict[int, list[Array]] = defaultdict(list)
        for rows in _runs(later // threads.lanes):
            event = self._acquires.known(int(threads.program[later[rows[0]]]), self._clock_by_warp(later[rows]))
            by_event[event].append(rows)
        by_event.pop(0, None)
        for event, parts in by_event.items():
            rows = np.concatenate(parts)
            clocks, horizon = self._handovers.search(event, int(times[rows].min()))
            ordered[rows] = times[rows] <= horizon
            for among in (rows[each] for each in _runs(programs[rows])):
                if (clock := clocks.get(int(programs[among[0]]))) is not None:
                    ordered[among] |= clock[warps[among]] >= times[among]
        return ordered


def _runs(keys: Array) -> list[Array]:
    """For each different key, the places that have it."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
