"""One page of each kind in Firefox."""

import pytest

from tests.report.browser import CHARTS_FIT, OFF_SCREEN, UNREADABLE_CHART_TEXT
from tests.report.firefox import firefox

pytestmark = pytest.mark.cluster

KINDS = ("gaps", "fleet", "pairs", "scaling", "tensile", "search", "bisection", "capacity", "tradeoff")
NARROW = 500  # its narrowest window, which has the layout of a phone
MARKS = "() => [...document.querySelectorAll('figure')].map((figure) => figure.querySelectorAll('.point').length)"
FIRST_ANSWER = """() => {
    document.querySelector(".plot").dispatchEvent(new KeyboardEvent("keydown", { key: "Home" }));
    return document.querySelector(".answer").textContent;
}"""


@pytest.fixture(scope="module")
def window(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("profile")) as window:
        window.ask("WebDriver:SetWindowRect", width=NARROW, height=900)
        yield window


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_page_is_drawn_readably_and_answers(window, example, kind):
    window.open(example(kind) / "report.html")
    assert min(window.evaluate(MARKS)) > 0
    assert window.evaluate(UNREADABLE_CHART_TEXT) == window.evaluate(OFF_SCREEN) == []
    assert window.evaluate(FIRST_ANSWER)


def test_a_history_of_months_names_them_and_its_marks_list_their_samples(window, example):
    window.open(example("months") / "report.html")
    ticks = window.evaluate("() => [...document.querySelectorAll('.xtick')].map((each) => each.textContent)")
    assert ticks == [f"{month} 2026" for month in ("Jan", "Mar", "May", "Jul", "Sep")]
    assert window.evaluate(UNREADABLE_CHART_TEXT) == window.evaluate(OFF_SCREEN) == []
    answer = window.evaluate(FIRST_ANSWER)
    assert answer.startswith("2026-01-01 02:00 UTC") and " ms on node1" in answer and answer.endswith("from run0")


def test_a_comparison_is_drawn_anew_in_a_wide_window_and_filters(window, example):
    window.open(example("ab") / "report.html")
    assert window.evaluate(UNREADABLE_CHART_TEXT) == window.evaluate(OFF_SCREEN) == []
    window.ask("WebDriver:SetWindowRect", width=1200, height=900)
    window.wait_for(f"() => innerWidth > 1000 && ({CHARTS_FIT})()")
    assert window.evaluate(UNREADABLE_CHART_TEXT) == []
    (box,) = window.ask("WebDriver:FindElement", using="css selector", value="#summary input")["value"].values()
    window.ask("WebDriver:ElementSendKeys", id=box, text="median<48000 MB/s")
    assert window.evaluate("() => document.querySelector('#summary .count span').textContent") == "1 of 16 rows match."
    window.ask("WebDriver:SetWindowRect", width=NARROW, height=900)
