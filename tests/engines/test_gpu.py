"""The GPU engine on a real sm90 GPU."""

import pytest

from layoutfuzz.engines import gpu
from layoutfuzz.targets import find_target
from tests.emulator.hardware.cooperation import CLUSTERS, FAULTS, WARPS
from tests.emulator.hardware.recording import assemble, load, outcome
from tests.emulator.hardware.sample import Sample

GOOD = WARPS[0]


@pytest.fixture(scope="module")
def served():
    if reason := gpu.why_no_gpu(find_target("sm90")):
        pytest.skip(f"needs an sm90 GPU, but {reason}")
    with gpu.start_server() as server:
        if not (devices := [each for each in gpu.list_devices(server.address) if each.architecture == "sm90"]):
            pytest.skip("needs an sm90 GPU, but torch finds none")
        yield server.address, devices[0].index


@pytest.fixture(scope="module")
def engine(served):
    return gpu.Gpu(*served)


def launch(engine, sample, rounds=1):
    return [outcome(run) for run in engine.run(sample.binary(assemble(sample.ptx)), [sample.memory] * rounds)]


@pytest.mark.parametrize("sample", [GOOD, CLUSTERS[0]], ids=["one CTA", "a cluster"])
def test_each_round_gives_the_recorded_results(engine, sample):
    assert launch(engine, sample, rounds=3) == [load()[sample.digest]] * 3


@pytest.mark.parametrize("sample", FAULTS, ids=lambda sample: sample.name[-60:])
def test_the_engine_works_again_after_a_fault(engine, sample):
    recorded = load()
    assert launch(engine, sample) == [recorded[sample.digest]]
    assert launch(engine, GOOD) == [recorded[GOOD.digest]]


def test_the_engine_works_again_after_a_hang(served, engine):
    spin = Sample("SPIN: ld.volatile.global.b32 d0, [slot]; setp.eq.u32 p0, d0, 0; @p0 bra SPIN;")
    assert launch(gpu.Gpu(*served, limits=(0.5,)), spin) == [{"fault": "the kernel does not finish"}]
    assert launch(engine, GOOD) == [load()[GOOD.digest]]
