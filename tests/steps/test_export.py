"""`export`: each format is read back by its own rules, and no doubtful value gets out."""

import json
import re
from dataclasses import replace

import jsonschema
import pytest
from markdown_it import MarkdownIt

import clusterbench
from clusterbench.run_results.model import Metric, Value
from tests.analysis.runs import RATE, measured, repeats, run, save, unmeasured

LATENCY = Metric("latency", "ms", "lower")
HOSTILE = 'a|b `c` "d"\\n\n<img src=x> é } 1'


def only(required, **types):
    properties = {name: {"type": kind} for name, kind in types.items()}
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def named(longest, values):
    return {"type": "object", "propertyNames": {"minLength": 1, "maxLength": longest}, "additionalProperties": values}


# Stricter than https://bencher.dev/bmf.json, and than the action's `BenchmarkResult`.
SCHEMAS = {
    "bencher": named(1024, named(64, only(["value"], value="number", lower_value="number", upper_value="number"))),
    "github": {
        "type": "array",
        "items": only(
            ["name", "value", "unit"], name="string", value="number", unit="string", range="string", extra="string"
        ),
    },
}


def parsed(text, format):
    """OpenMetrics as {gauge: [(labels, value)]}."""
    if format in SCHEMAS:
        jsonschema.validate(document := json.loads(text.encode()), SCHEMAS[format])
        return document
    strict = pytest.importorskip("prometheus_client.openmetrics.parser")
    classic = pytest.importorskip("prometheus_client.parser")
    one, other = (
        {
            each.name: [(own.labels, own.value) for own in each.samples]
            for each in parser.text_string_to_metric_families(text)
        }
        for parser in (strict, classic)
    )
    assert one == other
    return one


@pytest.fixture
def exported(tmp_path):
    def exported(collected, format, status=0, **options):
        save(tmp_path / "results.json", collected)
        found = clusterbench.export(tmp_path, format, **options)
        assert found.exit_status == status, found.doubts
        return parsed(found.text, format)

    return exported


def medians(document, format):
    """Of the metrics besides `seconds`."""
    if format == "bencher":
        return [each["value"] for own in document.values() for name, each in own.items() if "seconds" not in name]
    if format == "github":
        return [each["value"] for each in document]
    return [value for labels, value in document["clusterbench_median"] if labels["metric"] != "seconds"]


every_format = pytest.mark.parametrize("format", ["bencher", "github", "openmetrics"])
SWEEP = run([*repeats([1, 2, 3, 4, 5, 6, 7, 8, 90], n=256), measured(7, n=512)], labels={"commit": "abc"})


def test_bencher_gets_each_median_with_its_interval(exported):
    document = exported(SWEEP, "bencher")
    assert document["bench (n=256)"]["rate (GB/s)"] == {"value": 5, "lower_value": 2, "upper_value": 8}
    assert document["bench (n=512)"] == {"seconds (s)": {"value": 1}, "rate (GB/s)": {"value": 7}}


def test_the_action_gets_only_what_gates(exported):
    assert [(each["name"], each["value"], each["unit"], each.get("range")) for each in exported(SWEEP, "github")] == [
        ("bench (n=256): rate (GB/s)", 5, "GB/s", "2 to 8"),
        ("bench (n=512): rate (GB/s)", 7, "GB/s", None),
    ]


def test_prometheus_gets_gauges(exported):
    gauges = exported(SWEEP, "openmetrics")
    labels = {"benchmark": "bench", "metric": "rate", "unit": "GB/s", "better": "higher", "n": "256"}
    for name, value in {"median": 5, "low": 2, "high": 8, "samples": 9}.items():
        assert (labels, value) in gauges[f"clusterbench_{name}"]
    assert gauges["clusterbench_complete"] == [({"run": "bench"}, 1)]
    assert gauges["clusterbench_labels"] == [({"run": "bench", "commit": "abc"}, 1)]


def test_a_file_for_the_action_has_one_direction(exported):
    both = run([measured([Value(RATE, 5), Value(LATENCY, 2), Value(Metric("count"), 9)])])
    with pytest.raises(clusterbench.UsageError, match="export twice"):
        exported(both, "github")
    assert [medians(exported(both, "github", better=each), "github") for each in ("lower", "higher")] == [[2], [5]]
    assert exported(SWEEP, "github", status=1, better="lower") == []
    assert medians(exported(run([measured(9, Metric("count"))]), "github"), "github") == [9]


@every_format
@pytest.mark.parametrize("status", ["failed", "timeout", "missing"])
def test_a_point_that_lost_a_measurement_is_left_out(exported, format, status):
    rows = [measured(1, n=1), measured(2, n=2), unmeasured(status, repeat=1, n=2), unmeasured(status, n=3)]
    document = exported(run(rows), format, status=1)
    assert medians(document, format) == [1]
    assert format != "openmetrics" or document["clusterbench_complete"][0][1] == 0


def test_an_invalid_point_is_no_fault_but_a_run_in_progress_is(exported):
    rows = [measured(1, n=1), unmeasured("invalid", n=2)]
    assert list(exported(run(rows), "bencher")) == ["bench (n=1)"]
    assert exported(run(rows, partial=True), "bencher", status=1)
    assert exported(run(rows[1:]), "bencher", status=1) == {}


@every_format
def test_points_that_read_alike_stay_apart(exported, format):
    points = [{"a": "1 b=2", "b": "3"}, {"a": "1", "b": "2 b=3"}, {"a": "|", "b": ""}, {"a": "\\u007c", "b": ""}]
    points += [{"a": "é" * 1100 + end, "b": HOSTILE} for end in ("1", "2", "\udcff")]
    long = replace(RATE, name="r" * 70)
    document = exported(run([measured(value, long, **point) for value, point in enumerate(points)]), format)
    assert medians(document, format) == list(range(len(points)))
    assert format != "github" or len({each["name"] for each in document}) == len(points)


def test_users_text_stays_text_in_prometheus(exported):
    point = {"unit": HOSTILE, "unit_": "b", "a-b": "c", "a_b": "d", "__x": "e"}
    gauges = exported(run([measured(1, **point)], labels={"run": HOSTILE, "9": "x"}), "openmetrics")
    own = {"unit__": HOSTILE, "unit_": "b", "a_b_": "c", "a_b": "d", "label___x": "e", "unit": "GB/s"}
    assert own.items() < gauges["clusterbench_median"][-1][0].items()
    assert gauges["clusterbench_labels"][0][0] == {"run": "bench", "run_": HOSTILE, "label_9": "x"}


def test_users_text_stays_text_in_the_actions_comment(exported):
    (entry,) = exported(run([measured(1, replace(RATE, unit="<b>*x*|[a](b)"), n=HOSTILE)]), "github")
    row = f"| `{entry['name']}` | `1` {entry['unit']} |"
    html = MarkdownIt().enable("table").render(f"|a|b|c|\n|-|-|-|\n{row} end |")
    assert re.findall(r"<(\w+)", html.partition("<tbody>")[2]) == ["tr", "td", "code", "td", "code", "td"]
    assert "<td>end</td>" in html


def test_a_printed_unit_does_not_change_the_numbers_meaning(exported):
    nights = [
        run([measured(value, replace(LATENCY, unit=unit, unit_may_change=True))])
        for value, unit in [(990, "us"), (1.01, "ms")]
    ]
    assert [exported(each, "bencher")["bench"]["latency (s)"]["value"] for each in nights] == [0.00099, 0.00101]


def test_the_command_exports_a_searchs_winner_and_says_what_is_lost(project):
    config = """
        metrics: {cost: {regex: '(\\d+)', better: lower}}
        benchmarks:
          search: {command: 'echo $(( 10 + {{ tile }} ))', params: {tile: [1, 2, 3]}, tune: {metric: cost, budget: 3}}
          broken: {command: exit 1}
        """
    project.deploy(config, status=1)
    output = project.clusterbench("export", "run", "--format", "github", status=1)
    assert "broken: 1 of 1 failed" in output and "tool: customSmallerIsBetter" in output
    (entry,) = parsed(clusterbench.export(project.run, "github").text, "github")
    assert (entry["name"], entry["value"]) == ("search: cost", 11) and "winner: tile=1" in entry["extra"]


def test_a_search_without_a_confirmed_winner_exports_nothing(project):
    config = """
        command: 'echo {{ tile }}; mkdir $MARKS/{{ tile }}'
        params: {tile: [1, 2]}
        metrics: {cost: {regex: '(\\d+)', better: lower}}
        tune: {metric: cost, budget: 2}
        """
    project.deploy(config, "--set", f"env.MARKS={project.folder}", status=1)  # each point passes only once
    found = clusterbench.export(project.run, "bencher")
    assert (json.loads(found.text), found.exit_status) == ({}, 1)


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(clusterbench.UsageError, match="did you mean 'bencher'"):
        clusterbench.export(tmp_path, "benchr")
