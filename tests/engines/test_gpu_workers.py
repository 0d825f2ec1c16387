"""What the GPU engine does around a launch. None of it needs a GPU."""

import numpy as np
import pytest

from layoutfuzz.compiler.messages import Binary
from layoutfuzz.engines.gpu import LIMITS, Gpu, LocalGpus
from layoutfuzz.engines.gpu_service import GUARD_BYTES, Arena
from layoutfuzz.errors import Unsupported
from layoutfuzz.processes import Server
from layoutfuzz.targets import find_target


class Script:
    def __init__(self, address, journal):
        self._address, self._journal = address, journal
        journal.write_text("")

    def play(self, actions, launches=1, limits=LIMITS, **settings):
        gpu, binary = Gpu(self._address, 3, limits), Binary(actions, find_target("sm90"), 1, 1, 0, "", b"")
        faults = [gpu.run(binary, [{}], **settings)[-1].fault for _ in range(launches)]
        return [fault and fault.kind for fault in faults]

    @property
    def processes(self):
        """Which process made each launch, numbered from 0."""
        seen = self._journal.read_text().split()
        return [list(dict.fromkeys(seen)).index(each) for each in seen]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    journal = tmp_path_factory.mktemp("gpu") / "journal"
    with Server("tests.engines.scripted_gpu:start", str(journal)) as server:
        yield server.address, journal


@pytest.fixture
def script(served):
    return Script(*served)


def test_a_process_serves_until_a_fault_poisons_it(script):
    assert script.play("pass fault pass pass", 4, expect_fault=True) == [None, "fault", None, None]
    assert script.processes == [0, 0, 1, 1]


@pytest.mark.parametrize(("second", "kind"), [("fault", "fault"), ("pass", None)])
def test_an_unexpected_fault_counts_only_if_a_new_process_has_it_too(script, second, kind):
    assert script.play(f"fault {second}") == [kind]
    assert script.processes == [0, 1]


def test_a_launch_that_aborts_its_process_is_a_fault(script):
    assert script.play("abort abort") == ["fault"]


def test_a_process_that_dies_costs_no_case(script):
    assert script.play("die pass") == [None]


@pytest.mark.parametrize(("actions", "said"), [("die die", "killed by SIGKILL"), ("refuse refuse", "driver says no")])
def test_a_kernel_that_never_ran_is_unsupported(script, actions, said):
    with pytest.raises(Unsupported, match=said):
        script.play(actions)


def test_a_kernel_that_runs_out_of_time_twice_is_a_hang(script):
    assert script.play("hang hang hang", limits=(0.1, 0.1), expect_fault=True) == ["hang"]


ROUNDS = [{"x": np.full(size, 1, np.uint8), "y": np.full(300, size, np.uint8)} for size in (3, 255)]


def test_an_arena_aligns_each_buffer_and_gives_it_back():
    arena = Arena(ROUNDS)
    assert all(place.start % 256 == 0 for places in arena.places for place in places.values())
    for run, memory in zip(arena.unpack(arena.data), ROUNDS, strict=True):
        np.testing.assert_equal(run.memory, memory)


@pytest.mark.parametrize("offset", [-1, 300, 300 + GUARD_BYTES - 1])
def test_a_write_beside_a_buffer_is_a_fault(offset):
    arena = Arena(ROUNDS)
    arena.data[arena.places[1]["y"].start + offset] = 0
    assert arena.unpack(arena.data)[-1].fault.detail == f"byte {offset} of y, which has 300, was written"


def test_workers_are_spread_evenly_over_the_gpus(monkeypatch):
    monkeypatch.setattr("layoutfuzz.engines.gpu.Gpu", lambda _, device: device)
    assert [LocalGpus(b"", (0, 2, 3)).open(seat) for seat in range(6)] == [0, 2, 3, 0, 2, 3]
