"""What `clusterbench time` prints: each command's time, and a line for each that is set against the first."""

from dataclasses import replace

from clusterbench.analysis.comparison_headline import lone_verdict
from clusterbench.findings.run import Findings
from clusterbench.findings.run_outline import run_outline
from clusterbench.report.outline import Capacity, Outline, Section
from clusterbench.report.sections.summary import summary_table
from clusterbench.wording import one_to_a_line


def timing_outline(findings: Findings, capacity: Capacity) -> Outline:
    outline = replace(run_outline(findings, capacity), facts=[])
    if findings.failures:
        return outline
    evidence, compared = findings.evidence, findings.answers.get("ab")
    medians = [each for each in evidence.summaries if each.series.metric.is_primary]
    changes = [
        each
        for each in (compared.result if compared else ())
        if each.gates and None not in (each.low, each.change, each.high)
    ]
    lines = list(map(lone_verdict, changes)) or list(findings.answers["sweep"].remarks[:1])
    if any(each.needs_more for each in changes):
        lines.append("To measure for longer, add --set repeats.time=1m.")
    sections = [Section("Summary", table=summary_table(medians, False, evidence.points))]
    if profile := findings.answers.get("profile"):
        sections += profile.sections(capacity)
        lines += [*profile.headline, *profile.remarks]
    return replace(outline, sections=sections, verdict=one_to_a_line(lines))
