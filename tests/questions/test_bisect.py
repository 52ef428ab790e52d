import numpy as np
import pytest

from clusterbench.questions.bisect.headline import outcome
from tests.questions.simulation import bisected


def test_a_small_step_under_noise_is_found_in_few_runs():
    random = np.random.default_rng(0)
    trials = [bisected(random) for _ in range(50)]
    assert sum(findings.answers["bisect"].result.culprit == culprit for findings, _, culprit in trials) >= 49
    assert np.mean([sum(row.purpose == "vote" for row in rows) for _, rows, _ in trials]) <= 100


def test_eight_slots_take_far_fewer_batches_and_are_as_often_right():
    random = np.random.default_rng(0)
    trials = [bisected(random, slots=8) for _ in range(50)]
    assert sum(findings.answers["bisect"].result.culprit == culprit for findings, _, culprit in trials) >= 49
    assert np.mean([len({row.task for row in rows}) for _, rows, _ in trials]) <= 19


@pytest.mark.parametrize("slots", [1, 8])
@pytest.mark.parametrize(
    ("case", "word", "suspects", "status"),
    [
        ({"culprit": 1}, "found", [1], 0),
        ({"culprit": 64}, "found", [64], 0),
        ({"commits": 1}, "found", [1], 0),
        ({"culprit": 20, "broken": range(25, 40)}, "found", [20], 0),
        ({"culprit": 20, "broken": [19, 20]}, "range", [19, 20, 21], 0),
        ({"level": lambda commit: 1 if commit < 9 else 0.5}, "found", [9], 0),
        ({"level": lambda commit: 1}, "same", [], 0),
        ({"level": lambda commit: 1.002**commit}, "unconfirmed", None, 0),
        ({"level": lambda commit: 2 if 9 <= commit < 41 else 1.3 if commit >= 43 else 1}, "found", [43], 0),
        ({"level": lambda commit: 1.3 if 9 <= commit < 41 or commit >= 58 else 1}, "found", [58], 0),
        ({"level": lambda commit: 1 if commit < 9 else 2 if commit < 41 else 1.3}, "unconfirmed", [9], 0),
        ({"level": lambda commit: 1.1 ** (commit // 20)}, "unconfirmed", None, 0),
        ({"broken": [64]}, "failed", [], 1),
    ],
)
def test_it_says_no_more_than_the_evidence_gives(case, word, suspects, status, slots):
    findings, *_ = bisected(np.random.default_rng(0), noise=0.002, outliers=0, slots=slots, **case)
    assert (outcome(findings.answers["bisect"].result), findings.exit_status) == (word, status)
    assert suspects in (None, list(findings.answers["bisect"].result.suspects))
    assert (findings.answers["bisect"].result.culprit is not None) == (word == "found")
