"""Write a report's files into a local folder."""

from pathlib import Path

from clusterbench.analysis.findings import Findings
from clusterbench.report import csv_files, markdown
from clusterbench.report.json_file import write_json
from clusterbench.report.sections import run_outline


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
    (folder / "report.md").write_text(markdown.markdown(run_outline(findings, markdown.ROOM)), encoding="utf-8")
    return [*sheets, "results.json", "report.md"]
