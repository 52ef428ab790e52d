import csv
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from clusterbench.config.keys.names import RESERVED
from clusterbench.errors import UsageError
from clusterbench.report.formats.csv_files import escape_formula, write_csv
from clusterbench.report.formats.json_file import read_json
from clusterbench.run_results.model import Metric, RunResults
from clusterbench.run_results.secrets import without_secrets
from tests.analysis.runs import ab_run, measured, pairs, repeats, run, save, unmeasured
from tests.report import examples
from tests.report.examples import KINDS

ALWAYS = {"results.csv", "metrics.csv", "summary.csv", "results.json", "junit.xml", "report.html", "report.md"}


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_each_kind_of_run_gets_the_files_that_apply(example):
    extra = {kind: {path.name for path in example(kind).iterdir()} ^ ALWAYS for kind in KINDS if kind != "hostile"}
    assert {kind: names for kind, names in extra.items() if names} == {
        "ab": {"comparison.csv"},
        "fleet": {"nodes.csv"},
        "scaling": {"scaling.csv"},
        "tensile": {"logic.csv"},
        "pairs": {"nodes.csv", "links.csv"},
        "bisection": {"bisect.json"},
        "capacity": {"capacity.csv"},
        "tradeoff": {"front.csv"},
    }


@pytest.mark.parametrize(
    ("kind", "name", "columns"),
    [
        ("sweep", "results.csv", "benchmark,n,dtype,repeat,node,status,seconds,gflops,"),
        ("table", "results.csv", "benchmark,repeat,node,status,seconds,slot,"),
        ("table", "metrics.csv", "benchmark,bytes,repeat,node,metric,value,unit,"),
        ("sweep", "summary.csv", "benchmark,n,dtype,metric,samples,median,low,high,"),
        ("ab", "comparison.csv", "benchmark,lib,n,metric,change,low,high,verdict,"),
        ("fleet", "nodes.csv", "node,score,verdict,benchmark,slot,"),
        ("tensile", "logic.csv", "file,size,efficiency,kernel"),
    ],
)
def test_columns_are_a_fixed_interface(example, kind, name, columns):
    assert (example(kind) / name).read_text().startswith(columns)


def test_numbers_that_are_equal_keep_their_own_spelling(tmp_path):
    write_csv(tmp_path / "a.csv", [[-0.0, 0.0, 0, 1.0, 1, "1", None, ""]])
    assert (tmp_path / "a.csv").read_text() == "-0.0,0.0,0,1.0,1,1,,\n"


def test_a_column_beside_the_parameters_is_reserved_or_has_an_unlikely_name(example):
    sheets = [example("ab") / name for name in ("results.csv", "metrics.csv", "summary.csv", "comparison.csv")]
    columns = {column for path in (*sheets, example("scaling") / "scaling.csv") for column in rows(path)[0]}
    assert {name for name in columns - RESERVED if "_" not in name} == {"lib", "n", "rate", "nodes", "grid"}


def test_every_planned_measurement_is_a_row_and_values_keep_all_digits(write):
    folder = write(
        run([measured(-1.2345678901234e-7, n="1e-4"), unmeasured("timeout", n="-3"), unmeasured("missing", n="010")])
    )
    assert [(row["n"], row["status"], row["rate"]) for row in rows(folder / "results.csv")] == [
        ("1e-4", "ok", "-1.2345678901234e-07"),
        ("-3", "timeout", ""),
        ("010", "missing", ""),
    ]
    assert [row["samples"] for row in rows(folder / "summary.csv")] == ["1", "1", "0", "0"]


def test_a_suite_shares_columns_without_mixing_them_up(write):
    [first, second] = rows(
        write(run([measured(5, benchmark="a", n=1), measured(7, Metric("x"), benchmark="b", rate=2)])) / "results.csv"
    )
    assert (first["n"], first["rate"], first["rate_metric"], second["rate"], second["x"]) == ("1", "", "5", "2", "7")


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-O2", "@SUM(A1)", "\t=1", " =1", "\r=1", "-1+1", "-1\n=2"])
def test_formulas_are_disarmed(text):
    assert escape_formula(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-3", "+1.5", "-1e-4", "-.5", "3.10", "a=b", "it's", ""])
def test_numbers_and_plain_text_are_untouched(text):
    assert escape_formula(text) == text


def test_no_cell_of_any_file_is_a_formula(example):
    for path in example("hostile").glob("*.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert any(cell.startswith("'=") for cell in cells), path
        assert not any(cell.startswith("=") for cell in cells), path


@pytest.mark.parametrize("kind", KINDS)
def test_results_json_loads_back_whole(kind, tmp_path):
    def listed(collected):
        measurements = [replace(m, values=list(m.values), attempts=list(m.attempts)) for m in collected.measurements]
        return replace(
            collected,
            measurements=measurements,
            **{name: list(getattr(collected, name)) for name in ("warnings", "logic", "plain_metrics", "reused")},
        )

    collected = KINDS[kind]()
    save(tmp_path / "results.json", collected)
    assert listed(read_json(tmp_path / "results.json")) == listed(collected)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:900], "damaged"),
        (lambda text: "[]", "not a clusterbench report"),
        (lambda text: "[" * 100_000, "not a clusterbench report"),
        (lambda text: text.replace('"status": "ok"', '"status": "fine"'), "damaged"),
        (lambda text: text.replace('"value": 1.0', '"value": NaN'), "damaged"),
        (lambda text: text.replace('"value": 1.0', '"value": "one"'), "damaged.*value: .*number"),
        (lambda text: text.replace('"log_span": [', '"log_span": [0, '), "damaged.*log_span"),
        (lambda text: text.replace('"task": ', '"tusk": '), "damaged.*no 'task'"),
        (lambda text: text.replace('"counted": 0', '"counted": 1'), "damaged"),
        (lambda text: text.replace('"counted": 0', '"counted": "0"'), "damaged"),
        (lambda text: text.replace('"attempts": [', '"attempts": [null, '), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"measurements": {}}), "damaged.*measurements"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "upgrade"),
    ],
)
def test_a_bad_results_json_is_refused_in_one_line(example, tmp_path, damage, message):
    (tmp_path / "results.json").write_text(damage((example("sweep") / "results.json").read_text()))
    with pytest.raises(UsageError, match=message) as refusal:
        read_json(tmp_path / "results.json")
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "collected",
    [
        RunResults("empty", [], []),
        run([unmeasured("missing", node="")], partial=True),
        run([unmeasured("missing")], each_node=True),
        run([measured(0, n=0), measured(0, n=1)]),
        run([measured(-5, n=-1), measured(5, n="inf"), measured(1e-320, n="nan")]),
        run([*repeats([1.7e308, -1.7e308, 1.7e308], n=1), *repeats([1e-308, 1.7e308], n=1e300)]),
        ab_run(pairs([1e-300] * 6, [1e300] * 6)),
        run([measured(a, a=a, b=b, c=c) for a in range(3) for b in range(9) for c in "xy"]),
        run([measured(a, a=a, b=a * 7) for a in range(99)]),
        run([measured(a, file=f"f{a}") for a in range(99)]),
    ],
)
def test_odd_runs_still_get_their_report(write, collected):
    folder = write(collected)
    verdict = json.loads((folder / "results.json").read_text())["verdict"]
    assert verdict.endswith(".")
    page = (folder / "report.html").read_text()
    assert verdict[:12] in page


def test_markdown_starts_with_the_verdict_and_fits_a_pull_request(write):
    long = "& " * 200
    text = (
        write(ab_run([m for n in range(40) for m in pairs([2] * 6, [1] * 6, n=n, **dict.fromkeys("abcd", long))]))
        / "report.md"
    ).read_text()
    assert text.endswith("The rest is in report.html.\n\n</details>\n")
    assert text.startswith("**new is worse than old in 40 of 40")
    assert len(text.encode()) < 65_536


def test_markdown_shows_user_text_as_text(example):
    text = (example("hostile") / "report.md").read_text()
    prose = re.sub(r"(?ms)^(`{3,})text\n.*?^\1$", "", text)
    assert "&lt;img" in prose
    assert not re.search(r"<img|</script|@all|\x1b|(?<!\\)[`$\[]", prose)
    for table in re.findall(r"(?m)(?:^\|.*\n)+", prose):
        assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}) == 1


def test_a_page_of_5000_wordy_points_stays_under_5_mb_and_says_what_it_left_out(write):
    wordy = dict.fromkeys("abc", "<" * 100)
    page = (write(run([measured(n + 1, n=n, **wordy) for n in range(5000)])) / "report.html").read_bytes()
    assert len(page) < 5_000_000
    assert b"of 5,000 rows shown; summary.csv has all" in page


def test_a_plain_run_loads_neither_scipy_nor_plotly(tmp_path):
    script = f"""
import pathlib, sys
import clusterbench.stats.power
assert "numpy" not in sys.modules
from clusterbench.findings.run import analyse
from clusterbench.report.formats import terminal
from clusterbench.findings import files
from {examples.__name__} import sweep
files.write_reports(analyse(sweep()), pathlib.Path(sys.argv[1]))
assert not {{"scipy", "plotly"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, cwd=Path(__file__).parents[2])


def test_the_page_hides_variables_named_like_secrets(write):
    config = {"env": {"HF_TOKEN": "hf_abc", "MAX_TOKENS": "4096x"}}
    page = (write(without_secrets(run([measured(1)], provenance={"config": config}))) / "report.html").read_text()
    assert "HF_TOKEN" in page and "hf_abc" not in page and "4096x" in page


@pytest.mark.long
def test_a_page_of_5000_comparisons_stays_under_5_mb_with_its_charts(write):
    page = (write(examples.ab(points=5000, repeats=6)) / "report.html").read_bytes()
    assert len(page) < 5_000_000 and b"All 5,000 changes" in page


def test_cells_are_written_as_the_csv_module_would(tmp_path):
    rows = [["a,b", 'say "x"', "one\ntwo", "a\rb", " x ", "", None], [0, 0.0, -0.0, 1, 1.0, 1e-7, True, False]]
    write_csv(tmp_path / "ours.csv", iter(rows))
    with (tmp_path / "theirs.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    assert (tmp_path / "ours.csv").read_bytes() == (tmp_path / "theirs.csv").read_bytes()
