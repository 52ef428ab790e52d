"""`tradeoff`: which points are on the front, and which only noise keeps off it."""

import random

import pytest

import clusterbench
from clusterbench.report.outline import Capacity
from clusterbench.stats.pareto import undominated

METRICS = """
tradeoff: [rate, p99]
metrics:
  rate: {regex: 'rate (\\d+)', better: higher}
  p99: {regex: 'p99 (\\d+)', better: lower, max: 900}
"""
SWEEP = """
command: echo rate $(( {{ r }} + CLUSTERBENCH_REPEAT )) p99 $(( {{ p }} + CLUSTERBENCH_REPEAT ))
repeats: 6
cases:
  - {name: quick, r: 100, p: 10}
  - {name: middle, r: 200, p: 50}
  - {name: close, r: 199, p: 51}
  - {name: poor, r: 150, p: 80}
  - {name: large, r: 300, p: 200}
  - {name: once too slow, r: 900, p: 896}
"""


def test_dominance_agrees_with_its_definition():
    generator = random.Random(1)
    for _ in range(300):
        points, rivals = ([(generator.randrange(5), generator.randrange(5)) for _ in range(8)] for _ in range(2))
        beaten = [any(each != own and each[0] <= own[0] and each[1] <= own[1] for each in rivals) for own in points]
        assert undominated(points, rivals) == [not each for each in beaten]


def test_the_front_leaves_out_the_beaten_and_those_beyond_a_limit(project):
    output = project.deploy(SWEEP + METRICS, status=3)
    rows = [(row["name"], row["rate"], row["p99"]) for row in project.table("front")]
    assert rows == [("large", "302.5", "202.5"), ("middle", "202.5", "52.5"), ("quick", "102.5", "12.5")]
    assert "3 of 6 points are on the front of rate and p99" in output
    answer = clusterbench.load(project.run / "Results/Final").findings.answers["tradeoff"]
    (front,), (section,) = answer.result, answer.sections(Capacity(99, 9, 9, full=True))
    assert [each.series.parameters["name"] for each in front.near] == ["close"]
    assert [(layer.shape, len(layer.marks)) for layer in section.charts[0].layers] == [
        ("speck", 1),
        ("cross", 1),
        ("ring", 1),
        ("dot", 3),
    ]


def test_it_can_be_asked_of_a_finished_run(project):
    project.deploy(SWEEP + METRICS.replace("tradeoff: [rate, p99]", ""), status=3)
    project.deploy(SWEEP + METRICS, "--results-only", status=3)
    assert project.column("name", "front") == ["large", "middle", "quick"]


def test_a_search_has_a_front_for_each_problem(project):
    config = "command: echo rate $(( {{ x }} * {{ size }} )) p99 $(( ({{ x }} - 2) ** 2 ))\n"
    project.deploy(
        config + "params: {size: [1, 9], x: [1, 2, 3]}\ntune: {metric: rate, per: [size], budget: 3}" + METRICS
    )
    assert sorted((row["size"], row["x"]) for row in project.table("front")) == [
        ("1", "2"),
        ("1", "3"),
        ("9", "2"),
        ("9", "3"),
    ]


def test_a_load_beyond_the_capacity_is_not_on_it(project):
    config = "command: echo rate {{ n }} p99 $(( {{ n }} * 200 ))\nparams: {n: {from: 1, to: 9}}\ncapacity: n"
    project.deploy(config + METRICS)
    assert project.column("n", "front") == ["4", "2", "1"]


def test_each_row_of_a_table_is_a_point(project):
    rules = """metrics:
      rate: {regex: '(?P<size>\\d) (?P<value>\\d+) \\d', better: higher}
      p99: {regex: '(?P<size>\\d) \\d+ (?P<value>\\d)', better: lower}"""
    project.deploy(f"command: printf '1 10 1\\n2 20 3\\n3 15 4\\n'\ntradeoff: [rate, p99]\n{rules}")
    assert project.column("size", "front") == ["2", "1"]


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        ("tradeoff=[rate]", "needs two metrics"),
        ("tradeoff=[rate, p90]", "unknown metric 'p90'"),
        ("tradeoff=[rate, peak_memory]", "add `peak_memory: {}` to `metrics`"),
        ("tradeoff=[rate, aimless]", "which way aimless is better"),
    ],
)
def test_it_needs_two_metrics_with_a_direction(project, edit, complaint):
    assert complaint in " ".join(
        project.deploy(SWEEP + METRICS, "--set", edit, "--set=metrics.aimless=(.)", status=2).split()
    )
