"""Every kind of page in a real browser, and asking its charts."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial

import pytest
from playwright.sync_api import expect

from clusterbench.findings.two_runs import contrast
from clusterbench.findings.two_runs_outline import contrast_outline
from clusterbench.report.files import write_report
from tests.analysis.runs import measured, repeats, run, unmeasured
from tests.report import examples
from tests.report.browser import PHONE, assert_readable_everywhere, opened
from tests.report.examples import HOSTILE

pytestmark = pytest.mark.cluster

CHARTS = {
    "tuning": "bandwidth by unroll",
    "gaps": "rate by n",
    "table": "latency by bytes",
    "ab": "Change at each point",
    "fleet": "Node by benchmark",
    "scaling": "Efficiency of bench seconds",
    "tensile": "gfx90a_Cijk_Ailk_Bljk_SB.yaml",
    "troubled": "Measurements by node",
    "search": "Progress for size=2",
    "hostile": "Measurements by node",
}


@pytest.fixture(scope="module")
def page_of(browser, example):
    """Each kind is opened once, since the browser takes a second or two to start plotly."""
    with ExitStack() as pages:
        yield cache(lambda kind: pages.enter_context(opened(browser, example(kind) / "report.html")))


def point_at(page, mark):
    """Returns the lines of the tooltip. plotly lays a pane over its marks, so the pointer goes by position."""
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.mouse.move(0, 0)
    expect(page.locator(".hovertext")).to_have_count(0)
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.wait_for_selector(".hovertext")
    return page.locator(".hovertext tspan.line").all_text_contents()


@pytest.mark.parametrize("kind", CHARTS)
def test_each_kind_of_page_has_its_verdict_and_charts_and_is_readable_everywhere(page_of, kind):
    page = page_of(kind)
    assert page.locator("p").first.get_attribute("id") == "verdict"
    assert page.get_by_role("heading", name=CHARTS[kind], exact=True).is_visible()
    assert_readable_everywhere(page)


def test_a_line_breaks_at_failed_points_and_they_say_why(page_of):
    page = page_of("gaps")
    lines = page.locator("#summary .trace .js-line:not([style*=dasharray])")
    assert [line.get_attribute("d").count("L") for line in lines.all()] == [1, 0, 1]
    crosses = page.locator("#summary .xy2 .point")
    assert crosses.count() == 4
    assert point_at(page, crosses.first) == ["n=3", "rate: no value", "3 failed: exit status 1"]


def test_a_mark_names_its_point_and_a_click_lists_its_samples(page_of):
    page = page_of("gaps")
    tooltip = point_at(page, page.locator("#summary .trace:has(.js-line:not([style*=dasharray])) .point").nth(1))
    assert tooltip == ["n=2", "rate: 21 GB/s", "range 20 to 22 GB/s, 3 samples"]
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#summary .answer li")).to_have_text([f"2{n} GB/s (repeat {n}, node1)" for n in range(3)])


def test_the_keyboard_reaches_each_mark_and_its_samples(page_of):
    page = page_of("gaps")
    page.locator("#failures summary").focus()
    for key in ("Tab", "Home", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#summary .hovertext")).to_contain_text("n=3")
    for key in ("End", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator("#summary .hovertext")).to_contain_text("n=8")
    assert page.locator("#summary .answer li").last.inner_text() == "exit status 1 (repeat 0, node1)"
    page.keyboard.press("Escape")
    expect(page.locator("#summary .answer")).to_be_empty()


def test_a_zoomed_logarithmic_axis_has_numbers_until_a_double_click_undoes_it(page_of):
    page = page_of("table")
    figure = page.locator("#summary figure")
    before = figure.locator(".xtick, .ytick").all_text_contents()
    figure.scroll_into_view_if_needed()
    box = figure.locator(".nsewdrag").first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for _ in range(2):
        ticks = figure.locator(".xtick").all_text_contents()
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 40, y + 40, steps=3)
        page.mouse.up()
        expect(figure.locator(".xtick")).not_to_have_text(ticks)
        expect(figure.locator(".xtick").nth(1)).to_be_visible()
        expect(figure.locator(".ytick").nth(1)).to_be_visible()
    page.wait_for_timeout(400)  # or the drag would count as the first click
    page.mouse.dblclick(x, y)
    expect(figure.locator(".xtick, .ytick")).to_have_text(before)


def test_failures_at_one_place_are_counted_and_each_is_named(browser, write):
    lost = [unmeasured(reason=f"exit status {k}", n=2, k=f"k{k}") for k in (1, 2)]
    lost.append(unmeasured("invalid", "too big", n=2, k="k3"))
    good = [measured(n + k, n=n, k=f"k{k}") for n in (1, 3) for k in (1, 2, 3)]
    with opened(browser, write(run([*good, *lost])) / "report.html") as page:
        invalid, failed = page.locator("#summary .xy2 .point").all()
        assert page.locator("#summary .textpoint").all_text_contents() == ["2"]
        assert point_at(page, invalid)[0] == "n=2 k=k3"
        assert point_at(page, failed) == ["2 points without a value:", "n=2 k=k1, n=2 k=k2"]
        page.mouse.down()
        page.mouse.up()
        expect(page.locator("#summary .answer li")).to_have_text(
            [f"n=2 k=k{k}: exit status {k} (repeat 0, node1)" for k in (1, 2)]
        )


def test_a_search_shows_its_winners_and_progress_and_folds_its_trials_away(page_of):
    page = page_of("search")
    assert page.locator("tbody tr:visible", has_text="a=").count() == 2
    assert page.locator("#search .legend").first.locator("li").all_inner_texts()[1:] == [
        *("―best so far", "✖invalid", "★winner", "╌the default")
    ]
    tooltip = point_at(page, page.locator("#search figure").first.locator(".point:not(.xy2 *)").last)
    assert tooltip[0].endswith(": a=11") and tooltip[1:] == ["t: 20.0 ms"]


def test_a_cell_of_the_heat_map_names_its_node_and_slot(page_of):
    page = page_of("fleet")
    assert point_at(page, page.locator("#nodes .bars .point").first) == ["gpu002, slot 1", "dgemm: -14.0%, slow"]


def test_user_text_stays_text_in_charts_and_tooltips(page_of):
    page = page_of("hostile")
    assert "</script><img src=x onerror=alert(1)>" in page.locator("h1").inner_text()
    for plot in page.locator(".plot").all():
        plot.press("Home")
        plot.press("End")
    assert "<b>bold</b>" in page.locator("#nodes .ytick").first.text_content()
    assert "<b>bold</b>" in page.locator("#library-logic .hovertext").text_content()
    assert "<b>bold</b>" in page.locator("#library-logic .answer").inner_text()
    assert page.locator("img, main a, svg a, tspan[style*=bold], .answer b, .legend b, body script[src]").count() == 0


def test_printing_draws_the_charts_to_fit_the_paper(page_of):
    page = page_of("ab")
    widths = "[...document.querySelectorAll('.plot svg')].map((each) => each.getAttribute('width'))"
    page.evaluate(f"addEventListener('beforeprint', () => window.printed = {widths})")
    assert page.pdf().startswith(b"%PDF")
    assert set(page.evaluate("printed")) == {"670"} and "670" not in page.evaluate(widths)


def test_without_scripts_the_verdict_and_every_row_still_show(browser, example):
    with opened(browser, example("tuning") / "report.html", java_script_enabled=False, viewport=PHONE) as page:
        assert "Best of 597 points" in page.locator("#verdict").inner_text()
        assert page.locator("#summary > .table tbody tr").last.is_visible()
        assert not page.locator("figure").first.is_visible()


def test_a_comparison_of_two_runs_names_them_and_marks_what_differed(browser, tmp_path):
    def measure(value, flag):
        config = {"command": f"{'./bench --long-flag ' * 40}{flag} {HOSTILE}"}
        return run(repeats([value, value + 1] * 3, replace(examples.GFLOPS, min=95)), provenance={"config": config})

    write_report(
        tmp_path,
        partial(contrast_outline, replace(contrast(measure(100, "-O3"), measure(90, "-O2")), addresses=("mon", "tue"))),
        {},
        {},
    )
    with opened(browser, tmp_path / "report.html") as page:
        assert page.locator("h1").inner_text() == "tue against mon"
        assert page.locator(".diff mark").all_inner_texts() == ["O3", "O2"]
        assert page.locator(".x-title span").all_inner_texts() == ["← worse", "change in gflops", "better →"]
        assert "90 is below the minimum of 95" in page.locator("#newly-missed-limits").inner_text()
        assert_readable_everywhere(page)


def test_500_nodes_fit_and_the_slow_one_can_be_found(browser, write):
    path = write(examples.fleet(nodes=500, benchmarks=20, slots=1)) / "report.html"
    assert path.stat().st_size < 5_000_000
    with opened(browser, path, viewport=PHONE) as page:
        page.locator("#nodes input").fill("slow dgemm")
        assert page.locator("#nodes td:first-child").all_inner_texts() == ["gpu002"]


def test_values_near_the_ends_of_a_float_break_no_page(browser, write):
    extremes = [*repeats([1.7e308, -1.7e308, 1.7e308], n=1), *repeats([1e-308, 1e300], n=1e300), measured(0, n=0)]
    with opened(browser, write(run(extremes)) / "report.html") as page:
        assert page.locator("#summary > .table tbody tr").count() == 3
