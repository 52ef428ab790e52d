"""Step 3: merge what the nodes wrote into the final folder."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from clusterbench.analysis.findings import Findings, analyse
from clusterbench.config.own_output import REPORT_MARKER
from clusterbench.hosts import operations
from clusterbench.hosts.local import LocalHost
from clusterbench.node.format.plan import Layout
from clusterbench.progress import SILENT, Progress
from clusterbench.report.files import write_reports
from clusterbench.results.load import collect_foreign, collect_with_outputs, track
from clusterbench.rundir.directory import Address, RunDirectory, Ssh, open_run


@dataclass(frozen=True)
class Results:
    findings: Findings
    folder: Path  # on this machine
    files: list[str]

    @property
    def exit_status(self) -> int:
        return self.findings.exit_status


def results(
    run: Address | RunDirectory,
    *,
    fail_on: Literal["worse", "inconclusive"] = "worse",
    output: Address | None = None,
    merging: dict[str, Any] | None = None,
    layout: Layout | None = None,
    just_ran: bool = False,
    ssh: Ssh | None = None,
    progress: Progress = SILENT,
) -> Results:
    """Read the metrics from the saved logs, analyse them and write the reports. It works on a run in progress too.

    The reports are also copied to `output`; for a remote run its default is a folder named after the run. `merging`
    overrides Tensile's `force_merge` and `trim`. `layout` is that of a folder which Tensile's own driver filled.
    With `just_ran`, files that lag on a network file system are waited for.
    """
    with open_run(run, ssh, progress) as directory, tempfile.TemporaryDirectory() as scratch:
        if plan := directory.find_plan():
            layout = plan.layout
            collected, outputs = collect_with_outputs(
                track(directory, plan), merging, directory.delay(plan) if just_ran else 0
            )
        else:
            layout = layout or Layout()
            collected, outputs = collect_foreign(directory, layout, merging or {})
        findings = analyse(collected, fail_on)
        files = [*write_reports(findings, Path(scratch)), *outputs]
        for name, data in outputs.items():
            Path(scratch, name).write_bytes(data)
        if directory.host.name and not output:
            output = directory.root.rpartition("/")[2]
        if output:
            _publish(RunDirectory(LocalHost(), os.path.abspath(output)), Path(scratch), files, progress)
        try:
            _publish(RunDirectory(directory.host, directory.path(layout.final)), Path(scratch), files, progress)
        except OSError as error:
            if not output:
                raise
            progress.warn(f"{directory}/{layout.final} could not be written ({error.strerror})")
        return Results(findings, Path(output or directory.path(layout.final)), files)


def _publish(final: RunDirectory, folder: Path, files: list[str], progress: Progress) -> None:
    earlier = final.read([REPORT_MARKER]).get(REPORT_MARKER, b"").decode().splitlines()
    for name in files:
        final.host.upload(folder / name, final.path(name), progress)
    final.host.call(
        operations.remove, [final.path(name) for name in set(earlier) - {*files, "", ".", ".."} if "/" not in name]
    )
    final.write({REPORT_MARKER: "\n".join(files).encode()})
