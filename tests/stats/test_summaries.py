import random
from dataclasses import replace

import pytest
from scipy import stats

from clusterbench.findings.run import analyse
from clusterbench.run_results.model import Node, Value
from clusterbench.stats.summaries import interval_rank
from tests.analysis.runs import RATE, XEON, measured, repeats, run, unmeasured


def rates(findings):
    return [each for each in findings.evidence.summaries if each.series.metric.name == "rate"]


@pytest.mark.parametrize("samples", [*range(1, 40), 100, 1001, 100_000])
def test_the_interval_is_the_narrowest_that_covers_95_percent(samples):
    rank = interval_rank(samples)
    assert 2 * stats.binom.cdf(rank - 1, samples, 0.5) <= 0.05 < 2 * stats.binom.cdf(rank, samples, 0.5)


def test_ten_samples_give_the_second_and_ninth_whatever_the_outlier():
    values = [1, 2, 3, 4, 5, 6, 7, 8, 9, 1000]
    random.Random(1).shuffle(values)
    [summary] = rates(analyse(run(repeats(values))))
    assert (summary.median, summary.low, summary.high, summary.is_range) == (5.5, 2, 9, False)
    assert summary.spread == pytest.approx(stats.variation(values, ddof=1))


def test_five_samples_give_the_range_and_say_that_six_are_needed():
    [summary] = rates(analyse(run(repeats([3, 1, 2, 5, 4]))))
    assert (summary.low, summary.high, summary.kind) == (1, 5, "range; 6 samples needed")


def test_values_around_zero_have_no_relative_spread():
    assert rates(analyse(run(repeats([-1, 1.001]))))[0].spread is None


def test_each_table_row_is_a_point_and_one_process_is_one_sample():
    rows = [Value(RATE, value, (("bytes", size),)) for size, value in [("1", 5), ("1", 6), ("2", 9)]]
    found = rates(analyse(run(repeats([rows] * 3))))
    assert [(each.series.labels, each.series.values) for each in found] == [
        ((("bytes", "1"),), [6, 6, 6]),
        ((("bytes", "2"),), [9, 9, 9]),
    ]


def test_repeats_on_two_nodes_are_not_an_interval_for_the_fleet():
    fleet = run([*repeats([10] * 20, node="a"), *repeats([10.2] * 20, node="b")], each_node=True)
    assert rates(analyse(fleet))[0].kind == "range; 6 nodes needed"


def test_a_point_that_never_succeeded_keeps_its_row():
    findings = analyse(run([measured(1, n=1), unmeasured(n=2)]))
    lost = findings.evidence.summaries[-1]
    assert (lost.series.parameters, lost.median, lost.series.planned) == ({"n": "2"}, None, 1)
    assert findings.exit_status == 1


@pytest.mark.parametrize(
    ("values", "status"), [([20, 25, 30], 0), ([25, 25, 19.99999], 3), ([25, 25, 31], 3), ([-25, 25, 25], 3)]
)
def test_limits_hold_for_every_value(values, status):
    assert analyse(run(repeats(values, replace(RATE, min=20, max=30)))).exit_status == status


def test_a_narrow_miss_is_not_rounded_to_the_limit():
    verdict = analyse(run(repeats([19.99999], replace(RATE, min=20)))).verdict
    assert "19.99999 is below the minimum of 20 GB/s" in verdict


def test_a_failure_outranks_a_missed_limit():
    findings = analyse(run([measured(1, replace(RATE, min=20)), unmeasured("missing")]))
    assert findings.exit_status == 1
    assert "1 missing" in findings.verdict and "1 limit missed" in findings.verdict


def test_mixed_hardware_is_announced():
    nodes = {"a": XEON, "b": Node("EPYC", 128)}
    [warning] = analyse(run([measured(1, node="a"), measured(2, node="b")], nodes=nodes)).warnings
    assert "EPYC" in warning and "Xeon" in warning
