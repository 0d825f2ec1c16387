from layoutfuzz.elements import Element
from layoutfuzz.ops import Assign, For, Full, Scalar
from tests.support.computed import op, plain, source, storing

N = Scalar("n", (2,))


def test_a_value_that_is_used_once_gets_no_line_and_no_needless_parentheses():
    steps = op("a", "+", "n", 1), op("b", "*", "n", -2), op("c", "*", "a", "b"), op("d", "-", "c", "n")
    assert source(plain(N, *steps, *storing("d", 0))) == ["tl.store(dst, (n + 1) * (n * -2) - n)"]


def test_nothing_moves_past_an_assignment_or_into_a_loop():
    steps = op("a", "+", "n", 1), op("b", "*", "n", 3), Assign(("n",), ("b",))
    loop = For("i", "2", (op("c", "-", "a", "n"), Assign(("n",), ("c",))))
    lines = ["a = n + 1", "n *= 3", "for i in range(2):", "    n = a - n", "tl.store(dst, n)"]
    assert source(plain(N, *steps, loop, *storing("n", 0))) == lines


def test_a_number_keeps_its_name_since_that_makes_it_no_constexpr():
    case = plain(Full("k", Element.I32, (), "-7"), op("x", "//", "k", 2), *storing("x", 0))
    assert source(case) == ["k = -7", "tl.store(dst, k // 2)"]
