"""References test medians, wherever they are given, and measure nothing anew."""

import csv
from dataclasses import replace

import pytest

import clusterbench
from clusterbench.findings.run import analyse
from clusterbench.run_results.model import Metric, Value
from tests.analysis.runs import RATE, measured, repeats, run

LATENCY = Metric("latency", "us", "lower")
CONFIG = """
    command: echo took $(({{ n }} * 10))ms
    params: {n: [1, 2], flag: [-O2]}
    repeats: 3
    metrics: {took: {regex: 'took (\\S+)', better: lower}}
"""


def judged(references, measurements, **fields):
    benchmarks = {each.benchmark: {"command": "x"} for each in measurements}
    config = clusterbench.load_config({"benchmarks": benchmarks, "references": references})
    return analyse(run(measurements, references=config.references, **fields))


@pytest.mark.parametrize(
    ("metric", "value", "verdict", "status"),
    [
        (RATE, 90, "ok", 0),
        (RATE, 89.9, "worse", 3),
        (RATE, 111, "better", 0),
        (LATENCY, 110, "ok", 0),
        (LATENCY, 110.1, "worse", 3),
        (LATENCY, 89, "better", 0),
        (replace(RATE, better=None), 111, "worse", 3),
    ],
)
def test_only_a_miss_in_the_bad_direction_fails_the_run(metric, value, verdict, status):
    findings = judged({"metric": metric.name, "value": 100, "tolerance": "10%"}, repeats([value], metric))
    assert ([each.verdict for each in findings.evidence.references], findings.exit_status) == ([verdict], status)


def test_it_is_the_median_that_is_tested():
    reference = {"metric": "rate", "value": 100}
    assert judged(reference, repeats([100, 10, 100])).exit_status == 0
    assert "the median of 90 GB/s is 10.0% below the reference" in judged(reference, repeats([90, 100, 90])).verdict


def test_a_value_is_converted_to_the_metrics_unit_and_one_that_cannot_be_is_no_pass():
    assert judged({"metric": "latency", "value": "1.1ms"}, repeats([1100], LATENCY)).evidence.references[0].change == 0
    findings = judged({"metric": "latency", "value": "2GB/s"}, repeats([2], LATENCY))
    assert findings.exit_status == 3 and "GB/s cannot be converted to us" in findings.verdict


def test_the_most_specific_reference_wins_and_may_name_a_tables_row():
    rows = [Value(LATENCY, 1, (("size", "8"),)), Value(LATENCY, 9, (("size", "64"),))]
    references = [
        {"metric": "latency", "size": 64, "ranks": 2, "value": 9},
        {"metric": "latency", "size": 64, "value": 20},
        {"metric": "latency", "value": 7},
        {"metric": "latency", "value": 1},
    ]
    findings = judged(references, [measured(rows, ranks=2), measured(rows, ranks=4)])
    expected = {tuple(dict(each.series.labels).values()): each.expected for each in findings.evidence.references}
    assert expected == {("2", "8"): 1, ("2", "64"): 9, ("4", "8"): 1, ("4", "64"): 20}
    assert not any("matches nothing" in warning for warning in findings.warnings)


def test_each_node_is_tested_so_that_a_fault_of_the_whole_fleet_shows():
    fleet = [each for node in range(1, 7) for each in repeats([80, 81, 82], node=f"node{node}")]
    references = [{"metric": "rate", "value": 100}, {"metric": "rate", "node": "node[5-6]", "value": 80}]
    findings = judged(references, fleet, each_node=True)
    assert findings.exit_status == 3
    assert findings.suspects == ["node1", "node2", "node3", "node4"]
    assert "below the reference" in findings.answers["nodes"].result[0].reason


TABLE = """
command: 'echo 8 100; echo 64 200'
params: {n: [1, 2]}
metrics: {rate: {regex: '^(?P<size>\\d+) (?P<value>\\S+)', better: higher}}
"""


@pytest.mark.parametrize(
    ("table", "cause", "status_if_the_sites"),
    [
        ("metric,size,value\nrate,4096,100", "the output has no such value", 0),
        ("metric,n,size,value\nrate,3,8,100", "the config has no such point", 0),
        ("metric,value\nlatency,100", "there is no such metric", 0),
        ("metric,size,value\nRATE,8,100", "did you mean 'rate'", 1),
        ("metric,size,value,remark\nrate,8,100,from March", "'remark' is no parameter", 0),
        ("benchmark,metric,size,value,remark\nbench,rate,8,100,from March", "'remark' is no parameter", 1),
        ("metric,size,node,value\nrate,8,gpu1,100", "`node` needs `each_node`", 0),
    ],
)
def test_a_reference_that_tests_nothing_is_no_pass(project, table, cause, status_if_the_sites):
    project.write("table.csv", table)
    output = project.deploy(TABLE + "references: table.csv", status=1)
    assert "1 reference tested nothing: " in output and "table.csv:2" in output and cause in output
    assert 'type="idle reference"' in (project.run / "Results/Final/junit.xml").read_text()
    site = project.write("site.yaml", "references: table.csv")
    assert "tested nothing" in project.deploy(TABLE, "--site", site, status=status_if_the_sites)


def test_references_for_points_that_were_not_asked_for_are_harmless(project):
    project.deploy(TABLE)
    project.write("summary.csv", (project.run / "Results/Final/summary.csv").read_text())
    assert "2 reference checks passed" in project.deploy(TABLE + "references: summary.csv", "--set=params.n=[2, 3]")
    project.deploy(None, "--set=params.n=[3]", status=1)
    project.deploy(TABLE + "references: {metric: rate, n: 1, size: 8, value: 1e9}", "--where=n=2")


def test_a_table_may_have_capitals_in_our_headings(project):
    project.write("table.csv", "Metric,size,Value,Tolerance\nrate,8,150,50%\nrate,64,300,1%")
    assert "2 of 4 reference checks missed" in project.deploy(TABLE + "references: table.csv", status=3)


def test_a_parameter_may_be_called_tolerance():
    points = [measured(80, tolerance="1e-6"), measured(10, tolerance="1e-9")]
    (check,) = judged(
        {"metric": "rate", "tolerance": "1e-6", "tolerance_": "25%", "value": 100}, points
    ).evidence.references
    assert (check.median, check.verdict) == (80, "ok")


def test_those_of_all_files_are_joined_and_a_benchmark_may_hold_its_own(project):
    site = project.write("site.yaml", "references: [{metric: a, value: 1}, {benchmark: absent, metric: a, value: 9}]")
    project.write("part.yaml", "benchmarks: {x: {command: c, references: {metric: a, value: 2}}}")
    path = project.write(
        "suite.yaml",
        """
        include: part.yaml
        references: [{metric: a, value: 3}]
        benchmarks: {x: {references: [{metric: a, value: 4}]}}
        """,
    )
    config = clusterbench.load_config(path, site)
    assert [(each.benchmark, each.value) for each in config.references] == [("", 1), ("", 3), ("x", 2), ("x", 4)]
    with pytest.raises(clusterbench.UsageError, match="no benchmark is 'xx'; did you mean 'x'"):
        clusterbench.load_config(path, site, ["references={benchmark: xx, metric: a, value: 9}"])
    assert not clusterbench.load_config(path, site, ["references=none"]).references


@pytest.mark.parametrize(
    ("references", "table", "message"),
    [
        ("[{metric: a}]", "", "c.yaml:2: value is missing"),
        ("[{metric: a, value: fast}]", "", "c.yaml:2: value: 'fast' is not a number"),
        ("[{metric: a, value: 1, tolerance: 10}]", "", "write a percentage"),
        ("[{metric: a, value: 1, n: [1, 2]}]", "", "n: needs a single value"),
        ("[{table: t.csv, tolerence: 1%}]", "", "did you mean 'tolerance'"),
        ("absent.csv", "", "'absent.csv' does not exist"),
        ("t.csv", "n,rate\n1,2", "t.csv:1: is no table of references"),
        ("t.csv", "metric,value\na,1\nb,n/a", "t.csv:3: value: 'n/a' is not a number"),
        ("t.csv", "metric,n,value\na,1,1\na,1,2", "t.csv:3: is for the same point and metric as line 2"),
    ],
)
def test_a_bad_reference_is_refused_with_its_place(project, references, table, message):
    project.write("t.csv", table)
    with pytest.raises(clusterbench.UsageError, match=message):
        clusterbench.load_config(project.write("c.yaml", f"command: x\nreferences: {references}"))


def test_editing_a_reference_measures_nothing_anew(project):
    reference = "    references: [{metric: took, n: 2, value: %s}]"
    output = project.deploy(CONFIG + reference % "0.015s", status=3)
    assert "33.3% above the reference of 15 ms" in output and "Missed references" in output
    assert clusterbench.load(project.run / "Results/Final").findings.exit_status == 3
    records = project.records()
    project.deploy(CONFIG + reference % "20ms")
    project.deploy(CONFIG + reference % "16ms", "--results-only", status=3)
    assert project.column("reference", "references") == ["16.0"]
    project.clusterbench("results", project.run, status=3)
    project.deploy(CONFIG, "--results-only")
    assert project.records() == records and not (project.run / "Results/Final/references.csv").exists()


def test_an_earlier_summary_serves_as_references_for_the_metrics_that_gate(project):
    project.deploy(CONFIG)
    rows = project.table("summary")
    with (project.folder / "earlier.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0], "remarks"], restval="checked")
        writer.writeheader()
        rows = [row | {"n": float(row["n"])} for row in rows]
        writer.writerows(row | {"median": "1e-9"} if row["metric"] == "seconds" else row for row in rows)
    slower = CONFIG.replace("* 10", "* 10 + 1") + "    references: {table: earlier.csv, tolerance: 7%}"
    project.write("renamed.yaml", slower)
    assert "nothing that was measured" not in project.deploy("renamed.yaml", status=3)
    checks = [(row["n"], row["metric"], row["verdict"]) for row in project.table("references")]
    assert checks == [("1", "took", "worse"), ("2", "took", "ok")]


@pytest.mark.parametrize(
    ("reference", "status"),
    [
        ("value: 100ms, tolerance: 5ms", 0),
        ("value: 100ms, tolerance: 0.003s", 3),
        ("value: 0.1s, tolerance: +-0.005", 0),
        ("value: 0, tolerance: ±104", 0),
        ("value: 100, tolerance: ±3%", 3),
        ("value: 100, tolerance: 5GB", 3),
    ],
)
def test_a_tolerance_may_be_an_amount(project, reference, status):
    config = f"command: echo 104\nmetrics: {{t: {{regex: '\\d+', unit: ms}}}}\nreferences: [{{metric: t, {reference}}}]"
    project.deploy(config, status=status)
