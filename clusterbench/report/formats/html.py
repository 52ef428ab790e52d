"""report.html: one file that needs no network."""

import base64
import hashlib
import json
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from isal import igzip

from clusterbench.report.formats.chart_data import chart_data
from clusterbench.report.formats.templates import PAGE, template
from clusterbench.report.outline import TONES, Capacity, Outline

SCRIPTS = ("filters.js", "tables.js", "drawing.js", "charts.js")
CAPACITY = Capacity(rows=5000, causes=30, log_lines=20, full=True)
MOST_BYTES = 4_900_000


def page(outline: Callable[[Capacity], Outline]) -> str:
    """`outline` is asked again, for fewer rows, until the page is small enough. Its charts are thinned to match."""
    capacity = CAPACITY
    while True:
        text = _render(outline(capacity), most_marks=capacity.rows)
        if len(text.encode()) <= MOST_BYTES or capacity.rows < 20:
            return text
        capacity = capacity._replace(rows=capacity.rows // 3)


def _render(outline: Outline, most_marks: int) -> str:
    charts = [chart_data(chart, most_marks) for section in outline.sections for chart in section.charts]
    script = "\n".join((PAGE / name).read_text(encoding="utf-8") for name in SCRIPTS)
    return template("report.html").render(
        outline=outline,
        tones=TONES,
        style=(PAGE / "style.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        charts=_packed(json.dumps(charts, separators=(",", ":"), allow_nan=False).encode()) if charts else "",
        library=_library() if charts else "",
    )


@cache
def _library() -> str:
    """plotly.js, from the files of its Python package, which would be slow to import."""
    package = find_spec("plotly")
    assert package and package.origin, "plotly is a dependency"
    return _packed(Path(package.origin).with_name("package_data").joinpath("plotly.min.js").read_bytes())


def _packed(data: bytes) -> str:
    return base64.b64encode(igzip.compress(data, compresslevel=2, mtime=0)).decode()
