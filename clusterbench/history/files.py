"""Writing a history's files."""

from functools import partial
from pathlib import Path

from clusterbench.history.findings import History
from clusterbench.history.outline import history_outline
from clusterbench.history.tables import history_rows, step_rows
from clusterbench.report.formats import html, markdown
from clusterbench.report.formats.csv_files import write_csv


def write_history(history: History, folder: Path) -> list[str]:
    write_csv(folder / "history.csv", history_rows(history))
    write_csv(folder / "steps.csv", step_rows(history))
    (folder / "report.md").write_text(markdown.markdown(history_outline(history, markdown.CAPACITY)), encoding="utf-8")
    (folder / "report.html").write_text(html.page(partial(history_outline, history)), encoding="utf-8")
    return ["history.csv", "steps.csv", "report.md", "report.html"]
