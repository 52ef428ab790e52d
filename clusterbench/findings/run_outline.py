"""The report of one run: which sections it has, and in what order."""

from clusterbench.findings.run import Findings
from clusterbench.report.outline import Capacity, Outline
from clusterbench.report.sections import limits, references, setting, summary, troubles
from clusterbench.report.sections.parts import commits, facts, tone, warning_lines
from clusterbench.wording import hostlist, one_to_a_line, printable


def run_outline(findings: Findings, capacity: Capacity) -> Outline:
    collected, evidence, answers = findings.collected, findings.evidence, findings.answers.values()
    told = [
        *(section for answer in answers if answer.is_verdict for section in answer.sections(capacity)),
        *limits.sections("Missed limits", evidence.missed_limits, collected.is_suite, capacity),
        *references.sections(evidence.references, collected.is_suite, capacity),
        *(section for answer in answers if not answer.is_verdict for section in answer.sections(capacity)),
    ]
    shown = {each.benchmark.name for each in evidence.questions if each.name and not each.chooses_points}
    shown = shown if capacity.full else shown.difference(*(answer.tabulated for answer in answers))
    ranks = {series: place for answer in answers for series, place in answer.ranks.items()}
    medians = list(summary.sections(collected, evidence.points, shown, ranks, capacity))
    lost = list(troubles.sections(collected, findings.failures, findings.retried, evidence.points, capacity))
    if findings.excused:
        lost.append(troubles.causes("Failures that count as evidence", findings.excused, capacity))
    if capacity.full:
        sections = [*told, *lost, *medians, *setting.timeline_sections(collected, capacity)]
        sections += setting.sections(collected)
    else:
        sections = [*medians, *told, *lost]
    return Outline(
        title=printable(collected.name, 200),
        verdict=one_to_a_line(findings.headline),
        tone=tone(findings.checks, bool(collected.partial or findings.suspects or collected.slot_faults)),
        facts=list(facts(collected)),
        warnings=warning_lines(findings.warnings),
        exclude=printable(hostlist(findings.suspects)),
        sections=sections,
        subjects=commits(collected),
    )
