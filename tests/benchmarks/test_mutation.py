"""The mutators make code that the emulator takes, and the oracle can tell what the checks miss."""

from dataclasses import replace
from random import Random

import pytest

from benchmarks.mutation.faults import Fault
from benchmarks.mutation.figures import table
from benchmarks.mutation.mutants import Mutant, mutants
from benchmarks.mutation.oracle import Change, Oracle
from benchmarks.mutation.subjects import Subject
from benchmarks.mutation.trials import Fate, Trial, fate_of, try_mutant, try_mutants
from benchmarks.mutation.witness import witness
from layoutfuzz.check.launches import initial_memory
from layoutfuzz.check.trial import trial_case
from layoutfuzz.targets import find_target


@pytest.fixture(scope="module", params=["sm90", "gfx942"])
def subject(request, bench):
    case = trial_case(find_target(request.param))
    return Subject(0, case, bench.binary(case, request.param))


def planted(fault, assembly, backend="cuda"):
    return [mutant for mutant in mutants(assembly, backend, 99, Random(0)) if mutant.fault is fault]


def without_barrier(subject):
    (mutant,) = planted(Fault.BARRIER, subject.binary.assembly, subject.binary.target.backend)
    return mutant


@pytest.mark.parametrize(
    ("backend", "fault", "line"),
    [
        ("cuda", Fault.LANE, "shfl.sync.bfly.b32 \t%r7, %r4, 8, 31, -1;"),
        ("cuda", Fault.SELECTOR, "prmt.b32 \t%r1, %r2, 0, 0x7773U;"),
        ("cuda", Fault.PREDICATE, "@!%p3 bra \t$L__BB0_2;"),
        ("cuda", Fault.WAIT, "mbarrier.try_wait.parity.shared::cta.b64 complete, [%r1], %r2;"),
        ("cuda", Fault.WAIT, "@%p2 cp.async.bulk.wait_group.read 0 ;"),
        ("hip", Fault.LANE, "%8 = tail call i32 @llvm.amdgcn.ds.bpermute(i32 %5, i32 %2), !dbg !23"),
        ("hip", Fault.SELECTOR, "%3 = shufflevector <1 x i8> %1, <1 x i8> %2, <2 x i32> <i32 0, i32 1>"),
        ("hip", Fault.PREDICATE, "%4 = select i1 %1, i32 %2, i32 %3"),
        ("hip", Fault.WAIT, "tail call void @llvm.amdgcn.s.waitcnt(i32 49279)"),
    ],
)
def test_a_mutant_changes_its_own_line_and_no_other(backend, fault, line):
    (mutant,) = planted(fault, f"before\n  {line}\nafter\n", backend)
    assert (mutant.line, mutant.old.strip()) == (2, line)
    assert mutant.new.strip() != line
    assert mutant.assembly == f"before\n{mutant.new}\nafter\n"


def test_only_constants_that_feed_an_address_change():
    code = "xor.b32 %r2, %r1, 16;\nxor.b32 %r3, %r1, 32;\nadd.s32 %r4, %r2, %r9;\nst.shared.b32 [%r4], %r3;\n"
    assert [mutant.line for mutant in planted(Fault.ARITHMETIC, code)] == [1]


def test_faults_in_a_conversion_are_caught_and_the_oracle_agrees(subject):
    trials = list(try_mutants(subject, 1, seed=0))
    assert Fate.UNKNOWN not in {trial.fate for trial in trials}
    caught = [trial for trial in trials if trial.fate is Fate.CAUGHT]
    assert {trial.mutant.fault for trial in caught} >= {Fault.STORE, Fault.BARRIER}
    assert all(trial.change.is_behaviour for trial in caught)


def test_checks_that_cannot_fail_score_nothing(subject, monkeypatch):
    monkeypatch.setattr("benchmarks.mutation.subjects.judge", lambda *_: None)
    trial = try_mutant(subject, without_barrier(subject), Oracle(subject, 0))
    assert trial.fate is Fate.MISSED
    assert next(line for line in table([trial]) if line.startswith("all")).split()[-2:] == ["0.0%"] * 2


def test_the_oracle_needs_no_race_check(subject, monkeypatch):
    monkeypatch.setattr("layoutfuzz.emulator.races.ClusterHistory._report", lambda *_: None)
    assert try_mutant(subject, without_barrier(subject), Oracle(subject, 0)).fate is Fate.MISSED


def test_checks_that_always_fail_gain_nothing():
    caught = {change for change in Change if fate_of(change, failed=True) is Fate.CAUGHT}
    assert caught == {Change.OUTPUT, Change.FAULT, Change.ORDERING}


def test_what_is_unknown_counts_against_the_checks(subject):
    trials = [Trial(subject, without_barrier(subject), fate, "") for fate in (Fate.CAUGHT, Fate.UNKNOWN, Fate.SAME)]
    assert next(line for line in table(trials) if line.startswith("all")).split()[-2:] == ["50.0%", "33.3%"]


def test_a_lost_ordering_is_seen_whatever_the_values(subject):
    zeros = {name: 0 * data for name, data in initial_memory(subject.case.rounds[0]).items()}
    racy = replace(subject.binary, assembly=without_barrier(subject).assembly)
    assert witness(racy, zeros, True).unordered - witness(subject.binary, zeros, True).unordered


def test_unchanged_code_is_the_same_and_unknown_code_is_not_caught(subject):
    oracle, code = Oracle(subject, 0), subject.binary.assembly
    assert oracle.change(Mutant(Fault.BARRIER, 0, "", "", code)) is Change.NONE
    assert try_mutant(subject, Mutant(Fault.WAIT, 0, "fence.proxy.async;", "", code), oracle).fate is Fate.UNKNOWN
    strange = code.replace("bar.sync", "bar.strange").replace("s.barrier", "s.strange")
    assert try_mutant(subject, Mutant(Fault.BARRIER, 0, "", "", strange), oracle).fate is Fate.UNKNOWN
