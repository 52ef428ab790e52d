"""Real Chromium, and what every page must do in it."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP, PHONE = {"width": 1200, "height": 800}, {"width": 390, "height": 844}

CHARTS_FIT = """() => [...document.querySelectorAll("figure")].every(
    (figure) => figure.querySelector("svg").getBoundingClientRect().width === figure.clientWidth)"""
UNREADABLE_CHART_TEXT = """() => [...document.querySelectorAll("svg text")].filter((text) => {
    const own = text.getBoundingClientRect(), plot = text.ownerSVGElement.getBoundingClientRect();
    const scale = Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b);
    const isCut = own.left < plot.left - 1 || own.right > plot.right + 1 || own.bottom > plot.bottom + 1;
    return own.width > 0 && (isCut || parseFloat(getComputedStyle(text).fontSize) * scale < 10.9);
}).map((text) => text.textContent)"""
OFF_SCREEN = """() => [...document.querySelectorAll("td, th, p, pre, li, h1, h3, input, select")].filter(
    (each) => each.checkVisibility() && each.getBoundingClientRect().right > innerWidth,
).map((each) => each.textContent)"""
# Text whose contrast with the page is below WCAG's 4.5.
FAINT_TEXT = """() => {
    const linear = (part) => (part <= 10 ? part / 3294 : ((part / 255 + 0.055) / 1.055) ** 2.4);
    const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map(Number).map(linear)
        .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
    const paper = light(getComputedStyle(document.body).backgroundColor);
    return [...document.querySelectorAll("svg text, p, a, td b, dt, summary, figcaption")].filter((each) => {
        const ink = light(getComputedStyle(each)[each.ownerSVGElement ? "fill" : "color"]);
        return each.textContent && Math.max(ink, paper) / Math.min(ink, paper) < 4.5;
    }).map((each) => each.textContent);
}"""


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "install Chromium"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, **options):
    """The page with its charts drawn. Checks afterwards that it asked for nothing and complained of nothing."""
    address, complaints = path.as_uri(), []
    with browser.new_context(offline=True, **{"viewport": DESKTOP, **options}) as context:
        page = context.new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: complaints.append(str(what)))
        page.on("request", lambda asked: asked.url.startswith((address, "data:", "blob:")) or complaints.append(asked))
        page.goto(address)
        if options.get("java_script_enabled", True):
            page.wait_for_selector("[aria-busy=true]", state="detached", timeout=120_000)
            assert page.locator("figure:not(:has(svg))").all_inner_texts() == []
        yield page
        assert not complaints


def assert_readable_everywhere(page):
    """On a desktop, on a phone in the dark, and on paper."""
    for size, scheme in ((DESKTOP, "light"), (PHONE, "dark")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        page.wait_for_function(CHARTS_FIT)
        assert page.evaluate(UNREADABLE_CHART_TEXT) == []
        assert page.evaluate(FAINT_TEXT) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    assert page.evaluate(OFF_SCREEN) == []
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)"
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert page.evaluate(FAINT_TEXT) == []
    page.emulate_media(media="screen", color_scheme="light")
    page.set_viewport_size(DESKTOP)
    page.wait_for_function(CHARTS_FIT)
