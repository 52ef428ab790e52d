"""A number is read whole, with its unit, or not at all."""

import pytest

from clusterbench.config.expressions.language import Expression
from tests.project import Project
from tests.run_results.metrics.saved_output import read

BARE, WORD = r"([\d.]+)", r"(\S+)"


def one(output, regex, unit="", **fields):
    return read({"metrics": {"m": {"regex": regex, "unit": unit, **fields}}}, output)


@pytest.mark.parametrize(
    ("output", "regex", "unit", "number"),
    [
        ("Latency 1.8ms", BARE, "us", 1800),
        ("took 1.054 s", f"took {WORD}", "ms", 1054),
        ("took 1.054 s", "took (.*)", "ms", 1054),
        ("BW=7168KiB/s (7340kB/s)", f"BW={BARE}", "MiB/s", 7),
        ("BW=7168KiB/s,", f"BW={WORD}", "MiB/s", 7),
        ("IOPS=12.5k", BARE, "", 12500),
        ("IOPS=12.5k", BARE, "IOPS", 12500),
        ("IOPS=12.5k", BARE, "kIOPS", 12.5),
        ("1:02:03", WORD, "", 3723),
        ("1-00:00:01", WORD, "s", 86401),
        ("0:01.23elapsed", BARE + ":", "ms", 1230),
        ("2m3.5s", WORD, "", 123.5),
        ("real\t0m1.204s", r"real\s+(\d+)", "ms", 1204),
        ("1h 2m 3s", "(.+)", "s", 3723),
        ("97%", WORD, "", 97),
        ("wall 1:02:03", f"wall {BARE}", "s", 3723),
        ("941 Mbits/sec", BARE, "MB/s", 117.625),
        ("100 Gb/s", BARE, "GB/s", 12.5),
        ("100Gbps", WORD, "Gbit/s", 100),
        ("2.5 TFLOPS", BARE, "GFLOP/s", 2500),
        ("178.3 GF", BARE, "Tflop/s", 0.1783),
        ("344 ns   341 ns", f"^{BARE}", "µs", 0.344),
        ("18,149 ns/iter", r"([\d,]+) ns", "us", 18.149),
        ("1.2 Mops/s", BARE, "ops/s", 1200000),
        ("rss 2 (GiB)", BARE, "MiB", 2048),
        ("1.5G", BARE, "GB", 1.5),
        ("1.5G", BARE, "MiB", 1536),
        ("took 2m", BARE, "s", 120),
        ("took 2 min", BARE, "s", 120),
        ("max 5 min 3", f"max {BARE}", "ms", 5),
        ("n 5 s=3", f"n {BARE}", "ms", 5),
        ("5 samples", BARE, "ms", 5),
        ("5\ns", BARE, "ms", 5),
        ("3.1x", BARE, "", 3.1),
        ("64 widgets", "(.+)", "widgets", 64),
        ("unit=ms t=2", r"unit=(?P<unit>\w+) t=(\d+)", "us", 2000),
    ],
)
def test_a_number_is_converted_to_the_metrics_unit(output, regex, unit, number):
    outcome = one(output, regex, unit)
    assert (outcome.values, outcome.status) == ({"m": number}, "ok")
    assert outcome.messages == "" or "thousands" in outcome.messages or "more than once" in outcome.messages


@pytest.mark.parametrize(
    ("output", "regex"),
    [
        ("step took 12.5", r"step.*(\d+\.\d+)"),
        ("5,649,479 cycles", r"(\d+) cycles"),
        ("-106.7", r"([\d.]+)$"),
        ("1e-05", r"(\d+)$"),
        ("1e5", r"(\d+)$"),
        ("real 2m3.5s", r"m([\d.]+)s"),
        ("wall 1:02:03", r":(\d+)$"),
        ("wall 1:02:03", r"wall (\d+)"),
        ("rate 1.5e3", r"rate ([\d.]+)"),
        ("rate 12.5", r"rate (\d+)"),
        ("rate 1,250,000", r"rate ([\d.]+)"),
    ],
)
def test_a_capture_of_part_of_a_number_gives_no_value(output, regex):
    outcome = one(output, regex)
    assert (outcome.values, outcome.status) == ({}, "no_metric")
    assert "starts inside a number" in outcome.messages or "middle of a number" in outcome.messages


def test_a_formula_may_join_the_parts_of_a_time():
    metrics = {"m": r"real (\d+)\D", "s": r":(\d+)$", "t": {"formula": "60 * m + s"}}
    assert read({"metrics": metrics}, "real 2:03").values["t"] == 123
    assert read({"metrics": metrics | {"m": r":(\d+):"}}, "real 0:02:03").values["t"] == 123


@pytest.mark.parametrize(
    ("output", "regex"), [("run-5", r"(\d+)"), ("--- 5", r"(\d+)"), ("1.5,2.5", ",(.*)"), ("0m3.5s", r"m([\d.]+)")]
)
def test_a_capture_beside_other_text_is_whole(output, regex):
    assert one(output, regex).messages == ""


@pytest.mark.parametrize(
    ("output", "regex", "fields", "cause"),
    [
        ("1:02", WORD, {}, "hours and minutes, or minutes and seconds"),
        ("2.5s/it", BARE, {"unit": "it/s"}, "s/it cannot be converted to it/s"),
        ("5 GB/s", BARE, {"unit": "ms"}, "cannot be converted"),
        ("5parsecs", WORD, {}, "not in a known unit"),
        ("5", WORD, {"max": "2ms"}, "printed without one"),
        ("1ms 2", WORD, {"reduce": "sum"}, "cannot be converted"),
        ("1 2", WORD, {"skip": 2}, "skip leaves none"),
        ("1 nan 3", WORD, {"reduce": "mean"}, "not a finite number"),
    ],
)
def test_what_is_ambiguous_gives_no_value_and_names_the_cause(output, regex, fields, cause):
    outcome = one(output, regex, **fields)
    assert (outcome.values, outcome.status) == ({}, "no_metric")
    assert cause in outcome.messages


@pytest.mark.parametrize(
    ("reduce", "number"),
    {
        "first": 4,
        "last": 2,
        "min": 1,
        "max": 9,
        "sum": 16,
        "mean": 4,
        "median": 3,
        "p50": 3,
        "p100": 9,
        "p75": 5.25,
    }.items(),
)
def test_many_values_become_one(reduce, number):
    assert one("t 9s\nt 4ms\nt 1000us\nt 9ms\nt 2ms", f"t {WORD}", "ms", skip=1, reduce=reduce)[1:] == (
        {"m": number},
        {"m": "ms"},
        "",
    )
    rule = {"json": "times", "skip": 1, "reduce": reduce}
    assert read({"metrics": {"m": rule}}, '{"times": [99, 4, 1, 9, 2]}').values == {"m": number}


@pytest.mark.parametrize(
    ("rule", "output", "values"),
    [
        ({"json": "v"}, '[rank 0] 12:00:01 result: {"v": 3}', {"m": 3}),
        ({"json": "v"}, 'note {"v": 1}\n{"v": 3}\nnote {"v": 2}', {"m": 3}),
        ({"json": "v", "reduce": "sum"}, '{"v": 1}\n[1] {"v": 2}\n{"w": 9}', {"m": 3}),
        ({"json": "[?k=='a'].v", "reduce": "max"}, 'L {"k": "a", "v": 1}\nL {"k": "b", "v": 9}', {"m": 1}),
        (
            {"json": "@", "by": "k", "value": "v"},
            '{"k": "a", "v": 1}\n{"k": "b", "v": 2}',
            {("m", "a"): 1, ("m", "b"): 2},
        ),
        ({"json": "v"}, '{\n "rows": [\n  {"v": 1},\n  {"v": 2', {}),
        ({"json": "r[0].t", "unit_from": "u", "unit": "us"}, '{"r": [{"t": 2, "u": "ms"}]}', {"m": 2000}),
        (
            {"json": "@", "by": "k", "unit_from": "u", "unit": "us"},
            '[{"k": "a", "t": 2, "u": "ms"}]',
            {("m", "a"): 2000},
        ),
        ({"json": "@", "by": "k", "value": "t"}, '[{"k": "a", "t": 0, "error_occurred": true}]', {}),
    ],
)
def test_json_is_found_after_a_prefix_and_on_lines_of_its_own(rule, output, values):
    assert read({"metrics": {"m": rule}}, output).values == values


SECTIONS = "9 9\n# procs = 2 [usec]\n8 1.5\n16 3\n# procs = 4 [msec]\n8 2\n"
TABLE = {
    "section": r"# procs = (?P<procs>\d+) \[(?P<unit>\w+)",
    "regex": r"^(?P<bytes>\d+) (?P<value>\S+)$",
    "unit": "us",
}


def test_a_formula_goes_row_by_row_over_labels_parameters_and_other_metrics():
    metrics = {"twice": {"formula": "2 * rate"}, "rate": {"formula": "k * bytes / t / seconds"}, "t": TABLE}
    values = read({"params": {"k": "3"}, "metrics": metrics}, SECTIONS).values
    assert [values["t", *row] for row in (("2", "8"), ("2", "16"), ("4", "8"))] == [1.5, 3, 2000]
    assert (values["rate", "2", "8"], values["twice", "4", "8"], len(values)) == (8, 0.012, 9)


def test_a_formula_that_cannot_be_worked_out_gives_no_value():
    for output, cause in [("0", "division by zero"), ("", "it needs t")]:
        outcome = read({"metrics": {"t": r"(\d)", "rate": {"formula": "1 / t"}}}, output)
        assert outcome.status == "no_metric" and "rate" not in outcome.values and cause in outcome.messages


@pytest.mark.parametrize(
    "text", ["9**9**9", "'a' * 10**9", "'%999999999d' % 1", "(-1) ** 0.5", "1e308 * 10", "1 << 99", "-" * 5000 + "1"]
)
def test_a_runaway_expression_is_refused(text):
    with pytest.raises(ValueError):
        Expression(text).value({})


def test_a_label_that_is_named_like_a_parameter_must_equal_it():
    assert read({"params": {"bytes": "8"}, "metrics": {"t": TABLE}}, "# procs = 2 [us]\n8 1").values == {("t", "2"): 1}
    assert "the parameter bytes is 8" in read({"params": {"bytes": "8"}, "metrics": {"t": TABLE}}, SECTIONS).messages


@pytest.mark.parametrize(("regex", "number"), [(r"{{ cc }} (\d)", 2), (r"{{ cc | raw }} (\d)", 1), ("{{ whole }}", 1)])
def test_a_parameter_enters_a_regex_as_text(regex, number):
    assert read({"params": {"cc": "g++", "whole": r"g (\d)"}, "metrics": {"m": regex}}, "g++ 2\ng 1").values == {
        "m": number
    }


def test_without_a_unit_a_latency_that_doubles_across_a_prefix_is_worse(project):
    config = """
        command: echo Latency {{ t }}
        cases: [{v: old, t: 900.00us}, {v: new, t: 1.80ms}]
        compare: {v: old}
        repeats: 6
        metrics: {latency: {regex: 'Latency ([\\d.]+)', better: lower}}
    """
    assert "printed in us and ms" in project.deploy(config, status=3)
    assert [row["change"] for row in project.table("comparison") if row["metric"] == "latency"] == ["1.0"]
    config = "command: echo %s\nrepeats: 4\nmetrics: {latency: {regex: '([\\d.]+)', better: lower}}"
    runs = [Project(project.folder, run=name) for name in ("900us", "1.8ms")]
    for run in runs:
        run.deploy(config % run.run.name)
    assert "+100.0%" in project.clusterbench("compare", *(run.run for run in runs), status=3)


def test_unlike_units_are_never_pooled(project):
    config = "command: echo {{ t }}\nparams: {t: [2ms, 3ms, 4MB, '5']}\nmetrics: {m: '(\\S+)'}"
    assert "set `unit`" in project.deploy(config, status=1)
    assert project.column("m") == ["2.0", "3.0", "", ""]


def test_a_file_pattern_keeps_and_reads_all_that_match_and_limits_take_units(project):
    config = """
        command: echo 1.5 GB/s >out-1.txt; echo 500 MB/s >out-2.txt
        metrics: {rate: {regex: '^(\\S+)', file: 'out-*.txt', reduce: sum, unit: MB/s, min: %s}}
    """
    project.deploy(config % "15Gb/s")
    assert project.column("rate") == ["2000.0"]
    assert "2,000 is below the minimum of 2,125 MB/s" in project.deploy(config % "17Gb/s", status=3)
