"""Write a report's files into a local folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from clusterbench.analysis.findings import Findings
from clusterbench.report.formats import csv_files, html, markdown
from clusterbench.report.formats.json_file import write_contrast_json, write_json
from clusterbench.report.sections import contrast_outline, run_outline

if TYPE_CHECKING:
    from clusterbench.analysis.comparison.two_runs import RunComparison


def write_reports(findings: Findings, folder: Path) -> list[str]:
    """The names of the files written; those that do not apply are left out."""
    sheets = {
        "results.csv": csv_files.results(findings),
        "metrics.csv": csv_files.metrics(findings),
        "summary.csv": csv_files.summary(findings),
    }
    if findings.comparisons:
        sheets["comparison.csv"] = csv_files.comparison(findings.comparisons)
    if findings.collected.each_node:
        sheets["nodes.csv"] = csv_files.nodes(findings)
    if findings.scaling:
        sheets["scaling.csv"] = csv_files.scaling(findings)
    if findings.collected.logic:
        sheets["logic.csv"] = csv_files.logic(findings.collected)
    for name, rows in sheets.items():
        csv_files.write_csv(folder / name, rows)
    write_json(folder / "results.json", findings)
    (folder / "report.md").write_text(markdown.markdown(run_outline(findings, markdown.CAPACITY)), encoding="utf-8")
    (folder / "report.html").write_text(html.run_page(findings), encoding="utf-8")
    return [*sheets, "results.json", "report.md", "report.html"]


def write_contrast(contrast: "RunComparison", folder: Path) -> list[str]:
    csv_files.write_csv(folder / "comparison.csv", csv_files.comparison(contrast.comparisons))
    write_contrast_json(folder / "comparison.json", contrast)
    (folder / "report.md").write_text(
        markdown.markdown(contrast_outline(contrast, markdown.CAPACITY)), encoding="utf-8"
    )
    (folder / "report.html").write_text(html.contrast_page(contrast), encoding="utf-8")
    return ["comparison.csv", "comparison.json", "report.md", "report.html"]
