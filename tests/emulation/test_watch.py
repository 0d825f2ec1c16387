"""Going on after alarms, suppressing them, and cutting autotuning."""

import numpy as np
import pytest
import triton
import triton.language as tl

import layoutfuzz
from layoutfuzz.emulation.session import watched
from layoutfuzz.emulation.settings import Settings
from layoutfuzz.emulation.watch import Watch
from layoutfuzz.errors import BadInput


@triton.jit
def mark(seen, PLACE: tl.constexpr):
    tl.atomic_add(seen + PLACE, 1)


def launched(*places, **settings):
    watch, seen = Watch(Settings("sm90", **settings)), np.zeros(2, np.int32)
    with watched("sm90", watch):
        for place in places:
            mark[(1,)](seen, place)
    return watch.tally, seen.tolist()


def test_a_run_goes_on_after_a_fault_and_still_fails():
    tally, seen = launched(2, 0, 2, keep_going=True)
    (alarm,) = tally.alarms.values()
    assert (seen, tally.has_failed, alarm.kernel, alarm.kind, alarm.launches) == ([1, 0], True, "mark", "fault", 2)


def test_a_suppression_holds_for_its_kernel_and_kind_only():
    tally, _ = launched(2, suppress=("ma*:fault",))
    assert (len(tally.alarms), tally.has_failed) == (1, False)
    with pytest.raises(layoutfuzz.KernelFault):
        launched(2, suppress=("mark:race", "other:fault"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"suppress": ("mark",)}, "a kernel and a kind"),
        ({"suppress": ("mark:rase",)}, "did you mean race"),
        ({"autotune": "0"}, "all, first, or how many"),
    ],
)
def test_a_bad_setting_is_refused(settings, message):
    with pytest.raises(BadInput, match=message):
        launched(**settings)


def tuned(**settings):
    """How often each configuration ran. The first is too large for any GPU."""
    configurations = [triton.Config({"PLACE": place}, num_warps=1 if place else 64) for place in range(5)]
    seen = np.zeros(5, np.int32)
    with watched("sm90", Watch(Settings("sm90", **settings))):
        triton.autotune(configurations, [])(mark)[(1,)](seen)
    return seen.tolist()


def test_autotuning_runs_all_that_fit_or_the_first_or_a_seeded_sample():
    assert (tuned(), tuned(autotune="first")) == ([0, 1, 1, 1, 1], [0, 1, 0, 0, 0])
    samples = [tuned(autotune="2", seed=seed) for seed in (1, 2, 3, 1)]
    assert [sorted(sample) for sample in samples] == [[0, 0, 0, 1, 1]] * 4
    assert samples[0] == samples[3] and len(set(map(tuple, samples))) > 1
