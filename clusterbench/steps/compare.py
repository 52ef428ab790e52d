"""Compare two runs, or the reports downloaded from them."""

from dataclasses import replace
from functools import partial

from clusterbench.findings.files import check_output, write_output
from clusterbench.findings.two_runs import RunComparison, contrast
from clusterbench.findings.two_runs_outline import contrast_outline, document
from clusterbench.report.files import write_report
from clusterbench.report.sections import comparison
from clusterbench.rundir.address import Address, Ssh
from clusterbench.stats.changes import FailOn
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
    check_output(output)
    found = contrast(read_results(base, ssh), read_results(new, ssh), fail_on, min_effect)
    found = replace(found, addresses=(str(base), str(new)))
    if output:
        tables, documents = {"comparison": comparison.rows(found.comparisons)}, {"comparison": document(found)}
        write_output(output, lambda folder: write_report(folder, partial(contrast_outline, found), tables, documents))
    return found
