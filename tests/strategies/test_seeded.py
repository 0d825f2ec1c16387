"""Case `i` depends only on the seed, `i`, the target and the operations."""

import json
import os
import subprocess
import sys

from layoutfuzz.serial import to_json
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.targets import TARGETS

OPERATIONS = ("convert", "shared", "reduce", "view", "loop")
INDICES = range(12)
SCRIPT = f"""
import json
from layoutfuzz.serial import to_json
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.targets import TARGETS

source = CaseSource(Recipe(TARGETS["sm90"], {OPERATIONS}), 7)
print(json.dumps([to_json(source.case(index)) for index in {INDICES}]))
"""


def drawn(target="sm90", operations=OPERATIONS, seed=7, indices=INDICES):
    source = CaseSource(Recipe(TARGETS[target], operations), seed)
    return [source.case(index) for index in indices]


def test_neither_earlier_draws_nor_the_order_of_operations_matter():
    assert drawn(operations=OPERATIONS[::-1], indices=reversed(INDICES)) == drawn()[::-1]


def test_another_process_draws_the_same():
    environment = os.environ | {"PYTHONHASHSEED": "12345", "CI": "true"}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, check=True, timeout=120)
    assert json.loads(done.stdout) == [to_json(case) for case in drawn()]


def test_seeds_and_indices_give_different_cases():
    assert len({*drawn(), *drawn(seed=8)}) == 2 * len(INDICES)
