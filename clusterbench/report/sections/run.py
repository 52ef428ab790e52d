"""The report of one run: which sections it has, and in what order."""

from clusterbench.analysis.findings import Findings
from clusterbench.analysis.wording import hostlist
from clusterbench.report.outline import Capacity, Outline, printable
from clusterbench.report.points import Points
from clusterbench.report.sections import (
    best,
    bisection,
    comparison,
    fabric,
    limits,
    logic,
    nodes,
    references,
    scaling,
    searches,
    setting,
    stopping,
    summary,
    troubles,
)
from clusterbench.report.sections.parts import facts, tone, warning_lines


def run_outline(findings: Findings, capacity: Capacity) -> Outline:
    collected, points = findings.collected, Points(findings)
    suite = collected.is_suite
    answers = [
        *searches.sections(findings.searches, suite, capacity),
        *comparison.sections(findings.comparisons, suite, True, capacity),
        *fabric.sections(findings, capacity),
        *nodes.sections(findings, capacity),
        *limits.sections("Missed limits", findings.missed_limits, suite, capacity),
        *references.sections(findings, capacity),
        *stopping.sections(findings, capacity),
        *scaling.sections(findings.scaling, suite, points, capacity),
        *logic.sections(collected.logic, capacity),
        *best.sections(findings, points, capacity),
    ]
    medians = list(summary.sections(findings, points, capacity))
    if findings.bisection:  # its commits are no sweep, and only their pairs can be compared
        answers, medians = list(bisection.sections(findings.bisection, capacity)), []
    lost = list(troubles.sections(findings, points, capacity))
    if capacity.full:
        sections = [*answers, *lost, *medians, *setting.timeline_sections(collected, capacity)]
        sections += setting.sections(collected)
    else:
        sections = [*medians, *answers, *lost]
    is_unsure = comparison.is_undecided(findings.comparisons) or bool(findings.suspects or collected.slot_faults)
    is_unsure = is_unsure or bool(findings.bisection and findings.bisection.culprit is None)
    return Outline(
        title=printable(collected.name, 200),
        verdict=printable(findings.verdict, 2000),
        tone=tone(findings.exit_status != 0, collected.partial or is_unsure),
        facts=list(facts(collected)),
        warnings=warning_lines(findings.warnings),
        exclude=printable(hostlist(findings.suspects)),
        sections=sections,
    )
