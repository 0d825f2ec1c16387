"""Asks Triton for its own linear layouts, in another process, because it aborts on a layout that it dislikes."""

import json
import os
import subprocess
import sys


def _frozen(value):
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def triton_bases(pairs, folder=None):
    """For each (layout, shape): the register, lane, warp and block bases, or the offset and block bases."""
    questions = json.dumps([(layout.source(), shape) for layout, shape in pairs])
    environment = os.environ | ({"PYTHONPATH": str(folder)} if folder else {})
    command = [sys.executable, "-P", __file__]
    done = subprocess.run(command, input=questions, env=environment, capture_output=True, text=True, timeout=300)
    answers = [_frozen(json.loads(line)) for line in done.stdout.splitlines()]
    assert len(answers) == len(pairs), f"Triton fails on {pairs[len(answers)]}: {done.stderr[-1000:]}"
    return answers


def _answer():
    from triton._C.libtriton import gluon_ir, ir
    from triton.experimental.gluon import language

    context = ir.context()
    ir.load_dialects(context)
    builder = gluon_ir.GluonOpBuilder(context)
    for source, shape in json.load(sys.stdin):
        linear = builder.to_linear_layout(eval(source, {"gl": language})._to_ir(builder), shape)
        levels = ("offset", "block") if hasattr(linear, "offset_bases") else ("reg", "lane", "warp", "block")
        print(json.dumps([getattr(linear, f"{level}_bases") for level in levels]), flush=True)


if __name__ == "__main__":
    _answer()
