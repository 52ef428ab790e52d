"""Writing a report's files into a folder."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from clusterbench.report.formats import html, markdown
from clusterbench.report.formats.csv_files import Rows, write_csv
from clusterbench.report.outline import Capacity, Outline


def write_report(
    folder: Path, outline_for: Callable[[Capacity], Outline], tables: Mapping[str, Rows], documents: Mapping[str, Any]
) -> list[str]:
    """`tables` become CSV files, and `documents` JSON files. Returns the names of all that it has written."""
    for name, rows in tables.items():
        write_csv(folder / f"{name}.csv", rows)
    texts = {f"{name}.json": json.dumps(document, indent=1) + "\n" for name, document in documents.items()}
    texts |= {"report.md": markdown.markdown(outline_for(markdown.CAPACITY)), "report.html": html.page(outline_for)}
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    return [*(f"{name}.csv" for name in tables), *texts]
