import pytest

from clusterbench.findings.run import analyse
from clusterbench.run_results.model import SECONDS, Metric
from tests.analysis.runs import RATE, measured, run


def steps(findings, metric):
    studies = [
        study for study in findings.answers["sweep"].result["scaling"] if study.steps[0].summary.series.metric == metric
    ]
    return [[(step.speed_up, step.efficiency) for step in study.steps] for study in studies]


@pytest.mark.parametrize(("metric", "values"), [(SECONDS, (4, 12, 6)), (RATE, (30, 10, 20))])
def test_speed_up_is_beside_the_fewest_cores(metric, values):
    points = [measured(value, metric, nodes=nodes, ppn=2) for nodes, value in zip((8, 2, 4), values, strict=True)]
    findings = analyse(run(points, scaling=("nodes", "ppn"), kind="strong"))
    assert steps(findings, metric) == [[(1, 1), (2, 1), pytest.approx((3, 0.75))]]
    assert "75% efficiency" in findings.verdict


def test_each_problem_size_scales_on_its_own():
    points = [measured(grid * nodes, nodes=nodes, grid=grid) for grid in (1, 50) for nodes in (1, 2)]
    assert steps(analyse(run(points, scaling=("nodes",))), RATE) == [[(1, 1), (2, 1)]] * 2


def test_a_problem_that_grows_with_the_ranks_is_pointed_out():
    findings = analyse(run([measured(10, nodes=1, N=100), measured(15, nodes=2, N=141)], scaling=("nodes",)))
    assert steps(findings, RATE) == [[(1, 1), (1.5, 0.75)]]
    assert "N changed with the cores" in findings.warnings[0]


def test_no_speed_up_is_guessed_without_a_direction():
    aimless = Metric("residual")
    assert steps(analyse(run([measured(n, aimless, nodes=n) for n in (1, 2)], scaling=("nodes",))), aimless) == []
