"""However few slots come, and in whatever order they move, each task is claimed once, for a few calls."""

import os
import random
from collections import Counter

import pytest

from clusterbench.node.worker.claims import Claims
from clusterbench.node.worker.lanes import Lanes


def claim_all(folder, generator, lanes, own_lanes, batches):
    """The slots take turns at random, each learning of the batches at its own pace. Returns what they claimed."""
    tasks = [f"task{number}" for number in range(batches[-1])]
    slots = [
        (Lanes(Claims(folder, f"owner{number}"), lanes, own), list(batches)) for number, own in enumerate(own_lanes)
    ]
    claimed = []
    while slots:
        slot, known = entry = generator.choice(slots)
        if offer := slot.claim(tasks[: known[0]]):
            claimed.append(offer.task)
            continue
        assert set(claimed) >= set(tasks[: known[0]]), "a slot gave up while a task was free"
        del known[: generator.randint(1, 2)]
        if not known and batches[-1] > len(claimed):
            known.append(batches[-1])
        elif not known:
            slots.remove(entry)
    return tasks, claimed


@pytest.mark.parametrize("seed", range(40))
def test_each_task_is_claimed_once_by_whichever_slots_come(tmp_path, seed):
    generator = random.Random(seed)
    lanes = generator.randint(1, 24)
    own_lanes = [generator.randrange(100) for _ in range(generator.randint(1, 30))]
    batches = sorted(generator.sample(range(1, 200), generator.choice([1, 1, 6])))
    tasks, claimed = claim_all(tmp_path, generator, lanes, own_lanes, batches)
    assert sorted(claimed) == sorted(tasks)


def test_it_holds_where_no_look_shows_the_others_claims(tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "lexists", lambda path: False)
    tasks, claimed = claim_all(tmp_path, random.Random(0), 8, range(8), [100])
    assert sorted(claimed) == sorted(tasks)


def test_one_slot_keeps_the_order(tmp_path):
    tasks, claimed = claim_all(tmp_path, random.Random(0), 1, [0], [10, 30])
    assert claimed == tasks


@pytest.mark.parametrize(("slots", "count", "most"), [(8, 400, 3), (64, 4000, 3), (500, 4000, 8)])
def test_the_calls_for_a_task_stay_few_and_nothing_is_listed(tmp_path, monkeypatch, slots, count, most):
    calls = Counter()

    def counted(name, function):
        return lambda *arguments: calls.update([name]) or function(*arguments)

    for name in ("link", "lstat", "read", "listdir", "scandir"):
        monkeypatch.setattr(os, name, counted(name, getattr(os, name)))
    claimed = claim_all(tmp_path, random.Random(0), slots, range(slots), [count])[1]
    monkeypatch.undo()
    assert len(claimed) == count
    assert calls.total() / count < most and not calls["listdir"] + calls["scandir"], calls
