import random
from dataclasses import replace

import pytest

from clusterbench.findings.run import analyse
from clusterbench.run_results.model import SECONDS, Metric
from tests.analysis.runs import RATE, measured, repeats, run, unmeasured
from tests.report import examples


def shares(collected):
    [ranking] = analyse(collected).answers["sweep"].result["rankings"]
    return {each.parameter: each.share for each in ranking.influences}


@pytest.mark.parametrize(
    ("metric", "headline"),
    [
        (RATE, "Best of 3 points: n=b, where rate is 30 GB/s (worst: 10 GB/s). All 18"),
        (SECONDS, "Best of 3 points: n=a, where seconds is 10 s (worst: 30 s). All 18"),
        (Metric("size"), "All 18 measurements succeeded. Over 3 points, size ranges from 10 to 30."),
    ],
)
def test_the_headline_names_the_best_point_where_the_metric_has_a_direction(metric, headline):
    points = {"a": 10, "b": 30, "c": 20}
    measurements = [each for n, value in points.items() for each in repeats([value] * 6, metric, n=n, fixed=1)]
    assert analyse(run(measurements)).verdict.startswith(headline)


LIMITED = replace(RATE, max=5)


@pytest.mark.parametrize(
    ("measurements", "doubt"),
    [
        ([measured(1, n=1), measured(2, n=2)], "It has one sample, so luck may have chosen it."),
        ([*repeats([8, 9, 10], n=1), *repeats([9, 10, 11], n=2)], "1 other is within its noise, so luck may"),
        ([measured(1, n=1), measured(2, n=2), unmeasured(n=2, repeat=1)], "2 GB/s, from only 1 of 2 samples"),
        ([measured(6, LIMITED, n=1), measured(9, LIMITED, n=2)], "It misses a limit."),
        (
            [measured(1, n=1), measured(9, LIMITED, n=2)],
            "n=1, where rate is 1 GB/s (worst: 1 GB/s). Left out for a miss",
        ),
        ([measured(4, n=1), measured(4, n=2)], "All 2 points have the same rate: 4 GB/s."),
    ],
)
def test_the_headline_says_why_the_best_point_may_not_be(measurements, doubt):
    assert doubt in analyse(run(measurements)).verdict


@pytest.mark.parametrize("kind", ["table", "ab", "fleet", "tensile"])
def test_runs_that_ask_another_question_get_no_best_point(kind):
    assert "Best of" not in analyse(examples.KINDS[kind]()).verdict


def test_parameters_are_ordered_by_how_much_they_matter():
    found = shares(examples.tuning())
    assert list(found) == ["unroll", "tile_n", "tile_m", "order"]
    assert found["tile_m"] > 0.005 and found["order"] < 0.0005
    assert sum(found.values()) == pytest.approx(1, abs=0.01)


def test_many_values_do_not_make_a_parameter_matter():
    noise = random.Random(1)
    points = [{"many": many, "few": few, "name": f"{many}{few}"} for many in range(300) for few in "ab"]
    found = shares(run([measured(noise.gauss(100 + 2 * (point["few"] == "a"), 1), **point) for point in points]))
    assert found == pytest.approx({"few": 0.5, "many": 0, "name": 0}, abs=0.07)
