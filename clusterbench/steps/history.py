"""Follow many runs through time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from clusterbench.errors import UsageError
from clusterbench.findings.files import check_output, write_output
from clusterbench.garbage import without_cycle_collection
from clusterbench.report.files import write_report
from clusterbench.report.formats.json_file import read_json
from clusterbench.run_history.findings import History, analyse_history
from clusterbench.run_history.outline import history_outline
from clusterbench.run_history.runs import Source
from clusterbench.run_history.tables import history_rows, step_rows
from clusterbench.run_results.load import load_statuses
from clusterbench.run_results.model import RunResults
from clusterbench.run_results.secrets import without_secrets
from clusterbench.rundir.address import Address, Ssh, open_run
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.tracker import Tracker
from clusterbench.steps.load import report_at
from clusterbench.workloads.registry import outputs_of


def history(
    sources: Address | Sequence[Address],
    output: Address | None = None,
    *,
    accept: str | Sequence[str] = (),
    since: str | None = None,
    where: str | Sequence[str] = (),
    min_effect: float | None = None,
    ssh: Ssh | None = None,
) -> History:
    """Find the steps and drifts in these runs and reports, and write the report into `output` if there is one.

    `accept` and `since` name runs as the flags do, as in `commit=4f2a9c1`. `where` chooses runs and series, as in
    `branch=main` or `metric=p9*`.
    """
    addresses = [sources] if isinstance(sources, str | os.PathLike) else list(dict.fromkeys(sources))
    if not addresses:
        raise UsageError("history needs a source; give run directories, reports or results.json files")
    check_output(output)
    with ExitStack() as connections, without_cycle_collection():
        opened = _sources(addresses, ssh, connections)
        found = analyse_history(
            opened, accept=_listed(accept), since=since, min_effect=min_effect, where=_listed(where)
        )
        if output:
            tables = {"history": history_rows(found), "steps": step_rows(found)}
            write_output(output, lambda folder: write_report(folder, partial(history_outline, found), tables, {}))
    return found


def _listed(texts: str | Sequence[str]) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def _sources(addresses: Sequence[Address], ssh: Ssh | None, connections: ExitStack) -> Iterator[Source]:
    """Run directories come first, since their metrics may have been corrected after a report was made."""
    reports = {address: report_at(address) for address in addresses}
    for address in (address for address, report in reports.items() if not report):
        run = connections.enter_context(open_run(address, ssh))
        shelves = run.shelves()
        if not run.find_plan() and not shelves:
            raise UsageError(
                f"{address}: is no run directory, report or results.json; check the path, and for a folder of "
                f"those give {Path(address, '*')}"
            )
        yield from (
            Source(str(each), partial(_read_run, each)) for each in ([run, *shelves] if run.find_plan() else shelves)
        )
    yield from (Source(str(report), partial(read_json, report)) for report in reports.values() if report)


def _read_run(directory: RunDirectory) -> RunResults:
    plan = directory.plan()
    return without_secrets(load_statuses(Tracker.current(directory, plan), outputs_of(plan)))
