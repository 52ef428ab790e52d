"""The winner of each problem of `tune`, and how its search went. The many points that were tried are folded away."""

from collections.abc import Iterator, Sequence

from clusterbench.questions.tune.progress_chart import progress_chart
from clusterbench.questions.tune.winners import SearchResult, TriedPoint
from clusterbench.report.charts import Chart
from clusterbench.report.figures.trends import rows_chart
from clusterbench.report.formats.csv_files import LabelColumns, Rows, rename_on_clash
from clusterbench.report.outline import Capacity, Column, Fold, Section, Table
from clusterbench.report.points import STATUS_LABELS, Points
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.sections.summary import summary_table
from clusterbench.report.tables import heads, numbers, stretch_cell, table, value_cell, values
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.stats.summaries import Summary
from clusterbench.wording import between, labelled, percent, quantity, some

METHOD = (
    "A winner is the best of the points that were tried, which may not be the best of all. Its value, and its change "
    "from the default, come from runs that took no part in choosing it. Ties are finalists that those runs could not "
    "show to be worse."
)


def sections(searches: Sequence[SearchResult], suite: bool, points: Points, capacity: Capacity) -> Iterator[Section]:
    winners = Section("Winners", METHOD, _winners(searches, suite, capacity))
    if capacity.full and (tied := [each for own in searches if own.tied for each in _finalists(own)]):
        winners.folds = [
            Fold("The winners beside their ties", summary_table(tied[: capacity.rows], suite, points, len(tied)))
        ]
    yield illustrated(winners, (_ties_chart(each, suite, points) for each in searches if each.tied), capacity)
    if capacity.full:
        tried = sum(len(search.trials) for search in searches)
        fold = Fold(f"Every point that was tried ({tried:,}), the best first", _trials(searches, suite, capacity))
        yield illustrated(Section("Search", folds=[fold]), _charts(searches, suite), capacity)


def _title(what: str, search: SearchResult, suite: bool) -> str:
    subject = " ".join(filter(None, [search.benchmark if suite else "", labelled(search.problem)]))
    return f"{what} for {subject}" if subject else what


def _finalists(search: SearchResult) -> list[Summary]:
    return [search.summary, *search.tied] if search.summary else []


def _ties_chart(search: SearchResult, suite: bool, points: Points) -> Chart:
    names = [name for name in search.winner or () if name not in dict(search.problem)]
    chart = rows_chart(_title("The winner and its ties", search, suite), _finalists(search), names, points)
    return chart._replace(x=chart.x._replace(from_zero=False))  # What matters here is whether they overlap.


def _charts(searches: Sequence[SearchResult], suite: bool) -> Iterator[Chart]:
    for search in searches:
        if any(trial.value is not None for trial in search.trials):
            yield progress_chart(_title("Progress", search, suite), search)


def _winners(searches: Sequence[SearchResult], suite: bool, capacity: Capacity) -> Table:
    def row(search: SearchResult) -> list[str]:
        summary, default, unit = search.summary, search.default, search.metric.unit
        ends = stretch_cell(summary.low, summary.high, unit) if summary else ""
        ties = some(
            [f"{search.choice(each.series.parameters)} ({quantity(each.median, unit)})" for each in search.tied]
        )
        against = (
            [default.word, percent(default.change), between(percent(default.low), percent(default.high))]
            if default
            else [""] * 3
        )
        if default and default.match.baseline == labelled(default.series.parameters.items()):
            against = ["is the default", "", ""]
        return [
            *(search.benchmark if suite else "", labelled(search.problem)),
            *(search.choice(search.winner) if search.winner else "none", search.metric.name),
            value_cell(summary.median if summary else None, unit),
            *(("", ends) if summary and summary.is_range else (ends, "")),
            *against,
            f"{search.tried:,}",
            "; ".join(filter(None, [search.caveat, ties and f"tied with {ties}"])),
        ]

    columns = [Column("benchmark", "group"), Column("problem"), Column("winner"), Column("metric", "group")]
    columns += [*values("median"), Column("95% interval", "value", minor=True), Column("range", "value", minor=True)]
    columns += [Column("against default", "verdict"), *numbers("change"), *numbers("its interval", minor=True)]
    columns += [*numbers("tried"), Column("note")]
    unconfirmed_first = sorted(searches, key=lambda search: search.summary is not None)
    return table(columns, map(row, unconfirmed_first[: capacity.rows]), len(searches), "best.csv")


def _trials(searches: Sequence[SearchResult], suite: bool, capacity: Capacity) -> Table:
    def best_first(search: SearchResult) -> list[tuple[SearchResult, int, TriedPoint]]:
        sign = -1 if search.metric.better == "higher" else 1
        numbered = [(search, place, trial) for place, trial in enumerate(search.trials, 1)]
        return sorted(numbered, key=lambda each: (each[2].value is None, sign * (each[2].value or 0)))

    def row(search: SearchResult, place: int, trial: TriedPoint) -> list[str]:
        status = trial.measurement.status
        return [
            *(search.benchmark if suite else "", labelled(search.problem), search.choice(trial.measurement.parameters)),
            *(search.metric.name, value_cell(trial.value, search.metric.unit)),
            trial.fault if status == "ok" else STATUS_LABELS.get(status, status),
            f"{place:,}",
        ]

    columns = [Column("benchmark", "group"), Column("problem", "group"), Column("point"), Column("metric", "group")]
    columns += [*values("one sample"), Column("status", "verdict"), *numbers("order tried")]
    groups = [best_first(search) for search in searches]
    return table(columns, (row(*each) for each in heads(groups, capacity.rows)), sum(map(len, groups)), "results.csv")


def rows(benchmarks: Sequence[Benchmark], searches: Sequence[SearchResult]) -> Rows:
    labelling = LabelColumns(name for each in benchmarks for name in each.parameters)
    derived = list({name: None for each in benchmarks for name in each.derived})
    titles = [*rename_on_clash(labelling.names, derived, "_var")]
    default = ["change", "verdict", "change_low", "change_high", "default_median"]
    ours = ["metric", "median", "low", "high", "points_tried", *default, "unit", "samples", "tied_with", "reason"]
    yield ["benchmark", *labelling.names, *rename_on_clash([*labelling.names, *titles], ours), *titles]
    for search in searches:
        summary, against, variables = search.summary, search.default, search.runs[0].derived if search.runs else None
        yield [
            *labelling.cells(search.benchmark, search.winner or dict(search.problem)),
            search.metric.name,
            *((summary.median, summary.low, summary.high) if summary else [None] * 3),
            search.tried,
            *(
                (against.change, against.verdict, against.low, against.high, against.base_median)
                if against
                else [None] * 5
            ),
            *(search.metric.unit, len(summary.series.values) if summary else 0),
            "; ".join(map(search.choice, search.ties)),
            search.caveat,
            *[(variables or {}).get(name, "") for name in derived],
        ]
