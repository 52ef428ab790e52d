"""Runs with `compare`: the ratio to the baseline gates, and the baseline's own level is news."""

from dataclasses import replace

import numpy as np
import pytest

from clusterbench.run_history.causes import bisect_command
from clusterbench.run_history.tables import history_rows
from tests.run_history.nights import compared_night, history_of, quiet


def compared(*stretches, **keys):
    """Each stretch is the baseline's level and the variant's, and a number of nights. `keys` vary by night."""
    return [
        compared_night(number, base, {"new": new}, **{name: of_night(number) for name, of_night in keys.items()})
        for number, (base, new) in enumerate(quiet(*stretches))
    ]


def open_steps(history):
    shifts = (shift for shift in history.shifts if shift.signal.gates and shift.state == "open")
    return sorted((shift.first_run, round(shift.change, 1)) for shift in shifts)


def renamed(*stretches):
    return compared(*stretches, baseline=lambda number: "v1" if number < 20 else "v2")


def rebuilt(*stretches):
    return compared(*stretches, ids=lambda number: {"old": "a" if number < 20 else "b", "new": f"n{number}"})


def retagged(*stretches):
    return with_commits(compared(*stretches, ids=lambda number: dict.fromkeys(["old", "new"], number // 20)), 20)


def with_commits(runs, every):
    return [replace(run, provenance={"sources": {"/repo at old": f"{n // every}"}}) for n, run in enumerate(runs)]


def test_a_slower_machine_is_news_and_fails_nothing():
    history = history_of(compared(([100, 100], 10), ([120, 120], 10)))
    (shift,) = history.shifts
    assert history.exit_status == 0 and not bisect_command(shift, history.runs)
    assert "in bench (build=old). That is news about the machine" in history.verdict
    assert "cannot be told apart" not in history.verdict


def test_a_loss_fails_though_a_faster_machine_hides_it():
    history = history_of(compared(([100, 100], 10), ([90, 100], 10)))
    assert (history.exit_status, open_steps(history)) == (3, [(10, 0.1)])
    assert "in bench (build=new) against its baseline" in history.verdict


def test_a_small_drift_fails_in_pairs():
    assert history_of(compared(*(([100, 100 + night / 5], 1) for night in range(30)))).exit_status == 3


@pytest.mark.parametrize("replaced", [renamed, rebuilt, retagged])
@pytest.mark.parametrize(
    ("stretches", "steps"),
    [
        ([([100, 80], 20), ([80, 80], 10)], []),
        ([([100, 100], 10), ([100, 110], 10), ([110, 110], 10)], [(10, 0.1)]),
        ([([100, 80], 20), ([80, 80], 10), ([80, 88], 10)], [(30, 0.1)]),
        ([([100, 80], 20), ([80, 88], 10)], [(20, 0.1)]),
    ],
    ids=["no loss", "an earlier loss", "a later loss", "a loss in that night"],
)
def test_the_level_carries_on_when_the_baseline_is_replaced(replaced, stretches, steps):
    history = history_of(replaced(*stretches))
    assert (open_steps(history), history.exit_status) == (steps, 3 if steps else 0)
    assert "last replaced at 2026-01-21" in history.verdict
    assert "about the machine" not in history.verdict and "No longer" not in history.verdict


@pytest.mark.parametrize("first", range(16, 25))
def test_a_loss_near_a_replacement_counts_once(first):
    levels = [([100 if number < 20 else 80, 80 if number < first else 88], 1) for number in range(35)]
    assert open_steps(history_of(renamed(*levels))) == [(first, 0.1)]


@pytest.mark.parametrize("first", [18, 19, 21, 22])
def test_a_slower_machine_near_a_replacement_fails_nothing(first):
    levels = [(np.array([100 if night < 20 else 80, 80]) * (1 if night < first else 1.2), 1) for night in range(35)]
    assert history_of(renamed(*levels)).exit_status == 0


def test_the_first_nights_of_a_new_baseline_keep_an_open_step_open():
    runs = renamed(([100, 100], 10), ([100, 110], 10), ([110, 110], 3))
    assert [history_of(runs[:count]).exit_status for count in (21, 22, 23)] == [3, 3, 3]


def test_a_change_of_what_both_builds_share_replaces_no_baseline():
    for ids in (lambda number: number, lambda number: number // 10):
        runs = compared(([100, 100], 10), ([90, 100], 10), ids=lambda n, ids=ids: dict.fromkeys(["old", "new"], ids(n)))
        assert open_steps(history_of(runs)) == [(10, 0.1)]
    assert history_of(rebuilt(([100, 100], 20), ([120, 120], 10))).exit_status == 0


def test_a_baseline_that_moves_every_night_hides_no_loss():
    levels = ([100, 100], 10), ([100, 110], 1), ([110, 110], 9)
    history = history_of(with_commits(compared(*levels, ids=lambda number: {"old": number, "new": number + 1}), 1))
    assert open_steps(history) == [(10, 0.1)] and "pin it" in history.warnings[0]
    assert "cannot be told apart" in history.verdict and "about the machine" not in history.verdict


def test_each_of_several_variants_is_followed_and_an_only_one_under_any_name():
    levels = list(enumerate(quiet(([100, 100, 50], 10), ([100, 100, 55], 10))))
    history = history_of([compared_night(number, base, {"a": a, "b": b}) for number, (base, a, b) in levels])
    assert [each.series.point for each in history.worse] == ["bench (build=b)"]
    history = history_of([compared_night(number, base, {f"c{number}": b}) for number, (base, _, b) in levels])
    assert [each.series.point for each in history.worse] == ["bench (build=c19)"]


def test_a_last_run_without_a_pair_is_no_pass():
    runs = compared(([100, 100], 10))
    base, new = runs[-1].measurements
    runs[-1] = replace(runs[-1], measurements=[replace(base, status="failed", values=[]), new])
    assert history_of(runs).exit_status == 1
    history = history_of(runs, where=["build=new"])
    assert history.exit_status == 1 and "no complete pair for time in bench (build=new)" in history.verdict


def test_values_of_zero_have_no_ratio_and_are_followed_as_they_are():
    history = history_of([compared_night(number, 0, {"new": 5 * (number > 4)}) for number in range(10)])
    assert history.exit_status == 3 and "up from zero" in history.verdict


def test_the_table_has_each_median_and_the_ratio_as_measured_and_as_carried_on():
    runs = [compared_night(0, [10, 20], {"new": [5, 10]}), compared_night(1, 4, {"new": 4}, baseline="v2")]
    header, *rows = history_rows(history_of(runs, where=["build=new"]))
    columns = [header.index(name) for name in ("median", "ratio", "carried_ratio")]
    assert np.allclose([[row[each] for each in columns] for row in rows], [[7.5, 0.5, 0.5], [4, 1, 0.5]])
