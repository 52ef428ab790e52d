"""Opening a run or a downloaded report from Python."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clusterbench.errors import UsageError, suggestion
from clusterbench.findings.run import Findings, analyse
from clusterbench.findings.tables import tables
from clusterbench.report.formats.json_file import read_json
from clusterbench.run_results.load import load_whole
from clusterbench.run_results.model import RunResults
from clusterbench.rundir.address import Address, Ssh, open_run
from clusterbench.rundir.tracker import Tracker
from clusterbench.workloads.registry import outputs_of


@dataclass(frozen=True)
class LoadedRun:
    findings: Findings

    def frame(self, name: str = "results") -> Any:
        """One of the CSV tables as a pandas DataFrame. Parameters are text, exactly as they were typed."""
        try:
            import pandas
        except ImportError:
            raise UsageError('frame() needs pandas; install it with `pip install "clusterbench[pandas]"`') from None
        available = tables(self.findings)
        if (table := available.get(name.removesuffix(".csv"))) is None:
            raise UsageError(f"this run has no table '{name}'; {suggestion(name, available)}")
        header, *rows = table
        return pandas.DataFrame(
            [[float("nan") if cell is None else cell for cell in row] for row in rows], columns=header
        )


def load(run: Address, *, ssh: Ssh | None = None) -> LoadedRun:
    """`run` is a run directory, `[user@]host:folder`, a report's folder or a results.json. Nothing is written."""
    return LoadedRun(analyse(read_results(run, ssh)))


def report_at(address: Address) -> Path | None:
    return next(filter(os.path.isfile, [Path(address), Path(address, "results.json")]), None)


def read_results(address: Address, ssh: Ssh | None) -> RunResults:
    if report := report_at(address):
        return read_json(report)
    with open_run(address, ssh) as directory:
        plan = directory.plan()
        return load_whole(Tracker.current(directory, plan), outputs_of(plan))[0]
