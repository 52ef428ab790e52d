"""Writing a report's files, into the run directory and wherever else they are wanted."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from clusterbench.config.own_output import REPORT_MARKER
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.findings.run import Findings, without_cycle_collection
from clusterbench.findings.run_outline import run_outline
from clusterbench.findings.two_runs_outline import contrast_outline
from clusterbench.hosts import operations
from clusterbench.hosts.local import LocalHost
from clusterbench.progress import Progress
from clusterbench.report.formats import csv_files, html, markdown
from clusterbench.report.formats.json_file import write_bisection_json, write_contrast_json, write_json
from clusterbench.report.formats.junit import write_junit
from clusterbench.rundir.address import Address
from clusterbench.rundir.directory import RunDirectory

if TYPE_CHECKING:
    from clusterbench.findings.two_runs import RunComparison


def deliver(
    findings: Findings,
    merged: dict[str, bytes],
    run: RunDirectory,
    final: str,
    output: Address | None,
    progress: Progress,
) -> tuple[Path, list[str]]:
    """Write the reports and the merged files. Returns the folder on this machine that holds them, and their names."""
    if run.host.name and not output:
        output = run.root.rpartition("/")[2]
    with tempfile.TemporaryDirectory() as scratch:
        files = [*write_reports(findings, Path(scratch)), *merged]
        for name, data in merged.items():
            Path(scratch, name).write_bytes(data)
        if output:
            _publish(RunDirectory(LocalHost(), os.path.abspath(output)), Path(scratch), files, progress)
        try:
            _publish(RunDirectory(run.host, run.path(final)), Path(scratch), files, progress)
        except OSError as error:
            if not output:
                raise
            progress.warn(f"{run}/{final} could not be written ({error.strerror})")
    return Path(output or run.path(final)), files


def _publish(final: RunDirectory, folder: Path, files: list[str], progress: Progress) -> None:
    earlier = final.read([REPORT_MARKER]).get(REPORT_MARKER, b"").decode().splitlines()
    for name in files:
        final.host.upload(folder / name, final.path(name), progress)
    final.host.call(
        operations.remove, [final.path(name) for name in set(earlier) - {*files, "", ".", ".."} if "/" not in name]
    )
    final.write({REPORT_MARKER: "\n".join(files).encode()})


def check_output(output: Address | None) -> None:
    """For a report that is no one run's, such as a comparison."""
    if output and os.path.exists(Path(output, "results.json")):
        raise UsageError(f"{output}: holds a run's own report, which this would overwrite; choose another --output")


def write_output(output: Address, write: Callable[[Path], list[str]]) -> None:
    """`write` fills the folder, and returns the names of its files."""
    try:
        Path(output).mkdir(parents=True, exist_ok=True)
        Path(output, REPORT_MARKER).write_text("\n".join(write(Path(output))))
    except OSError as error:
        raise ClusterbenchError(f"{output}: {error.strerror}; choose an --output that you can write") from None


@without_cycle_collection()
def write_reports(findings: Findings, folder: Path) -> list[str]:
    """The names of the files written; those that do not apply are left out."""
    sheets = {f"{name}.csv": rows for name, rows in csv_files.tables(findings).items()}
    for name, rows in sheets.items():
        csv_files.write_csv(folder / name, rows)
    write_json(folder / "results.json", findings)
    write_junit(folder / "junit.xml", findings)
    (folder / "report.md").write_text(markdown.markdown(run_outline(findings, markdown.CAPACITY)), encoding="utf-8")
    (folder / "report.html").write_text(html.page(partial(run_outline, findings)), encoding="utf-8")
    files = [*sheets, "results.json", "junit.xml", "report.md", "report.html"]
    if findings.bisection:
        write_bisection_json(folder / "bisect.json", findings)
        files.append("bisect.json")
    return files


def write_contrast(contrast: "RunComparison", folder: Path) -> list[str]:
    csv_files.write_csv(folder / "comparison.csv", csv_files.comparison(contrast.comparisons))
    write_contrast_json(folder / "comparison.json", contrast)
    (folder / "report.md").write_text(
        markdown.markdown(contrast_outline(contrast, markdown.CAPACITY)), encoding="utf-8"
    )
    (folder / "report.html").write_text(html.page(partial(contrast_outline, contrast)), encoding="utf-8")
    return ["comparison.csv", "comparison.json", "report.md", "report.html"]
