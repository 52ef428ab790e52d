"""The templates of the page and of junit.xml. Whatever is put into one is escaped."""

import re
from functools import cache
from pathlib import Path

import jinja2

from clusterbench.report.outline import Sortable
from clusterbench.wording import printable

PAGE = Path(__file__).parents[1] / "page"


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([PAGE, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"printable": printable, "css_string": _css_string}
    environment.tests["sortable"] = lambda cell: isinstance(cell, Sortable) and cell.order is not None
    return environment.get_template(f"{name}.j2")


def _css_string(text: str) -> str:
    escaped = re.sub(r"[^A-Za-z0-9 ]", lambda found: f"\\{ord(found[0]):06x} ", text)
    return f"'{escaped}'"
