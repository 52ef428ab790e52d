"""Sorting and filtering in a real browser."""

from dataclasses import replace

import pytest

from clusterbench.findings.run import analyse
from clusterbench.findings.run_outline import run_outline
from clusterbench.report.formats import html
from clusterbench.run_results.model import SECONDS, Metric, Value
from tests.analysis.runs import RATE, measured, run, unmeasured
from tests.report import examples
from tests.report.browser import PHONE, opened

pytestmark = pytest.mark.cluster


@pytest.fixture
def tables_of(browser, tmp_path):
    """A run's page without its charts, which opens at once."""

    def tables_of(collected):
        def outline(capacity):
            whole = run_outline(analyse(collected), capacity)
            return replace(whole, sections=[replace(section, charts=()) for section in whole.sections])

        (tmp_path / "report.html").write_text(html.page(outline), encoding="utf-8")
        return opened(browser, tmp_path / "report.html")

    return tables_of


def column(page, number, section="#summary >"):
    return page.locator(f"{section} .table tbody tr:visible td:nth-child({number})").all_inner_texts()


def sort_by(page, title):
    page.locator("#summary > .table").get_by_role("button", name=title).press("Enter")


def test_values_sort_by_size_whatever_their_prefix(tables_of):
    values = [9, -20, 1500, 2.5e-7, 0.003, 100, 3e15]
    with tables_of(run([measured(value, SECONDS, n=value) for value in values])) as page:
        for expected in (sorted(values), sorted(values, reverse=True)):
            sort_by(page, "median")
            assert list(map(float, column(page, 1))) == expected


def test_one_metric_sorts_at_a_time_and_those_that_cannot_gate_are_folded_away(tables_of):
    error = Metric("error", "", "lower")
    with tables_of(run([measured([Value(RATE, 10 + n), Value(error, 20 - n)], n=n) for n in range(8)])) as page:
        sort_by(page, "median")
        assert column(page, 2) == ["rate"] * 8 + ["error"] * 8
        page.locator("#summary select").select_option("error")
        assert column(page, 1) == list("76543210")
        page.locator("#summary summary").press("Enter")
        assert column(page, 2, "#summary details") == ["seconds"] * 8


def test_a_filter_matches_a_parameter_exactly_and_counts_its_matches(tables_of):
    with tables_of(examples.tuning()) as page:
        for text, count in (
            ("tile_m=64", "60 of 600 rows match; the first 25 are shown."),  # and neither 640 nor tile_n=64
            ("tile_m = 64 unroll>2 KIJ", "10 of 600 rows match."),
            ("status=failed", "3 of 600 rows match."),
            ("tile_m=6", "0 of 600 rows match."),
            ("", "600 rows; the first 25 are shown."),
        ):
            page.locator("#summary > .controls input").fill(text)
            assert page.locator("#summary > .count span").inner_text() == count


def test_a_filter_converts_units_and_says_what_it_does_not_understand(tables_of):
    wait = Metric("wait", "us", "lower", max=2e6)
    waits = [measured(value, wait, n=n) for n, value in enumerate([950e3, 1.1e6, 3e6, 9000, 20e3, 30e3])]
    rates = [measured(value, benchmark="io", n=n) for n, value in enumerate([0.005, 2, 1500, 12_000], 6)]
    lost = [unmeasured("timeout", n=10), unmeasured(n=11)]
    with tables_of(run([*waits, *rates, *lost])) as page:

        def outcome(text):
            page.locator("#summary > .controls input").fill(text)
            return sorted(map(int, column(page, 2))), page.locator("#summary > .controls .remark").inner_text()

        for text, matches in {
            "metric=wait median>900ms": [0, 1, 2],
            "median > 1 s wait": [1, 2],
            "wait median=1100ms": [1],
            "wait median>=1.1s median<0.04min": [1],
            "wait median<9,001us": [3],
            "median>900 n<1": [0],
            "io median>1.6tb/s": [9],
            "io median<1 GiB/s": [6],
            "status=timed out": [10],
            'status="timed out"': [10],
            "Status=Timed Out n>10": [],
            "limit=above max": [2],
            "samples<1": [10, 11],
        }.items():
            assert outcome(text) == (matches, ""), text
        assert outcome("median>1s") == ([1, 2], "Rows with median in TB/s and GB/s and MB/s are left out.")
        for text, why in {
            "wait median>900": "give a unit, as in median>900",
            "median>1 kW": "not in kW",
            "median>1Gb/s": "not in Gb/s",
            "median>1,5": "1,5 is not a number",
            "meadian>1": "no column or parameter is called meadian",
            "status>1": "status has no numbers",
            "n!=1": "not !=",
            "n>": "needs a name before it and a value after it",
        }.items():
            matches, remark = outcome(text)
            assert len(matches) == 12 and remark.startswith("Not understood") and why in remark, text


def test_a_comparison_filters_by_its_changes_and_on_a_phone_they_are_bold(tables_of):
    with tables_of(examples.ab(points=11)) as page:
        for text, matches in {
            "change>5": ["256"],
            "change<-5%": ["576", "64"],
            "95% interval>0 adjusted p<0.05": ["256"],
            "lib=1.10 lib=1.9<50.5": ["64"],
        }.items():
            page.locator("#comparison > .controls input").fill(text)
            assert sorted(column(page, 2, "#comparison >")) == matches, text
        page.set_viewport_size(PHONE)
        bold = "cells => cells.filter((td) => getComputedStyle(td).fontWeight > 400).map((td) => td.textContent)"
        assert page.locator("#comparison > .table td").evaluate_all(bold) == ["-7.0%"]


def test_a_long_table_unfolds_and_sorting_returns_to_its_top(tables_of):
    with tables_of(run([measured(n + 1, SECONDS, n=n) for n in range(250)])) as page:
        assert len(column(page, 1)) == 25
        page.get_by_role("button", name="Show all 250").press("Enter")
        assert len(column(page, 1)) == 250
        page.locator("#summary tbody tr").last.scroll_into_view_if_needed()
        sort_by(page, "median")
        assert 0 < page.locator("#summary tbody tr").first.bounding_box()["y"] < 400


def test_back_and_reload_keep_the_filter_and_apply_it(tables_of):
    with tables_of(run([measured(n + 1, SECONDS, n=n) for n in range(20)])) as page:
        page.locator("#summary input").fill("n>16")
        sort_by(page, "median")
        sort_by(page, "median")
        page.get_by_role("link", name="Hardware").click()
        for leave in (page.reload, lambda: (page.goto("about:blank"), page.go_back())):
            leave()
            assert (page.locator("#summary input").input_value(), column(page, 1)) == ("n>16", ["19", "18", "17"])


def test_every_failed_point_can_be_listed_and_filtered(tables_of):
    with tables_of(run([unmeasured(reason=f"exit status {n}", n=n, kind="a") for n in range(120)])) as page:
        page.locator("#failures summary").click()
        page.get_by_role("button", name="Show all 120").click()
        assert len(column(page, 1, "#failures")) == 120
        page.locator("#failures input").fill("n=11")
        assert column(page, 1, "#failures") == ["n=11 kind=a"]
