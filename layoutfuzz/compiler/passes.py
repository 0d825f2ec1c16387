"""Runs Triton's passes one at a time, on a stock build, so that each can be watched, or left out.

A backend fills a pass manager by calling `passes.*.add_*`, and then runs it. Both are replaced here.
"""

import re
from collections.abc import Callable, Iterator, Set
from contextlib import ExitStack, contextmanager
from itertools import count
from types import ModuleType
from typing import Any
from unittest.mock import patch

from layoutfuzz.compiler.messages import PassRun

CHOOSE_LAYOUTS = frozenset({"tritongpu-coalesce", "tritongpu-remove-layout-conversions"})


class Stopped(Exception):
    """Its text is the IR."""


@contextmanager
def pass_by_pass(
    left_out: Set[str] = frozenset(),
    announce: Callable[[PassRun | None], None] = lambda _: None,
    stop_before: int | None = None,
) -> Iterator[list[str]]:
    """Whatever is compiled inside runs without the passes in `left_out`. `announce` hears which runs next.

    The list that it yields fills with the passes that change the IR. No other can matter.
    """
    from triton._C import libtriton

    changed: list[str] = []
    numbers, real = count(), libtriton.ir.pass_manager

    class Manager:
        def __init__(self, context: Any) -> None:
            self.context = context
            self.queue: list[Any] = []

        def enable_debug(self) -> bool:
            return False

        def run(self, module: Any, *label: str) -> None:
            for manager, number in zip(self.queue, numbers, strict=False):
                pipeline = re.sub(r"^[\w.]+\((.*)\)$", r"\1", manager.get_pipeline_str())
                name = re.findall(r"(?<![\w.-])[\w-]+(?![\w.(-])", pipeline)[0]
                if number == stop_before:
                    raise Stopped(module.str_nodebug())
                if name not in left_out:
                    before = None if name in changed else module.str_nodebug()
                    announce(PassRun(name, pipeline, number))
                    manager.run(module, *label)
                    changed.extend([name] if before and module.str_nodebug() != before else [])
            announce(None)

    def queueing(add: Callable[..., None]) -> Callable[..., None]:
        def queue(manager: Manager, *arguments: Any, **options: Any) -> None:
            manager.queue.append(real(manager.context))
            add(manager.queue[-1], *arguments, **options)

        return queue

    with ExitStack() as patches:
        patches.enter_context(patch.object(libtriton.ir, "pass_manager", Manager))
        for owner, key in _adders(libtriton):
            patches.enter_context(patch.object(owner, key, queueing(getattr(owner, key))))
        yield changed


def without_enablers(cures: list[str], at_work_without: Callable[[str], tuple[str, ...] | None]) -> tuple[str, ...]:
    """Leaving out the inliner cures whatever a later pass does to inlined code. So a pass that merely gives another of
    the `cures` its work is not named."""
    named = list(cures)
    for name in cures:
        others = set(named) - {name}
        if others and (rest := at_work_without(name)) is not None and not others <= set(rest):
            named.remove(name)
    return tuple(named)


def _adders(module: ModuleType) -> Iterator[tuple[ModuleType, str]]:
    for key, value in list(vars(module).items()):
        if isinstance(value, ModuleType) and value.__name__.startswith(f"{module.__name__}."):
            yield from _adders(value)
        elif key.startswith("add_") and ".passes" in module.__name__:
            yield module, key
