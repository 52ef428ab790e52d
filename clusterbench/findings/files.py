"""Writing a report's files, into the run directory and wherever else they are wanted."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from clusterbench.config.own_output import REPORT_MARKER
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.findings.kept_files import bring_back
from clusterbench.findings.profile import report_folder
from clusterbench.findings.run import Findings
from clusterbench.findings.run_outline import run_outline
from clusterbench.findings.tables import tables
from clusterbench.garbage import without_cycle_collection
from clusterbench.hosts import operations
from clusterbench.hosts.local import LocalHost
from clusterbench.progress import Progress
from clusterbench.report.files import write_report
from clusterbench.report.formats.json_file import write_json
from clusterbench.report.formats.junit import write_junit
from clusterbench.rundir.address import Address
from clusterbench.rundir.directory import RunDirectory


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
    folder, collected = Path(output or run.path(final)), findings.collected
    kept = {report_folder(each): each.folder for each in collected.profiles if each.kept}
    if output:  # without one, the report lies beside them
        kept |= {f"artifacts/{name}": source for name, source in collected.artifacts.items()}
    try:
        bring_back(run, kept, folder, progress)
    except OSError as error:
        progress.warn(f"the kept files stay in {run}: {error.filename}: {error.strerror}")
    return folder, files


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
    write_json(folder / "results.json", findings.collected, findings.verdict, findings.exit_status)
    write_junit(folder / "junit.xml", findings.collected, findings.checks, findings.verdict, findings.warnings)
    documents = {
        name: {**document, "verdict": findings.verdict}
        for answer in findings.answers.values()
        for name, document in answer.documents.items()
    }
    return [
        "results.json",
        "junit.xml",
        *write_report(folder, partial(run_outline, findings), tables(findings), documents),
    ]
