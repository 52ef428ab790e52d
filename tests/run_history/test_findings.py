"""What a history says of steps, drifts and suspects, and when it fails."""

from dataclasses import replace

import numpy as np
import pytest

from clusterbench.errors import UsageError
from clusterbench.run_history.causes import also_changed, bisect_command
from clusterbench.run_history.charts import trend_chart
from clusterbench.run_history.choosing import name_of
from clusterbench.run_results.model import Metric, Node
from tests.analysis.runs import RATE, repeats, run
from tests.run_history.nights import TIME, history_of, night, nights, quiet, trend


def told(history):
    shifts = sorted(history.shifts, key=lambda shift: shift.first_run)
    return [(shift.kind, shift.first_run, shift.verdict, shift.state) for shift in shifts]


def test_a_step_keeps_the_history_red_for_as_long_as_it_is_there():
    runs = nights(quiet((100, 8), (107, 30), (100, 6)))
    assert {history_of(runs[:count]).exit_status for count in range(12, 39)} == {3}
    history = history_of(runs[:14])
    assert history.shifts[0].change == pytest.approx(0.07, abs=0.01)
    assert "since 2026-01-09 02:00 UTC (commit=c8)" in history.verdict
    assert history_of(runs).exit_status == 0
    assert told(history_of(runs)) == [("step", 8, "worse", "recovered"), ("step", 38, "better", "")]


@pytest.mark.parametrize(
    ("metric", "verdict", "status"),
    [
        (TIME, "better", 0),
        (RATE, "worse", 3),
        (replace(RATE, better=None), "changed", 0),
        (replace(RATE, is_primary=False), "worse", 0),
    ],
)
def test_only_a_bad_step_in_a_metric_that_gates_fails(metric, verdict, status):
    history = history_of(nights(quiet((100, 10), (90, 10)), metric))
    assert ([shift.verdict for shift in history.shifts], history.exit_status) == ([verdict], status)


def test_a_gain_that_is_lost_again_fails():
    history = history_of(nights(quiet((100, 40), (90, 15), (100, 45))))
    assert told(history) == [("step", 40, "better", ""), ("step", 55, "worse", "open")]


@pytest.mark.parametrize("count", [14, 100])
def test_a_drift_fails_though_no_night_differs_much_from_the_last(count):
    runs = nights(quiet((1, count)) * np.linspace(100, 113, count))
    history = history_of(runs)
    assert told(history) == [("drift", 1, "worse", "open")]
    assert history.worse[0].loss == pytest.approx(0.13, abs=0.015)
    assert not bisect_command(history.shifts[0], history.runs)
    assert history_of(runs, accept=["commit=c1"]).exit_status == 3
    assert history_of(runs, since=f"commit=c{count - 2}").exit_status == 0


@pytest.mark.parametrize(("steps", "states", "status"), [(1, [], 0), (3, ["tolerated"], 0), (6, ["open"], 3)])
def test_steps_too_small_to_count_add_up_and_fail_beyond_ten_percent(steps, states, status):
    history = history_of(nights(quiet(*((100 + 2 * step, 20) for step in range(steps + 1)))))
    assert [(shift.kind, shift.state) for shift in history.shifts] == [("drift", state) for state in states]
    assert history.exit_status == status and "machine and code cannot be told apart" in history.verdict


def test_a_step_stays_open_while_the_machine_wanders_some_of_the_way_back():
    wandered = history_of(nights(quiet((100, 20), (105, 20), (102.5, 20))))
    assert told(wandered) == [("step", 20, "worse", "open")] and wandered.exit_status == 3
    assert history_of(nights(quiet((100, 20), (110, 20), (102.5, 20)))).exit_status == 0


def test_a_step_that_noise_could_make_of_a_smaller_one_is_tolerated():
    def state(noise):
        return [shift.state for shift in trend(np.repeat([100, 103.3], 40) + np.tile([-noise, 0, noise, 0], 20)).shifts]

    assert (state(0.2), state(2.5)) == (["open"], ["tolerated"])


def test_the_smallest_effect_comes_from_the_flag_or_else_the_config():
    runs = nights(quiet((100, 10), (107, 10)))
    runs[-1] = replace(runs[-1], provenance={"config": {"min_effect": "10%"}})
    assert (history_of(runs).exit_status, history_of(runs, min_effect=0.05).exit_status) == (0, 3)


@pytest.mark.parametrize(("own", "flag", "status"), [(0.05, None, 3), (0.2, None, 0), (0.2, 0.05, 3)])
def test_a_metrics_own_smallest_effect_beats_the_configs_but_not_the_flag(own, flag, status):
    runs = nights(quiet((100, 10), (107, 10)))
    config = {"config": {"min_effect": "10%" if own < 0.1 else "1%"}}
    runs[-1] = night(19, 107, replace(TIME, min_effect=own), provenance=config)
    assert history_of(runs, min_effect=flag).exit_status == status


@pytest.mark.parametrize(
    ("accept", "open_steps"),
    [
        (["commit=c10"], [20, 20]),
        (["commit=c20"], [10]),
        (["commit=c11"], [10, 20, 20]),
        (["commit=c2"], [10, 20, 20]),
        (["started=2026-01-11", "commit=c20"], []),
    ],
)
def test_accepting_a_run_accepts_the_steps_that_began_there_and_no_others(accept, open_steps):
    history = history_of(nights(quiet(([100, 50], 10), ([110, 50], 10), ([121, 60], 10))), accept=accept)
    assert sorted(shift.first_run for shift in history.shifts if shift.state == "open") == open_steps
    assert history.exit_status == (3 if open_steps else 0)
    assert any("accepts nothing" in warning for warning in history.warnings) == (len(open_steps) == 3)


def test_a_run_is_named_by_a_short_hash_or_by_its_time_if_its_commit_ran_before():
    runs = nights(quiet((100, 10), (110, 10)))
    runs[10:12] = [replace(run, labels={"commit": "4f2a9c1" + "0" * 33}) for run in runs[10:12]]
    history = history_of(runs, accept=["commit=4f2a9c1"])
    assert history.exit_status == 0 and name_of(11, history.runs) == "started=2026-01-12T02:00:00Z"
    with pytest.raises(UsageError, match="is not LABEL=VALUE"):
        history_of(runs, accept=["4f2a9c1"])


@pytest.mark.parametrize(("last", "is_suspect"), [(107, True), (101, False), (90, False)])
def test_a_bad_last_night_is_a_suspect_at_once_but_fails_nothing(last, is_suspect):
    history = history_of(nights(quiet((100, 8), (last, 1))))
    assert (bool(history.suspects), "suspect" in history.verdict, history.exit_status) == (is_suspect, is_suspect, 0)


def test_too_few_runs_get_no_verdict():
    assert history_of(nights(quiet((100, 3), (200, 2)))).verdict.startswith("No verdict yet")


@pytest.mark.parametrize(("before", "after", "words"), [(0, 5, "up from zero"), (-10, -5, "+50.0%"), (7, 8, "+14.3%")])
def test_exact_values_and_those_of_zero_or_less_are_followed_too(before, after, words):
    assert history_of(nights([before] * 8)).verdict.startswith("No level is worse")
    assert words in history_of(nights([before] * 4 + [after] * 4)).verdict


def test_a_last_run_that_lost_a_series_is_no_pass():
    runs = nights(quiet(([100, 50], 10)))
    kept, lost = runs[-1].measurements
    runs[-1] = replace(runs[-1], measurements=[kept, replace(lost, status="failed", values=[])])
    history = history_of(runs)
    assert history.exit_status == 1 and "no value for time in bench (n=1)" in history.verdict
    assert history_of([*runs, night(10, [100, 50])]).exit_status == 0


def test_runs_in_which_everything_failed_are_no_pass():
    run = night(0, 1)
    history = history_of([replace(run, measurements=[replace(run.measurements[0], status="failed", values=[])])])
    assert (history.exit_status, history.verdict[:17]) == (1, "Nothing to follow")


def test_runs_are_ordered_by_time_and_a_reused_measurement_counts_once():
    first, second, third = nights([[1, 10], [2, 20], [3, 30]])
    second = replace(second, measurements=[first.measurements[0], second.measurements[1]])
    history = history_of([third, second, replace(first, labels={"commit": "c0"}), first])
    assert [run.labels["commit"] for run in history.runs] == ["c0", "c1", "c2"]
    assert [each.track.medians.tolist() for each in history.trends] == [[1, 3], [10, 20, 30]]


def test_earlier_runs_are_brought_into_the_present_unit():
    units = [("GB/s", 5), ("", 2000), ("s", 2), ("ms", 2000)]
    history = history_of(
        [night(number, value, Metric("time", unit, "lower")) for number, (unit, value) in enumerate(units)]
    )
    assert history.trends[0].track.medians.tolist() == [2000, 2000, 2000]
    assert len(history.warnings) == 2


def test_a_step_comes_with_its_bisect_command_and_all_else_that_changed():
    runs = nights(quiet((100, 10), (110, 10)))
    suite = {"config": {"benchmarks": {"bench": {}}, "env": {"A": "1"}}}
    runs[10:] = [replace(run, nodes={"node1": Node("Xeon 8480", 112, "6.8.0")}, provenance=suite) for run in runs[10:]]
    history = history_of(runs)
    command = "clusterbench bisect bench.yaml bisect-c10 c9..c10 --metric time --where benchmark=bench --where n=0"
    assert bisect_command(history.shifts[0], history.runs) == command
    assert also_changed(*history.runs[9:11]) == [("kernel", "6.1.0", "6.8.0"), ("config.env.A", "none", "1")]


def test_a_mark_lists_its_runs_samples_by_node():
    first = run(repeats([5], n=0))
    later = run([*repeats([7, 8], n=1), *repeats([9], node="node2", n=1), *repeats(range(1, 13), n=0)])
    history = history_of([first, later])
    details = {
        trend.series.parameters["n"]: trend_chart(trend, history.runs).layers[0].marks[-1].details
        for trend in history.trends
        if trend.gates
    }
    assert details["1"][1:] == ["7 GB/s, 8 GB/s on node1", "9 GB/s on node2", "from run1"]
    assert details["0"][1].endswith("10 GB/s on node1") and details["0"][2] == "from run1, which has 2 more"
