"""Runs a grid, one machine after another. A machine whose programs wait for later ones stays while those run."""

from collections.abc import Iterator

from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.stalls import Watch
from layoutfuzz.errors import KernelFault

ENDLESS = "endless loop"
TOO_LONG = "still loop"  # what threads do that have used up their jumps, with no proof that they would never end
_FIRST_WATCH = 8  # turns before the first look for a stall; the gap then doubles
_WATCHED_SHARE = 64  # one turn in so many is watched, which is slow
_IDLE_TURNS = 8  # of polling in vain, before other programs are let in


def run_grid(machines: Iterator[Machine], room: int, max_jumps: int | None) -> None:
    """`room` machines can be under way at once. One that makes more than `max_jumps` backward jumps counts as hung."""
    waiting: list[Machine] = []
    for machine in machines:
        if len(waiting) == room:
            waiting = _run(waiting, max_jumps, is_all=True)
        if stays := _run([machine], max_jumps, is_all=False):
            waiting += stays
        else:
            waiting = [each for each in waiting if not each.take_turn()]
    while waiting:
        waiting = _run(waiting, max_jumps, is_all=True)


def _run(machines: list[Machine], max_jumps: int | None, is_all: bool) -> list[Machine]:
    """Until one ends, or they seem to wait for programs that have not begun, unless these are all that can run.

    Returns those that have not ended.
    """
    buffers, idle, gap = machines[0].device.buffers, 0, _FIRST_WATCH

    def take_turns() -> list[Machine] | None:
        nonlocal idle
        polls, signals = buffers.polls, buffers.signals
        left = [each for each in machines if not each.take_turn()]
        if max_jumps is not None and (late := next((each for each in left if each.jumps > max_jumps), None)):
            raise KernelFault("hang", ENDLESS, *late.describe(f"{TOO_LONG}, after {max_jumps} backward jumps,"))
        idle = idle + 1 if buffers.polls > polls and buffers.signals == signals else 0
        return left if len(left) < len(machines) or (idle >= _IDLE_TURNS and not is_all) else None

    while True:
        for _ in range(gap):
            if (left := take_turns()) is not None:
                return left
        watch = Watch(machines)
        with watch.spying():
            for _ in range(2 + gap // _WATCHED_SHARE):
                if (left := take_turns()) is not None:
                    return left
                if watch.has_stalled():
                    if not is_all and watch.awaits_global_memory():
                        return machines
                    raise KernelFault("hang", ENDLESS, *machines[0].describe("loop for ever"))
        gap *= 2
