"""report.html: one file that needs no network."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import jinja2

from clusterbench.analysis.findings import Findings
from clusterbench.analysis.wording import counted
from clusterbench.report import sections
from clusterbench.report.figures import canvas, changes, heat_map, logic, scaling, timeline, trends
from clusterbench.report.outline import TONES, Capacity, Figure, Outline

if TYPE_CHECKING:
    from clusterbench.analysis.comparison.two_runs import RunComparison

PAGE = Path(__file__).parents[1] / "page"
CAPACITY = Capacity(rows=5000, causes=30, log_lines=20, full=True)
MOST_BYTES = 4_800_000
MOST_FIGURES = 12  # in a section


class Gallery(NamedTuple):
    figures: list[Figure]
    notes: list[str]


def run_page(findings: Findings) -> str:
    plots = {
        sections.COMPARISON: changes.changes(findings.comparisons),
        sections.NODES: heat_map.heat_maps(findings),
        sections.SCALING: scaling.scaling(findings.scaling),
        sections.LOGIC: logic.logic(findings.collected.logic),
        sections.SUMMARY: () if findings.collected.logic else trends.trends(findings),
        sections.TIMELINE: timeline.timeline(findings.collected),
    }
    return _page(lambda capacity: sections.run_outline(findings, capacity), plots)


def contrast_page(contrast: "RunComparison") -> str:
    plots = {sections.COMPARISON: changes.changes(contrast.comparisons)}
    return _page(lambda capacity: sections.contrast_outline(contrast, capacity), plots)


def _page(outline: Callable[[Capacity], Outline], plots: Mapping[str, Iterable[canvas.Plot]]) -> str:
    with canvas.styled():
        galleries = {title: _gallery(list(own)) for title, own in plots.items()}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = (PAGE / "tables.js").read_text(encoding="utf-8")
    fixed = {
        "galleries": galleries,
        "style": (PAGE / "style.css").read_text(encoding="utf-8"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "tones": TONES,
    }
    capacity = CAPACITY
    while True:
        page = environment.get_template("report.html.j2").render(outline=outline(capacity), **fixed)
        if len(page.encode()) <= MOST_BYTES or capacity.rows < 100:
            return page
        capacity = capacity._replace(rows=capacity.rows // 3)


def _gallery(plots: list[canvas.Plot]) -> Gallery:
    gallery = Gallery([], [])
    for draw in plots[:MOST_FIGURES]:
        try:
            gallery.figures.append(draw(canvas.FULL if len(plots) == 1 else canvas.HALF))
        except (ArithmeticError, ValueError, IndexError) as error:  # such as values near the largest float
            gallery.notes.append(f"A plot could not be drawn ({error}); its numbers are in the table.")
    if (rest := len(plots) - MOST_FIGURES) > 0:
        gallery.notes.append(f"{counted(rest, 'more plot')} left out, to keep the page short.")
    return gallery
