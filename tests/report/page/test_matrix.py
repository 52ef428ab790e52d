"""The matrix of pairs, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from clusterbench.findings.files import write_reports
from clusterbench.questions.fabric.matrix import BAD, matrices
from tests.questions.fabrics import Simulation, pairing
from tests.report.browser import PHONE, assert_readable_everywhere, opened


def test_one_bad_link_among_thousands_keeps_a_red_cell_and_a_close_up():
    (fabric,) = (
        Simulation(pairing(110, 5, "all"), {("n007", "n101"): 0.5}).run().findings().answers["fabric"].result["fabrics"]
    )
    whole, close_up = matrices(fabric)
    for chart in whole, close_up:
        (red,) = (layer.marks for layer in chart.layers if layer.name == BAD)
        assert len(red) == 2 and all(mark.text.startswith("n007 and n101") for mark in red)
    assert close_up.x.labels == ["n007", "n101"]


@pytest.mark.cluster
def test_on_a_phone_every_cell_keeps_its_number_and_a_tap_only_lists_its_samples(browser, example):
    with opened(browser, example("pairs") / "report.html", viewport=PHONE, has_touch=True, is_mobile=True) as page:
        matrix = page.locator("#pairs figure")
        shown = (
            "texts => texts.filter((each) => each.getBoundingClientRect().width > 3).map((each) => each.textContent)"
        )
        numbers = matrix.locator(".bartext").evaluate_all(shown)
        assert len(numbers) == 8 * 7 and numbers[0].rstrip("%") == "-28" and "✖" in numbers
        cell = matrix.locator(".point path").first
        cell.scroll_into_view_if_needed()
        box = cell.bounding_box()
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(matrix.locator(".answer li").first).to_have_text(
            re.compile(r"rate 7\S+ Gbit/s \(repeat 0, n000 and n002\)")
        )
        page.wait_for_timeout(400)  # plotly's time for a double click
        assert cell.bounding_box() == box


@pytest.mark.cluster
def test_the_matrix_of_500_nodes_is_readable(browser, tmp_path):
    write_reports(Simulation(pairing(500, 16), {"n123": 0.8, "s11": 0.7}).run().findings(), tmp_path)
    with opened(browser, tmp_path / "report.html") as page:
        assert "marks are drawn" not in page.locator("figure", has_text="All 500 nodes").inner_text()
        assert_readable_everywhere(page)
