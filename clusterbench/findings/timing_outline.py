"""What `clusterbench time` prints: each command's time, and a line for each that is set against the first."""

import re
from collections.abc import Sequence
from dataclasses import replace

from clusterbench.analysis.comparison_headline import lone_verdict
from clusterbench.analysis.failures import STATUS_WORDS, Failure
from clusterbench.findings.run import Findings
from clusterbench.findings.run_outline import run_outline
from clusterbench.node.measure.failures import FILES_ADVICE
from clusterbench.report.outline import Capacity, Excerpt, Outline, Section, last_lines
from clusterbench.report.sections.summary import summary_table
from clusterbench.wording import counted, one_to_a_line, printable


def timing_outline(findings: Findings, capacity: Capacity) -> Outline:
    outline = replace(run_outline(findings, capacity), facts=[])
    if findings.failures:
        return _of_failures(outline, findings.failures, capacity)
    evidence, compared = findings.evidence, findings.answers.get("ab")
    medians = [each for each in evidence.summaries if each.series.metric.is_primary]
    changes = [
        each
        for each in (compared.result if compared else ())
        if each.gates and None not in (each.low, each.change, each.high)
    ]
    lines = list(
        map(lone_verdict, changes)
        if changes
        else compared.headline
        if compared
        else findings.answers["sweep"].remarks[:1]
    )
    if any(each.needs_more for each in changes):
        lines.append("To measure for longer, add --set repeats.time=1m.")
    sections = [Section("Summary", table=summary_table(medians, False, evidence.points))]
    if profile := findings.answers.get("profile"):
        sections += profile.sections(capacity)
        lines += [*profile.headline, *profile.remarks]
    return replace(outline, sections=sections, verdict=one_to_a_line(lines))


def _of_failures(outline: Outline, failures: Sequence[Failure], capacity: Capacity) -> Outline:
    """No time is given, since one that leaves out the failed runs could flatter."""
    excerpts, lines = [], []
    for failure in failures[: capacity.causes]:
        command, reason = failure.example.parameters["command"], failure.reason.replace(FILES_ADVICE, "")
        if log := last_lines(failure.example.log_tail, capacity.log_lines):
            excerpts.append(Excerpt(printable(command, 300), [], log))
        runs = sum(each.parameters["command"] == command for each in failure.measurements)
        lines.append(f"{command}: {counted(runs, 'run')} {STATUS_WORDS[failure.status]} ({reason}).")
        if failure.status == "failed" and re.search(r"[|;\n]", command):
            lines.append("Any part that fails counts, also in a pipe. To allow that, start with `set +e +o pipefail;`.")
    sections = [Section("Failures", excerpts=excerpts)] if excerpts else []
    return replace(outline, sections=sections, warnings=[], verdict=one_to_a_line(dict.fromkeys(lines)))
