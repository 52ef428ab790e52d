"""A verdict for each node of an `each_node` run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from clusterbench.questions.nodes.verdicts import NodeVerdict
from clusterbench.report.charts import Chart
from clusterbench.report.formats.csv_files import Rows
from clusterbench.report.outline import Capacity, Column, Section
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import numbers, table
from clusterbench.run_results.model import Node
from clusterbench.stats.node_scores import FLOOR, ROBUST_LIMIT, hardware
from clusterbench.wording import percent

METHOD = (
    "Speed is a node's worst benchmark and slot beside the median of like hardware. One that is over "
    f"{FLOOR:.0%} behind and {ROBUST_LIMIT} robust standard deviations out is measured again, beside cleared nodes. "
    "It is slow if a rank test of those retests confirms that, or if it misses a limit."
)


def sections(verdicts: Sequence[NodeVerdict], charts: Iterable[Chart], capacity: Capacity) -> Iterator[Section]:
    if not verdicts:
        return
    cells = (
        [
            *(node, verdict, percent(worst.speed) if worst else ""),
            f"{worst.deviations:+.1f}" if worst and worst.deviations is not None else "",
            *(benchmark, "" if slot is None else str(slot), reason),
        ]
        for node, verdict, worst, benchmark, slot, reason, _ in verdicts[: capacity.rows]
    )
    columns = [Column("node"), Column("verdict", "verdict"), *numbers("speed"), *numbers("robust score", minor=True)]
    columns += [Column("worst benchmark"), *numbers("slot"), Column("reason")]
    section = Section("Nodes", METHOD, table(columns, cells, len(verdicts), "nodes.csv"))
    yield illustrated(section, charts, capacity)


def rows(verdicts: Sequence[NodeVerdict], nodes: Mapping[str, Node]) -> Rows:
    yield [
        "node",
        "score",
        "verdict",
        "benchmark",
        "slot",
        "metric",
        "robust_score",
        "like_nodes",
        "hardware",
        "reason",
    ]
    for node, verdict, worst, benchmark, slot, reason, _ in verdicts:
        yield [
            *(node, worst.speed if worst else None, verdict, benchmark, slot, worst.metric if worst else ""),
            *((worst.deviations, worst.peers) if worst else (None, None)),
            *(hardware(nodes.get(node)), reason),
        ]
