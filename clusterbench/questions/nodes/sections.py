"""A verdict for each node of an `each_node` run."""

from collections.abc import Iterator

from clusterbench.findings.run import Findings
from clusterbench.questions.nodes.heat_map import heat_maps
from clusterbench.report.outline import Capacity, Column, Section
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import numbers, table
from clusterbench.stats.node_scores import FLOOR, ROBUST_LIMIT
from clusterbench.wording import percent

METHOD = (
    "Speed is a node's worst benchmark and slot beside the median of like hardware. It is slow when over "
    f"{FLOOR:.0%} behind and at least {ROBUST_LIMIT} robust standard deviations out, or when it misses a limit."
)


def sections(findings: Findings, capacity: Capacity) -> Iterator[Section]:
    if not findings.nodes:
        return
    rows = (
        [
            *(node, verdict, percent(worst.speed) if worst else ""),
            f"{worst.deviations:+.1f}" if worst and worst.deviations is not None else "",
            *(benchmark, "" if slot is None else str(slot), reason),
        ]
        for node, verdict, worst, benchmark, slot, reason, _ in findings.nodes[: capacity.rows]
    )
    columns = [Column("node"), Column("verdict", "verdict"), *numbers("speed"), *numbers("robust score", minor=True)]
    columns += [Column("worst benchmark"), *numbers("slot"), Column("reason")]
    section = Section("Nodes", METHOD, table(columns, rows, len(findings.nodes), "nodes.csv"))
    yield illustrated(section, heat_maps(findings), capacity)
