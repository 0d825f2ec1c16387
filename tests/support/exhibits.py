"""Runs an entry's pytest case and IR on a release, each in a fresh fork of a server that has done the imports."""

import runpy
from importlib import import_module
from importlib.util import find_spec
from unittest.mock import patch

import pytest

from layoutfuzz.compiler.builds import import_triton
from layoutfuzz.compiler.passes import pass_by_pass
from layoutfuzz.processes import Died, Worker, take_log
from layoutfuzz.store.regression import lit_text

REACHED = "the pass of the RUN line is given the file"


def start(folder):
    import_triton(folder)
    if find_spec("torch"):
        import_module("torch")
    import_module("layoutfuzz.emulation.program")
    return lambda request: (request[0](*request[1:]), take_log())


def in_worker(server, function, *arguments):
    """What it returns, or None if it dies, and what it printed."""
    worker = Worker(server.address)
    try:
        return worker.call((function, *arguments), 300)
    except Died as death:
        return None, death.log
    finally:
        worker.replace()


def run_pytest(path, target):
    options = ["-p", "layoutfuzz.pytest_plugin", "-p", "no:cacheprovider", "-c", "/dev/null", "--noconftest", "-s"]
    with patch("sys.dont_write_bytecode", True), patch.dict("os.environ", TRITON_ALWAYS_COMPILE="1"):
        return int(pytest.main([*options, "--tb=line", *([f"--emulate={target}"] if target else []), str(path)]))


def parse(path, backend, architecture, lanes):
    from triton._C.libtriton import ir
    from triton.backends.compiler import GPUTarget
    from triton.compiler.compiler import make_backend

    context = ir.context()
    ir.load_dialects(context)
    make_backend(GPUTarget(backend, architecture, lanes)).load_dialects(context)
    return ir.parse_mlir_module(str(path), context).verify()


def run_lit(path, test):
    """Whether the pass survives. Wheels have no `triton-opt`, so it is borrowed from the compile that `test` makes."""
    from triton._C.libtriton import ir

    run, is_next = ir.pass_manager.run, [False]

    def announce(next_pass):
        is_next[0] = next_pass and path.read_text().startswith(lit_text(next_pass, "").strip() + "\n")

    def substitute(manager, module, *label):
        if not is_next[0]:
            return run(manager, module, *label)
        parsed = ir.parse_mlir_module(str(path), module.context)
        print(REACHED, flush=True)
        try:
            run(manager, parsed, *label)
        except RuntimeError:
            raise SystemExit(False) from None
        raise SystemExit(True)

    (compile_kernel,) = (each for name, each in runpy.run_path(str(test)).items() if name.startswith("test_"))
    always = patch.dict("os.environ", TRITON_ALWAYS_COMPILE="1")
    with (
        always,
        patch.object(ir.pass_manager, "run", substitute),
        pass_by_pass(announce=announce),
        pytest.raises(SystemExit) as stop,
    ):
        compile_kernel()
    return stop.value.code
