from dataclasses import replace

import pytest

from clusterbench.findings.run import analyse
from clusterbench.run_results.model import SECONDS, Metric, Value
from clusterbench.rundir.benchmark import Comparison
from tests.analysis.runs import RATE, ab_run, pairs, repeats, run, unmeasured

BASE = [100, 140, 90, 120, 105, 80, 111, 97]  # Nodes differ far more than the builds do.


def times(factor):
    return [value * factor * (1 + index / 5000) for index, value in enumerate(BASE)]


def changes(findings, metric="rate"):
    return [each for each in findings.answers["ab"].result if each.series.metric.name == metric]


@pytest.mark.parametrize(
    ("metric", "factor", "verdict", "status"),
    [
        (RATE, 0.95, "worse", 3),
        (RATE, 1.05, "better", 0),
        (SECONDS, 1.05, "worse", 3),
        (SECONDS, 0.95, "better", 0),
        (RATE, 0.99, "same", 0),
    ],
)
def test_a_verdict_needs_a_direction_and_the_minimum_effect(metric, factor, verdict, status):
    findings = analyse(ab_run(pairs(BASE, times(factor), metric)))
    [change] = changes(findings, metric.name)
    assert (change.verdict, findings.exit_status) == (verdict, status)
    assert change.low < change.change < change.high
    assert change.change == pytest.approx(factor - 1, abs=0.002)


def test_the_minimum_effect_is_settable():
    assert analyse(ab_run(pairs(BASE, times(0.99)), min_effect=0.005)).exit_status == 3
    assert analyse(ab_run(pairs(BASE, times(0.95)), min_effect=0.1)).exit_status == 0


def test_noise_is_inconclusive_and_fails_only_on_request():
    noisy = ab_run(pairs(BASE, BASE[::-1]))
    assert changes(analyse(noisy))[0].verdict == "inconclusive"
    assert (analyse(noisy).exit_status, analyse(noisy, "inconclusive").exit_status) == (0, 3)


@pytest.mark.parametrize("factor", [0.5, 1])
def test_five_pairs_get_no_verdict_and_are_told_how_many_would(factor):
    findings = analyse(ab_run(pairs(BASE[:5], times(factor)[:5])))
    [change] = changes(findings)
    assert (change.verdict, change.low, change.note) == ("inconclusive", None, "6 pairs needed")
    assert "'repeats' to 6" in findings.warnings[0]


def test_a_metric_without_a_direction_is_reported_but_cannot_gate():
    findings = analyse(ab_run(pairs(BASE, times(0.5), Metric("rate"))))
    [change] = changes(findings)
    assert (change.verdict, change.word, findings.exit_status) == ("inconclusive", "changed", 0)
    assert "rate cannot gate" in findings.warnings[0]
    assert "-50.0%" in findings.verdict


def test_seconds_beside_a_named_metric_is_mentioned_but_does_not_gate():
    findings = analyse(ab_run([*repeats(BASE, build="old"), *repeats(BASE, build="new", seconds=2.0)]))
    assert (changes(findings, "seconds")[0].verdict, findings.exit_status) == ("worse", 0)
    assert "seconds changed, which does not gate" in findings.verdict


@pytest.mark.parametrize(("points", "verdict"), [(6, "worse"), (7, "inconclusive")])
def test_a_lone_change_is_corrected_for_the_gating_comparisons_alone(points, verdict):
    others = [each for n in range(1, points) for each in pairs(BASE, BASE, n=n)]
    assert changes(analyse(ab_run([*pairs(BASE, times(0.9), n=0), *others])))[0].verdict == verdict


@pytest.mark.parametrize(
    ("base", "new", "verdict", "change"),
    [
        ([0] * 8, [0] * 8, "same", 0),
        ([0] * 8, [3] * 8, "better", None),
        ([0] * 8, [0] * 7 + [3], "inconclusive", 0),
        ([5] * 8, [0] * 8, "worse", -1),
        ([5] * 8, [5] * 8, "same", 0),
        ([-10] * 8, [-11] * 8, "worse", -0.1),
        ([-10] * 8, [10] * 8, "better", 2),
        ([100] * 8, [98] * 8, "same", -0.02),
    ],
)
def test_zeros_ties_and_negative_values(base, new, verdict, change):
    [found] = changes(analyse(ab_run(pairs(base, new))))
    assert (found.verdict, found.change) == (verdict, change)


def test_a_value_without_its_partner_is_left_out():
    measurements = pairs([1000, *BASE, 1], [1, *BASE, 1000])
    measurements[0] = unmeasured(build="old")
    measurements[-1] = replace(measurements[-1], node="elsewhere")
    findings = analyse(ab_run(measurements))
    [change] = changes(findings)
    assert change.match.base == change.match.new == BASE
    assert any("lost pairs" in warning for warning in findings.warnings)


@pytest.mark.parametrize(("lost", "kept"), [("old", "new"), ("new", "old")])
def test_a_side_that_always_failed_is_inconclusive(lost, kept):
    findings = analyse(ab_run([*repeats(BASE, build=kept), unmeasured(build=lost)]))
    [change] = changes(findings)
    assert (change.verdict, change.series.parameters, findings.exit_status) == ("inconclusive", {"build": "new"}, 1)


def test_table_rows_are_compared_one_by_one():
    def tables(small, large):
        return [
            [Value(RATE, a, (("bytes", "1"),)), Value(RATE, b, (("bytes", "9"),))]
            for a, b in zip(small, large, strict=True)
        ]

    findings = analyse(ab_run(pairs(tables(BASE, BASE), tables(BASE, times(0.9)))))
    assert [(each.series.row[0][1], each.verdict) for each in changes(findings)] == [("1", "same"), ("9", "worse")]


def test_each_variant_meets_the_baseline_whatever_follows_it():
    builds = [("gcc", "-O2", 1), ("clang", "-O3", 1.1), ("icx", "-fast", 0.9)]
    measurements = [each for cc, flags, factor in builds for each in repeats(times(factor), cc=cc, flags=flags)]
    findings = analyse(run(measurements, Comparison("cc", "gcc", ("flags",))))
    verdicts = {each.series.parameters["cc"]: each.verdict for each in changes(findings)}
    assert verdicts == {"clang": "better", "icx": "worse"}
