"""The culprits that an `each_pair` benchmark has found, and its matrix."""

from collections.abc import Iterator, Sequence

from clusterbench.questions.fabric.blame import RETESTS
from clusterbench.questions.fabric.matrix import matrices
from clusterbench.questions.fabric.verdicts import Fabric
from clusterbench.report.formats.csv_files import Rows
from clusterbench.report.outline import Capacity, Column, Section
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import numbers, table
from clusterbench.stats.node_scores import FLOOR
from clusterbench.wording import percent, printable

METHOD = (
    f"A pair is slow when over {FLOOR:.0%} behind the pairs that have like hardware and are as far apart, and outside "
    f"their spread, or when it misses a limit. A node, switch or link is blamed only after {RETESTS} retests."
)


def sections(fabrics: Sequence[Fabric], is_suite: bool, capacity: Capacity) -> Iterator[Section]:
    for fabric in fabrics:
        title = printable(f"Pairs: {fabric.benchmark}", 200) if is_suite else "Pairs"
        section = Section(title, METHOD)
        if culprits := fabric.culprits:
            cells = (
                [each.kind, each.name, each.verdict, percent(each.speed), each.reason]
                for each in culprits[: capacity.rows]
            )
            columns = [Column("culprit"), Column("name"), Column("verdict", "verdict"), *numbers("speed")]
            section.table = table([*columns, Column("reason")], cells, len(culprits), "links.csv")
        if culprits or capacity.full:
            yield illustrated(section, matrices(fabric), capacity)


def rows(fabrics: Sequence[Fabric]) -> Rows:
    verdict_columns = ["score", "verdict", "metric", "readings", "cause", "culprit"]
    yield ["node", "peer", "benchmark", *verdict_columns, "node_switch", "peer_switch", "reason"]
    for fabric in fabrics:
        for pair, verdict, speed, metric, readings, culprit, reason in fabric.links:
            cause, switches = (culprit.kind, culprit.name) if culprit else ("", ""), map(fabric.pairing.leaf, pair)
            yield [*pair, fabric.benchmark, speed, verdict, metric, readings, *cause, *switches, reason]
