"""Rounding is no change, and a metric may have its own `min_effect`."""

import pytest

import clusterbench
from clusterbench.run_results.metrics.numbers import Printed, read_number
from clusterbench.run_results.model import Value
from tests.analysis.runs import RATE, measured, run, save


@pytest.mark.parametrize(
    ("text", "rounding"),
    [("0.03", 0.005), ("30", 0), ("1.50e3", 5), ("1,234.5", 0.05), ("1m0.25s", 0.005), ("2.5k", 50), ("1e-3", 0)],
)
def test_a_number_knows_how_it_was_rounded(text, rounding):
    assert read_number(Printed.alone(text)).rounding == pytest.approx(rounding)


def test_a_change_that_rounding_explains_is_inconclusive_and_not_chased(project):
    config = """
        command: echo t {{ old if v == 'old' else new }}
        cases:
          - {old: '0.02', new: '0.03'}
          - {old: '0.02', new: '0.04'}
          - {old: '2', new: '3'}
          - {old: '0.95', new: '1.0'}
          - {old: '0.020', new: '0.030'}
        params: {v: [old, new]}
        compare: {v: old}
        metrics:
          t: {regex: 't (\\S+)', printed_in: ms, unit: us, better: lower}
          rate: {formula: 1 / t, better: higher}
    """
    output = project.deploy(config, status=3)
    rows = [row for row in project.table("comparison") if row["metric"] != "seconds"]
    assert [row["verdict"] for row in rows] == ["inconclusive"] * 2 + ["worse"] * 8
    assert "rounding" in rows[0]["reason"] and "Rounding alone could explain" in output
    assert rows[0]["new_samples"] == rows[2]["new_samples"] != "28"


def test_two_reports_know_their_rounding(project):
    config = "command: echo t %s\nrepeats: 4\nmetrics: {t: {regex: 't (\\S+)', better: lower}}"
    project.deploy(config % "0.2")
    base = (project.run / "Results/Final").rename(project.folder / "base")
    project.deploy(config % "0.3")
    assert "Rounding alone could explain" in project.clusterbench("compare", base, project.run)


def test_each_metric_has_its_own_minimum_effect(project):
    config = """
        command: echo a {{ v }} b {{ v }} c {{ v }}
        params: {v: [100, 105]}
        compare: {v: 100}
        repeats: 8
        min_effect: 20%
        metrics:
          a: {regex: 'a (\\S+)', better: lower}
          b: {regex: 'b (\\S+)', better: lower, min_effect: 1%}
          c: {regex: 'c (\\S+)', better: lower, min_effect: 10%}
    """
    project.deploy(config, status=3)
    assert project.column("verdict", "comparison")[1:] == ["same", "worse", "same"]
    project.deploy(None, "--results-only", "--set", "metrics.b.min_effect=6%")


@pytest.mark.parametrize(("before", "after", "status"), [(0.03, 0.02, 0), (0.04, 0.02, 3), (1.03, 0.93, 3)])
def test_a_step_of_one_last_digit_fails_no_history(tmp_path, before, after, status):
    for night, value in enumerate([before] * 6 + [after] * 6):
        save(tmp_path / f"{night}.json", run([measured([Value(RATE, value, (), 0.005)])]))
    found = clusterbench.history(list(tmp_path.iterdir()))
    assert found.exit_status == status and any("rounding alone" in each for each in found.warnings) == (status == 0)
