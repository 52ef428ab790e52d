"""report.html in a real browser."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.analysis.runs import measured, run
from tests.report import examples

pytestmark = pytest.mark.cluster

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CUT_OFF_LABELS = """() => [...document.querySelectorAll("svg text")].filter((text) => {
    const own = text.getBoundingClientRect(), plot = text.ownerSVGElement.getBoundingClientRect();
    return own.left < plot.left - 1 || own.right > plot.right + 1 || own.bottom > plot.bottom + 1;
}).map((text) => text.textContent)"""


@pytest.fixture(scope="module")
def opened():
    """Opens a report's page, and checks afterwards that it asked for nothing and complained of nothing."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "install Chromium"

    @contextmanager
    def opened(folder):
        address, complaints = (folder / "report.html").as_uri(), []
        with browser.new_context(offline=True) as context:
            page = context.new_page()
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda what: complaints.append(what))
            page.on("request", lambda asked: asked.url.startswith((address, "data:")) or complaints.append(asked))
            page.goto(address)
            yield page
            assert not complaints

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield opened
        browser.close()


@pytest.mark.parametrize(
    ("kind", "plot"),
    [
        ("sweep", "gflops by n"),
        ("table", "latency by bytes"),
        ("ab", "Change at each point"),
        ("fleet", "Node by benchmark"),
        ("scaling", "Efficiency of bench seconds"),
        ("tensile", "gfx90a_Cijk_Ailk_Bljk_SB.yaml"),
        ("troubled", "Tasks by node"),
    ],
)
def test_each_kind_of_page_opens_with_its_verdict_and_whole_plots(opened, example, kind, plot):
    with opened(example(kind)) as page:
        assert page.locator("p").first.get_attribute("id") == "verdict"
        assert page.get_by_role("img", name=plot, exact=True).is_visible()
        assert page.evaluate(CUT_OFF_LABELS) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_columns_sort_by_number_both_ways(opened, write):
    values = [9, -20, 1500, 2.5e-7, 100, 3e15]
    with opened(write(run([measured(value, examples.SECONDS, n=value) for value in values]))) as page:
        for expected in (sorted(values), sorted(values, reverse=True)):
            page.get_by_role("button", name="median").click()
            assert list(map(float, page.locator("#summary td:first-child").all_inner_texts())) == expected


def test_user_text_stays_text(opened, example):
    with opened(example("hostile")) as page:
        assert "</script><img src=x onerror=alert(1)>" in page.locator("h1").inner_text()
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_500_nodes_fit_and_the_slow_one_can_be_found(opened, write):
    folder = write(examples.fleet(nodes=500, benchmarks=20, slots=1))
    assert (folder / "report.html").stat().st_size < 5_000_000
    with opened(folder) as page:
        assert page.evaluate(CUT_OFF_LABELS) == []
        page.locator("#nodes input").fill("slow dgemm")
        assert page.locator("#nodes td:first-child").all_inner_texts() == ["gpu002"]


def test_5000_comparisons_fit_and_sort(opened, write):
    folder = write(examples.ab(points=5000, repeats=6))
    assert (folder / "report.html").stat().st_size < 5_000_000
    with opened(folder) as page:
        page.locator("#comparison th:nth-child(2)").click()
        assert page.locator("#comparison tbody tr:first-child td:nth-child(2)").inner_text() == "64"
        page.locator("#comparison input").fill("320000")
        assert page.locator("#comparison tbody tr:visible").count() == 1


def test_a_long_table_unfolds(opened, write):
    with opened(write(run([measured(n, examples.SECONDS, n=n) for n in range(250)]))) as page:
        assert page.locator("#summary tbody tr:visible").count() == 200
        page.locator(".unfold").click()
        assert page.locator("#summary tbody tr:visible").count() == 250
