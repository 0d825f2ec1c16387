"""Whatever the compiler does costs one case."""

from contextlib import closing

import pytest

from layoutfuzz.compiler.client import Compiler, request_for, start_server
from layoutfuzz.compiler.messages import Binary, Crash, Rejection, Stage
from layoutfuzz.ops import Store
from layoutfuzz.targets import TARGETS
from tests.support.cases import case, load
from tests.support.entries import SUM

HARMLESS = case(load("x0", (32,)), Store("x0"))


def request(program, until=Stage.ASSEMBLY, target="sm90"):
    return request_for(program, program.kernel(frozenset()).module, TARGETS[target], until)


@pytest.mark.parametrize(
    ("fault", "result_type", "words"),
    [
        ("assertion", Crash, "assertion `lanes > 0` failed in Reduce.cpp"),
        ("refusal", Rejection, "out of fashion"),
        ("abort", Crash, "SIGABRT"),
        ("memory", Crash, "out of memory"),
        ("sleep", Crash, "hung=True"),
    ],
)
def test_the_next_case_compiles_after(fault, result_type, words, planted, monkeypatch):
    monkeypatch.setenv("PLANTED", fault)
    limits = (0.5, 1) if fault == "sleep" else (60,)
    with start_server(str(planted)) as server, closing(Compiler(server.address, limits)) as compiler:
        compiler.identify()
        result = compiler.compile(request(SUM))
        assert isinstance(result, result_type)
        assert words in repr(result)
        compiler._limits = (60,)
        assert isinstance(compiler.compile(request(HARMLESS)), Binary)


@pytest.mark.parametrize("target", ["sm80", "sm90", "sm100", "sm120"])
def test_each_target_compiles_to_a_binary(bench, target):
    binary = bench.compiler.compile(request(SUM, Stage.BINARY, target))
    assert binary.code.startswith(b"\x7fELF")
    assert f".target sm_{target[2:]}" in binary.assembly


def test_the_emulator_needs_no_assembler(bench):
    assert bench.compiler.compile(request(SUM)).code is None


def test_ttgir_names_the_operation(bench):
    assert "tt.reduce" in bench.compiler.ir(request(SUM))
