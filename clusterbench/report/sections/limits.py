"""The limits that were missed, and where."""

from collections.abc import Iterator, Sequence

from clusterbench.report.outline import Capacity, Column, Section
from clusterbench.report.tables import PointColumns, numbers, table
from clusterbench.stats.summaries import MissedLimit
from clusterbench.wording import hostlist


def sections(title: str, limits: Sequence[MissedLimit], suite: bool, capacity: Capacity) -> Iterator[Section]:
    if not (shown := limits[: capacity.rows]):
        return
    naming = PointColumns([each.series for each in shown], suite)
    rows = (
        [
            *naming.cells(each.series),
            each.text,
            f"{len(each.misses):,} of {len(each.series.values):,}",
            hostlist(node for source, _ in each.misses for node in source.nodes),
        ]
        for each in shown
    )
    columns = [*naming.columns, Column("worst value"), *numbers("misses"), Column("on")]
    yield Section(title, table=table(columns, rows, len(limits), "the run's summary.csv"))
