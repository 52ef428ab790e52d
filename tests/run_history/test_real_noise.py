"""False alarms and missed losses on real machines. scripts/benchmarks/history.py has more trials, and the peers."""

from statistics import mean

import pytest

from tests.run_history.real_histories import cases


@pytest.fixture(scope="module")
def every_case(test_data):
    return list(cases(test_data))


def test_without_pairs_few_series_get_an_alarm_and_most_losses_do(every_case):
    assert mean(case.verdict("", in_pairs=False).fails for case in every_case[::2]) <= 0.02
    some = every_case[::5]
    assert mean(case.has_step(case.verdict("step", in_pairs=False)) for case in some) >= 0.9
    assert mean(case.verdict("drift", in_pairs=False).fails for case in some) >= 0.9


def test_in_pairs_hardly_any_series_gets_an_alarm_and_most_steps_do(every_case):
    """Alarms are sought where the machine's own level moves most."""
    restless = sorted(every_case, key=lambda case: case.medians("")[:30].mean() / case.medians("")[-30:].mean())
    assert not any(case.verdict("", in_pairs=True).fails for case in [*restless[:10], *restless[-10:]])
    some = every_case[::7]
    assert mean(case.has_step(case.verdict("step", in_pairs=True)) for case in some) >= 0.88
