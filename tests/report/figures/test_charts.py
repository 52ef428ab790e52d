"""What the charts hold. tests/report/page shows that a browser draws it."""

from dataclasses import replace

from clusterbench.findings.run import analyse
from clusterbench.findings.run_outline import run_outline
from clusterbench.report.charts import Axis, Chart, Layer, Mark
from clusterbench.report.formats.chart_data import chart_data
from clusterbench.report.formats.html import CAPACITY
from clusterbench.run_results.model import SECONDS, Metric, Value
from tests.analysis.runs import RATE, ab_run, attempt, measured, pairs, run, unmeasured
from tests.report import examples


def charts(collected, title):
    [section] = [each for each in run_outline(analyse(collected), CAPACITY).sections if each.title == title]
    return section.charts


def crosses(chart, colour="bad"):
    return [mark for layer in chart.layers if (layer.shape, layer.colour) == ("cross", colour) for mark in layer.marks]


def test_a_large_sweep_is_charted_by_its_most_important_parameters_first():
    titles = [chart.title for chart in charts(examples.tuning(), "Summary")]
    assert titles == [f"bandwidth by {name}" for name in ("unroll", "tile_n", "tile_m", "order")]


def test_a_table_is_charted_by_its_rows():
    [chart] = charts(examples.table(), "Summary")
    assert (chart.x.title, chart.x.kind, chart.y.title, chart.y.kind) == ("bytes", "log", "latency (us)", "log")


def test_a_point_that_printed_no_table_leaves_a_gap_in_each_rows_line():
    table = [Value(RATE, 5.0, (("op", op),)) for op in ("read", "write")]
    [chart] = charts(run([measured(table, n=1), unmeasured(n=2), measured(table, n=3)]), "Summary")
    assert [[mark.y for mark in layer.marks] for layer in chart.layers[:2]] == [[5, None, 5]] * 2


def test_an_invalid_point_is_a_gap_but_no_failure():
    [chart] = charts(run([measured(1, n=1), unmeasured("invalid", n=2), measured(1, n=3)]), "Summary")
    assert (crosses(chart), [mark.x for mark in crosses(chart, "quiet")]) == ([], [2])


def test_each_chart_of_changes_has_one_worse_side():
    latency = Metric("latency", "us", "lower")
    measurements = [*pairs([2] * 6, [1] * 6, n=1), *pairs([2] * 6, [1] * 6, latency, n=2)]
    ends = {chart.x.title: chart.x.ends for chart in charts(ab_run(measurements), "Comparison")}
    assert ends == {"change in rate": ("worse", "better"), "change in latency": ("better", "worse")}


def test_a_variant_that_failed_is_marked_among_the_changes():
    measurements = [*pairs([2] * 6, [1] * 6, n=1), measured(2, build="old", n=2), unmeasured(build="new", n=2)]
    [chart] = charts(ab_run(measurements), "Comparison")
    assert [chart.y.labels[mark.y] for mark in crosses(chart)] == ["n=2"]


def test_a_failed_size_is_a_gap_and_a_mark_in_the_speed_up():
    measurements = [unmeasured(nodes=n) if n == 4 else measured(64 / n, SECONDS, nodes=n) for n in (1, 2, 4, 8)]
    chart = charts(run(measurements, scaling=("nodes",)), "Scaling")[0]
    [line] = [layer for layer in chart.layers if layer.line == "solid"]
    assert [mark.y for mark in line.marks] == [1, 2, None, 8]
    assert [mark.x for mark in crosses(chart)] == [4]


def test_a_month_between_two_deploys_is_cut_from_the_timeline():
    first, later = (replace(measured(1), attempts=[attempt(started=1.7e9 + days * 86400)]) for days in (0, 30))
    [chart] = charts(run([first, later]), "Timeline")
    assert chart.x.title == "seconds from the first measurement" and "cut out" in chart.bands[0].name


def test_thinning_keeps_outliers_and_failures_and_says_what_it_did():
    cloud = [Mark(x, {1234: 99, 4321: -99}.get(x, x % 7)) for x in range(9000)]
    layers = [Layer("", cloud), Layer("failed", [Mark(x, None) for x in range(40)], "bad", "cross")]
    data = chart_data(Chart("", Axis(), Axis(), layers), most_marks=200)
    dots, failed = (layer["marks"] for layer in data["layers"])
    assert {99, -99} < {mark["y"] for mark in dots} and len(dots) <= 160 and len(failed) == 40
    assert "of 9,040 marks are drawn" in data["caption"]
