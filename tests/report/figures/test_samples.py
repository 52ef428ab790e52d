"""What marks list when they are chosen, and what stands beside the numbers of a table."""

import re
from dataclasses import replace

from clusterbench.findings.run import analyse
from clusterbench.findings.run_outline import run_outline
from clusterbench.findings.two_runs import contrast
from clusterbench.findings.two_runs_outline import contrast_outline
from clusterbench.questions.tune.contest import Search
from clusterbench.report.formats.html import CAPACITY
from clusterbench.run_results.model import RunResults, Value
from clusterbench.rundir.benchmark import Benchmark
from tests.analysis.runs import RATE, ab_run, measured, repeats, run, unmeasured
from tests.questions.fabrics import Simulation, pairing
from tests.questions.simulation import settings_of, space_of, tuned
from tests.report import examples


def sections_of(collected, capacity=CAPACITY):
    return {each.title: each for each in run_outline(analyse(collected), capacity).sections}


def marks(chart, name):
    (layer,) = (each for each in chart.layers if each.name == name)
    return layer.marks


def cells(table, title):
    return [row[[each.title for each in table.columns].index(title)] for row in table.rows]


def test_a_pair_names_its_own_node_though_an_earlier_one_was_lost():
    old = [unmeasured(build="old"), measured(10, repeat=1, node="b", build="old")]
    new = [measured(11, build="new"), measured(12, repeat=1, node="b", build="new")]
    (mark,) = marks(sections_of(ab_run([*old, *new]))["Comparison"].charts[0], "inconclusive")
    assert mark.details == ["10 GB/s → 12 GB/s (repeat 1, b)"]


def test_two_runs_list_the_samples_of_both_with_their_nodes():
    outline = contrast_outline(contrast(run([measured(10, node="a")]), run([measured(12, node="b")])), CAPACITY)
    (section,) = (each for each in outline.sections if each.title == "Comparison")
    (mark,) = marks(section.charts[0], "inconclusive")
    assert mark.details == ["before: 10 GB/s (repeat 0, a)", "after: 12 GB/s (repeat 0, b)"]


def test_a_bisection_shows_the_test_behind_its_headline_and_each_pair():
    collected = examples.bisection()
    assert "against its parent, time +5.3%, worse (95% interval +4.2% to +6.0%)" in analyse(collected).verdict
    tests, tried = (sections_of(collected)[title] for title in ("Tests", "Commits tried"))
    assert tests.table.rows[0][:5] == ["the culprit against its parent", "19..20", "worse", "+5.3%", "+4.2% to +6.0%"]
    for mark, pairs in ((marks(tests.charts[0], "worse")[0], 7), (marks(tried.charts[0], "culprit")[0], 3)):
        assert len(mark.details) == pairs
        assert all(re.fullmatch(r"\S+ ms → \S+ ms \(repeat \d+, node[01]\)", line) for line in mark.details)


def test_a_search_gives_the_values_of_its_ties_and_the_samples_of_its_winner():
    times = {"1": 100, "2": 100.5, "3": 200}
    _, rows = tuned(space_of(params={"a": [1, 2, 3]}), lambda point, repeat: times[point["a"]], 3)
    benchmark = Benchmark("b", ("a",), question="tune", settings=settings_of(Search("time", 3)))
    sections = sections_of(RunResults("run", [benchmark], [replace(each, node="n1") for each in rows]))
    assert cells(sections["Winners"].table, "note") == ["tied with a=2 (100.5 ms)"]
    assert cells(sections["Winners"].folds[0].table, "median") == ["100 ms", "100.5 ms"]
    assert sections["Winners"].charts[0].y.labels == ["a=1", "a=2"]
    trial, *fresh = marks(sections["Search"].charts[0], "winner")[0].details
    assert trial == "trial: 100 ms (repeat 0, n1)"
    assert len(fresh) >= 6 and all(line.startswith("fresh: 100 ms") for line in fresh)


def test_one_sample_that_misses_a_limit_marks_its_row():
    limited = replace(RATE, min=10, max=20)
    collected = run(
        [*repeats([9, 15, 15], limited, n=1), *repeats([15, 21, 15], limited, n=2), measured(15, limited, n=3)]
    )
    assert cells(sections_of(collected)["Summary"].table, "limit") == ["", "below min", "above max"]


def test_a_row_with_several_metrics_names_the_one_that_misses_its_limit():
    collected = run([measured([Value(RATE, 5), Value(replace(RATE, name="peak", max=1), n)], n=n) for n in (1, 2)])
    assert cells(sections_of(collected, CAPACITY._replace(full=False))["Summary"].table, "limit") == [
        "",
        "peak above max",
    ]


def test_a_capacity_is_named_and_the_loads_that_miss_stand_out():
    (chart,) = sections_of(examples.capacity())["Capacity"].charts
    assert [band.name for band in chart.bands] == ["maximum", "capacity: 100"]
    assert (
        max(each.x for each in marks(chart, "tried"))
        == 100
        < min(each.x for each in marks(chart, "a run missed the limit"))
    )


def test_a_capacity_that_only_failures_limit_has_a_chart_too():
    collected = examples.capacity()
    unlimited = [
        replace(each, values=[value._replace(metric=replace(value.metric, max=None)) for value in each.values])
        for each in collected.measurements
    ]
    (chart,) = sections_of(replace(collected, measurements=unlimited))["Capacity"].charts
    assert [each.x for each in marks(chart, "no value: failed or missing")] == [128]


def test_a_matrix_too_wide_for_numbers_on_a_phone_has_a_close_up():
    collected = Simulation(pairing(12, mode="all"), {("n001", "n005"): 0.5}).run().findings().collected
    _, close_up = sections_of(collected)["Pairs"].charts
    assert close_up.x.labels == ["n001", "n005"]


def test_a_front_tells_of_both_metrics_and_names_what_only_noise_keeps_off():
    front = sections_of(examples.tradeoff())["Front"]
    mark = marks(front.charts[0], "front")[0]
    assert [line.split()[0] for line in mark.text.splitlines()[1:]] == ["p99:", "range", "rate:", "range"]
    assert [line.split()[0] for line in mark.details] == ["p99"] * 3 + ["rate"] * 3
    assert cells(front.folds[0].table, "point") == ["batch=4 threads=7"]
