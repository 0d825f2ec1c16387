"""Line tables and breakpoints, on a library small enough to know every line of."""

import os
import platform
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from layoutfuzz.coverage.dwarf import load_table
from layoutfuzz.coverage.symbols import short_name
from layoutfuzz.coverage.table import NoCoverage
from layoutfuzz.coverage.tracer import Probes, Tracer

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("gcc"), reason="needs x86-64, and gcc to build the library"
)

SOURCE = """\
int sign(int x) {
  if (x < 0)
    return -1;
  return 1;
}
int crash(int x) {
  return *(volatile int *)0;
}
int trap(int x) {
  __asm__("int3");
  return x;
}
"""
NEGATIVE, POSITIVE, CRASH = 3, 4, 7
# Like LLVM, it has a SIGTRAP handler of its own. Each call is made on a new thread.
PROGRAM = """
import ctypes, resource, signal, sys, threading
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(int(sys.argv[2])), 0, 0, 0)
library, traps, results = ctypes.CDLL(sys.argv[1]), [], []
signal.signal(signal.SIGTRAP, lambda *_: traps.append(1))
print(flush=True)
for name, argument in map(str.split, sys.stdin):
    call = lambda: results.append(library[name](int(argument)))
    if name == "trap":
        call()
    else:
        (thread := threading.Thread(target=call)).start()
        thread.join()
    print(results.pop(), len(traps), flush=True)
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def build(folder, *flags):
    (folder / "toy.c").write_text(SOURCE)
    subprocess.run(["gcc", "-shared", "-fPIC", *flags, "toy.c", "-o", "toy.so"], cwd=folder, check=True)
    return (folder / "toy.so").resolve()


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build(tmp_path_factory.mktemp("toy"), "-g")


@pytest.fixture
def table(library):
    return load_table(library, ["toy.c"], lambda _: None)


@pytest.fixture
def start(library):
    def started(tracer):
        command = [sys.executable, "-S", "-c", PROGRAM, library, str(os.getpid())]
        process = stack.enter_context(subprocess.Popen(command, stdin=-1, stdout=-1, text=True))
        process.stdout.readline()
        tracer.follow(process.pid)
        return process

    with ExitStack() as stack:
        yield started


def call(process, text):
    """The result, and how many traps the process has seen."""
    print(text, file=process.stdin, flush=True)
    return tuple(map(int, process.stdout.readline().split()))


def numbers(table, tracer):
    return {table.lines[index].number for index in tracer.take()}


@pytest.mark.parametrize("version", [4, 5])
def test_lines_and_their_functions(tmp_path, version):
    said, library = [], build(tmp_path, f"-gdwarf-{version}")
    table = load_table(library, ["toy.c"], said.append)
    functions = {line.number: line.function for line in table.lines}
    assert (functions[NEGATIVE], functions[POSITIVE], functions[CRASH]) == ("sign", "sign", "crash")
    assert load_table(library, ["toy.c"], said.append) == table
    assert len(said) == 1


def test_only_lines_that_ran_are_reported_and_only_once(table, start):
    process = start(tracer := Tracer(Probes.of(table)))
    assert call(process, "sign 5") == (1, 0)
    assert numbers(table, tracer) & {NEGATIVE, POSITIVE, CRASH} == {POSITIVE}
    assert call(process, "sign -5") == (-1, 0)
    assert numbers(table, tracer) == {NEGATIVE}
    assert call(start(tracer), "sign -5") == (-1, 0)
    assert not tracer.take()


def test_a_line_in_focus_is_reported_every_time(table, start):
    repeated = [index for index, line in enumerate(table.lines) if line.number == NEGATIVE]
    process, seen = start(tracer := Tracer(Probes.of(table, repeated))), []
    for argument in (-1, -1, 1, -1):
        call(process, f"sign {argument}")
        seen.append(NEGATIVE in numbers(table, tracer))
    assert seen == [True, True, False, True]


def test_hits_outlast_a_crash(table, start):
    process = start(tracer := Tracer(Probes.of(table)))
    assert call(process, "crash 0") == ()
    assert CRASH in numbers(table, tracer)
    # This process is parent as well as tracer, so either may have reaped it.
    assert process.wait() in (0, -signal.SIGSEGV)


def test_a_process_still_gets_its_own_traps(table, start):
    assert call(start(Tracer(Probes.of(table))), "trap 7") == (7, 1)


def test_a_process_that_cannot_be_traced(table, start):
    process = start(Tracer(Probes.of(table)))
    with pytest.raises(NoCoverage, match="allow ptrace"):
        Tracer(Probes.of(table)).follow(process.pid)


def test_libraries_that_cannot_be_measured(tmp_path):
    library = build(tmp_path, "-s")
    data = library.read_bytes()
    arm = data[:18] + (183).to_bytes(2, "little") + data[20:]
    for contents, reason in ((data, "no line tables"), (arm, "AArch64"), (b"text", "cannot read")):
        library.write_bytes(contents)
        with pytest.raises(NoCoverage, match=reason):
            load_table(library, ["toy.c"], lambda _: None)


@pytest.mark.parametrize(
    ("demangled", "short"),
    [
        ("(anonymous namespace)::Scan::emit(mlir::triton::ScanOp, A<B<int>>&) const", "Scan::emit"),
        ("llvm::SmallVector<int, 4u> mlir::triton::gpu::order<int>(int)", "order"),
        ("lower(int)::$_0::operator()(int) const [clone .cold]", "lower::$_0::operator()"),
    ],
)
def test_short_names(demangled, short):
    assert short_name(demangled) == short
