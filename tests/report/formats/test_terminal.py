import io
import sys
from dataclasses import replace
from functools import partial

import pytest

from clusterbench.findings.run import analyse
from clusterbench.findings.run_outline import run_outline
from clusterbench.report.formats.terminal import CAPACITY, show
from clusterbench.report.formats.text_tables import fitted
from tests.analysis.runs import RATE, ab_run, measured, pairs, run, unmeasured
from tests.report.examples import KINDS


@pytest.fixture
def shown(capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def shown(collected, width=100):
        monkeypatch.setenv("COLUMNS", str(width))
        show(partial(run_outline, analyse(collected)))
        return capsys.readouterr().out

    return shown


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "hostile"])
def test_the_headline_ends_a_short_account_with_one_thought_to_a_line(shown, kind):
    collected = KINDS[kind]()
    lines = shown(collected).splitlines()
    assert set(analyse(collected).headline) <= set(lines)
    assert len(lines) < 50


def test_troubles_are_grouped_by_cause_with_their_logs_and_nodes(shown):
    lines = shown(KINDS["troubled"]()).splitlines()
    for line in (
        "3 failed on node1: exit status 1",
        "  | OSError: [Errno 28] No space left on device",
        "1 missing: cancelled",
        "1 failed on node3: exit status 127",
        "node4: Docker does not answer",
        "Suspect nodes: --exclude=node[3-4]",
    ):
        assert lines.count(line) == 1


def test_one_exit_status_with_two_causes_shows_both(shown):
    logs = ["out of memory at 10", "out of memory at 2000", "no such file"]
    text = shown(run([unmeasured(log=log, n=n) for n, log in enumerate(logs)]))
    assert (text.count("out of memory"), text.count("no such file")) == (1, 1)


def test_numbers_and_hostlists_are_never_cut_or_wrapped(shown):
    faults = {f"rack{index}-node": "dead" for index in range(60)}
    text = shown(run([measured(123456789, long="x" * 200)], faults=faults), width=30)
    assert "median 123 PB/s" in text and "x" * 200 in text
    assert f"--exclude={','.join(faults)}\n" in text


def test_user_text_is_neither_markup_nor_a_control_code(shown):
    text = shown(KINDS["hostile"]())
    assert "[red]" in text and r"\x1b]0;t\x07" in text
    assert text.replace("\n", "").isprintable()


def test_an_ascii_log_gets_the_account_too(monkeypatch):
    log = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr(sys, "stdout", log)
    show(partial(run_outline, analyse(run([measured(1, city="日本")]))))
    assert rb"\u65e5" in log.buffer.getvalue()


def test_a_comparison_does_not_hide_the_rest_of_a_suite(shown):
    compared, plain = ab_run(pairs([2] * 6, [1] * 6)), run([measured(777, benchmark="other")])
    both = {name: [*getattr(compared, name), *getattr(plain, name)] for name in ("benchmarks", "measurements")}
    text = shown(replace(compared, **both))
    assert "777" in text and "worse" in text


@pytest.mark.parametrize("width", [50, 80, 120])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "hostile"])
def test_a_table_fits_the_window_and_keeps_all_but_its_minor_columns(kind, width):
    tables = [section.table for section in run_outline(analyse(KINDS[kind]()), CAPACITY).sections if section.table]
    assert tables
    for table in tables:
        lines = ["".join(text for text, _ in line) for line in fitted(table, width, str)]
        assert max(map(len, lines)) <= width
        cells = {
            cell for row in table.rows for cell, column in zip(row, table.columns, strict=True) if not column.minor
        }
        assert [cell for cell in cells if cell not in " ".join(" ".join(lines).split())] == []


def test_the_best_rows_come_first_with_readable_units(shown):
    rate = replace(RATE, unit="B/s")
    text = shown(run([measured(value, rate, n=n) for n, value in enumerate([9e8, 2_111_569_943, 1e9])]))
    rows = [line.split()[:4] for line in text.splitlines()[4:7]]
    assert rows == [["1", "rate", "2.11", "GB/s"], ["2", "rate", "1.00", "GB/s"], ["0", "rate", "900", "MB/s"]]


def test_a_point_without_its_metric_does_not_look_like_a_success(shown):
    rows = [" ".join(line.split()) for line in shown(KINDS["gaps"]()).splitlines()]
    assert {"7 rate none no metric 0 of 3", "4 rate none failed 0 of 3"} <= set(rows)
    assert any(row.startswith("8 rate 81.5 GB/s incomplete") for row in rows)


def test_one_benchmarks_many_rows_do_not_crowd_out_anothers(shown):
    text = shown(run([*(measured(n + 1, n=n) for n in range(50)), measured(777, benchmark="other")]))
    assert "777 GB/s" in text and "20 of 51 rows shown" in text


def test_a_change_that_cannot_gate_gets_no_row(shown):
    measurements = [
        measured(5, repeat=repeat, build=build, seconds=seconds)
        for repeat in range(6)
        for build, seconds in (("old", 1.0), ("new", 2.0))
    ]
    text = shown(ab_run(measurements))
    assert "worse" not in text and "cannot gate: seconds" in text
