"""The report of one run: which sections it has, and in what order."""

from clusterbench.findings.run import Findings
from clusterbench.questions.bisect import sections as bisection
from clusterbench.questions.fabric import sections as fabric
from clusterbench.questions.nodes import sections as nodes
from clusterbench.questions.sweep import scaling_sections as scaling
from clusterbench.questions.sweep import sections as best
from clusterbench.questions.sweep import unsettled as stopping
from clusterbench.questions.tune import sections as searches
from clusterbench.report.outline import Capacity, Outline, printable
from clusterbench.report.points import Points
from clusterbench.report.sections import comparison, limits, references, setting, summary, troubles
from clusterbench.report.sections.parts import facts, tone, warning_lines
from clusterbench.wording import hostlist
from clusterbench.workloads.tensile import answer as logic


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
