"""Step 3: merge what the nodes wrote into the final folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from clusterbench.findings.files import deliver
from clusterbench.findings.run import Findings, analyse
from clusterbench.garbage import without_cycle_collection
from clusterbench.node.format.plan import Layout
from clusterbench.progress import SILENT, Progress
from clusterbench.run_results.load import load_whole
from clusterbench.rundir.address import Address, Ssh, open_run
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.tracker import Tracker
from clusterbench.workloads.registry import load_without_plan, outputs_of


@dataclass(frozen=True)
class Results:
    findings: Findings
    folder: Path  # on this machine
    files: list[str]

    @property
    def exit_status(self) -> int:
        return self.findings.exit_status


@without_cycle_collection()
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
    with open_run(run, ssh, progress) as directory:
        if plan := directory.find_plan():
            layout, patience = plan.layout, directory.delay(plan) if just_ran else 0
            collected, merged = load_whole(Tracker.current(directory, plan), outputs_of(plan), merging, patience)
        else:
            layout = layout or Layout()
            collected, merged = load_without_plan(directory, layout, merging or {})
        findings = analyse(collected, fail_on)
        return Results(findings, *deliver(findings, merged, directory, layout.final, output, progress))
