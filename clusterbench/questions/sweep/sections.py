"""The answer of a sweep that is too large to take in: its best points, and how much each parameter matters."""

from collections.abc import Iterator, Sequence

from clusterbench.questions.sweep.influence_chart import influence_chart
from clusterbench.questions.sweep.ranking import Ranking
from clusterbench.report.charts import Chart
from clusterbench.report.figures.trends import rows_chart
from clusterbench.report.outline import Capacity, Column, Section, Table
from clusterbench.report.points import Points
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.sections.summary import summary_table
from clusterbench.report.tables import table, value_cell, values

LARGE = 20  # points
TOP = 5
LUCK = (
    "The best of many noisy medians tends to look better than it is, and its close rivals may be as good. "
    "Measure the leaders again with 'compare:' before you rely on the order or the value."
)
METHOD = (
    "A parameter's share is how much of the variance between points it explains alone; the rest is noise, or lies in "
    "combinations. Each median is over all points with that value, so the best point may have other values."
)


def sections(rankings: Sequence[Ranking], suite: bool, points: Points, capacity: Capacity) -> Iterator[Section]:
    leading: dict[str, Ranking] = {}
    for ranking in rankings:
        if len(ranking.points) > LARGE:
            leading.setdefault(ranking.best.series.benchmark, ranking)
    if leading and capacity.full:  # Elsewhere the summary comes first, and begins with them.
        top = [each for ranking in leading.values() for each in ranking.points[:TOP]]
        section = Section("Best points", LUCK, summary_table(top[: capacity.rows], suite, points, len(top)))
        yield illustrated(section, (_top_chart(each, suite, points) for each in leading.values()), capacity)
    if explained := [each for each in leading.values() if len(each.varying) > 1 and each.influences[0].share]:
        section = Section("What matters", METHOD, _influence_table(explained, suite, capacity))
        yield illustrated(
            section, (influence_chart(_subject(each, suite), each.influences) for each in explained), capacity
        )


def _subject(ranking: Ranking, suite: bool) -> str:
    return f"{ranking.subject} of {ranking.best.series.benchmark}" if suite else ranking.subject


def _top_chart(ranking: Ranking, suite: bool, points: Points) -> Chart:
    title = f"The best {TOP} of {len(ranking.points):,} points by {_subject(ranking, suite)}"
    chart = rows_chart(title, ranking.points[:TOP], ranking.varying, points)
    return chart._replace(x=chart.x._replace(from_zero=False))  # What matters here is whether they overlap.


def _influence_table(rankings: Sequence[Ranking], suite: bool, capacity: Capacity) -> Table:
    rows = []
    for ranking in rankings:
        benchmark, metric = ranking.best.series.benchmark, ranking.best.series.metric
        for parameter, share, typical in ranking.influences:
            in_order = sorted(typical.items(), key=lambda each: each[1], reverse=metric.better == "higher")
            ends = [
                cell
                for value, median in (in_order[0], in_order[-1])
                for cell in (value, value_cell(median, metric.unit))
            ]
            rows.append(
                [benchmark if suite else "", parameter, f"{share:.1%}", *(ends if share >= 0.001 else [""] * 4)]
            )
    columns = [Column("benchmark", "group"), Column("parameter"), Column("share", "number", main=True)]
    columns += [Column("best value"), *values("its median"), Column("worst value"), *values("its median")]
    return table(columns, rows[: capacity.rows], len(rows))
