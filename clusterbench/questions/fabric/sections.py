"""The culprits that an `each_pair` benchmark has found, and its matrix."""

from collections.abc import Iterator

from clusterbench.findings.run import Findings
from clusterbench.questions.fabric.blame import RETESTS
from clusterbench.questions.fabric.matrix import matrices
from clusterbench.report.outline import Capacity, Column, Section, printable
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import numbers, table
from clusterbench.stats.node_scores import FLOOR
from clusterbench.wording import percent

METHOD = (
    f"A pair is slow when over {FLOOR:.0%} behind the pairs that have like hardware and are as far apart, and outside "
    f"their spread, or when it misses a limit. A node, switch or link is blamed only after {RETESTS} retests."
)


def sections(findings: Findings, capacity: Capacity) -> Iterator[Section]:
    for fabric in findings.fabrics:
        title = printable(f"Pairs: {fabric.benchmark}", 200) if findings.collected.is_suite else "Pairs"
        section = Section(title, METHOD)
        if culprits := fabric.culprits:
            rows = (
                [each.kind, each.name, each.verdict, percent(each.speed), each.reason]
                for each in culprits[: capacity.rows]
            )
            columns = [Column("culprit"), Column("name"), Column("verdict", "verdict"), *numbers("speed")]
            section.table = table([*columns, Column("reason")], rows, len(culprits), "links.csv")
        if culprits or capacity.full:
            yield illustrated(section, matrices(fabric), capacity)
