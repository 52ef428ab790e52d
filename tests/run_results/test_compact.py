import copy
import pickle
import tracemalloc
from dataclasses import fields, replace

import pytest

from clusterbench.run_results.model import Attempt, Measurement


def attempt(number=0):
    span, usage = (1000 * number, 1000 * number + 9), (number / 7, 2**40 + number, None, None)
    return Attempt("ok", "", "node1", 0, "7", 1.8e9 + number, number / 3, 0, "task.log", span, usage=usage)


@pytest.mark.parametrize("original", [attempt(), Measurement("a.0", "bench", {"n": "1"}, 0, "task", "a.0", "ok")])
def test_each_field_changes_by_itself(original):
    names = [each.name for each in fields(original)]
    before = {name: getattr(original, name) for name in names}
    for name in names:
        changed = replace(original, **{name: "other"})
        assert {each: getattr(changed, each) for each in names} == before | {name: "other"}
        assert changed != original
    assert {name: getattr(original, name) for name in names} == before


def test_packed_numbers_keep_their_type_and_value():
    assert repr(attempt(1).usage) == repr((1 / 7, 2**40 + 1, None, None))


def test_copies_are_equal():
    assert len({attempt(), attempt(), copy.deepcopy(attempt()), pickle.loads(pickle.dumps(attempt()))}) == 1


def test_attempts_of_one_worker_share_what_they_have_in_common():
    tracemalloc.start()
    try:
        attempts = list(map(attempt, range(1000)))
        size, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert size < 250 * len(attempts)
