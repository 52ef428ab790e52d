"""Compare two runs, or the reports downloaded from them."""

import os
from dataclasses import replace
from pathlib import Path

from clusterbench.analysis.comparison.changes import FailOn
from clusterbench.analysis.comparison.two_runs import RunComparison, contrast
from clusterbench.config.own_output import REPORT_MARKER
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.rundir.address import Address, Ssh
from clusterbench.steps.load import read_results


def compare(
    base: Address,
    new: Address,
    output: Address | None = None,
    *,
    fail_on: FailOn = "worse",
    min_effect: float | None = None,
    ssh: Ssh | None = None,
) -> RunComparison:
    """Test NEW against BASE, and write the report into `output` if there is one."""
    if output and os.path.exists(Path(output, "results.json")):
        raise UsageError(f"{output}: holds a run's own report, which this would overwrite; choose another --output")
    found = contrast(read_results(base, ssh), read_results(new, ssh), fail_on, min_effect)
    found = replace(found, addresses=(str(base), str(new)))
    if output:
        from clusterbench.report.files import write_contrast

        try:
            Path(output).mkdir(parents=True, exist_ok=True)
            Path(output, REPORT_MARKER).write_text("\n".join(write_contrast(found, Path(output))))
        except OSError as error:
            raise ClusterbenchError(f"{output}: {error.strerror}; choose an --output that you can write") from None
    return found
