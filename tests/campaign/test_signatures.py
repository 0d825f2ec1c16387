from layoutfuzz.campaign.signatures import Signature
from layoutfuzz.finding import Kind
from layoutfuzz.ops import Atomic, Call, Convert, Reduce, Store
from tests.support.cases import blocked, case, load

CONVERSION = (load("y", (64,)), Convert("z", "y", blocked(1, per_thread=2)), Store("z"))
ATOMIC, REDUCTION = Atomic("a", "x"), Reduce(("a",), ("x",), 0)


def race(step, *after):
    return Signature.of(case(load("x", (32,)), step, Store("a"), *after), Kind.RACE, "no barrier")


def test_a_race_between_two_operations_does_not_stand_for_one_between_others():
    assert not race(REDUCTION, *CONVERSION).matches(race(ATOMIC, *CONVERSION))


def test_a_race_across_a_call_is_one_cause_whatever_precedes_it():
    assert race(REDUCTION, Call(CONVERSION)).matches(race(ATOMIC, Call(CONVERSION)))
