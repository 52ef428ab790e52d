"""`tradeoff`: the points that no other beats in both of two metrics."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from clusterbench.analysis.checks import Check
from clusterbench.questions.question import Answer, Evidence, Question
from clusterbench.report.charts import Chart, Colour, Layer, Mark, Shape, thinned
from clusterbench.report.figures.marks import MOST_MARKS, PointMarks
from clusterbench.report.formats.csv_files import LabelColumns, Rows, rename_on_clash
from clusterbench.report.outline import Capacity, Column, Fold, Section, Table
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import heads, table, value_cell, values
from clusterbench.stats.node_scores import grouped
from clusterbench.stats.pareto import Costs, undominated
from clusterbench.stats.series import Series, by_point, point_key
from clusterbench.stats.summaries import Summary
from clusterbench.wording import counted, labelled

METHOD = "No other point is as good as one of these in both metrics, and better in one. Values are medians."
CAPTION = "A point is kept off only by noise if no other beats it with the whole of their intervals."
MOST_TOLD = 3


class Candidate(NamedTuple):
    """A point, or a row of its table."""

    first: Summary
    second: Summary

    @property
    def series(self) -> Series:
        """The one with all of its labels."""
        return self.first.series if self.first.series.row else self.second.series

    @property
    def name(self) -> str:
        return labelled(self.series.labels)

    def costs(self, luck: int = 0, min_effect: float = 0) -> Costs:
        """With `luck` 1, at the better end of each interval; with -1, at the worse."""
        return _cost(self.first, luck, min_effect), _cost(self.second, luck, min_effect)


def _cost(summary: Summary, luck: int, min_effect: float) -> float:
    """One sample has no interval, so `min_effect` stands in for that."""
    metric, middle = summary.series.metric, summary.median or 0
    sign = -1 if metric.better == "higher" else 1
    if not luck or len(summary.series.values) == 1:
        return sign * middle - luck * abs(middle) * metric.effect_or(min_effect) / 2
    return (min if luck > 0 else max)(sign * (summary.low or 0), sign * (summary.high or 0))


class Front(NamedTuple):
    subject: str  # its benchmark in a suite, and its problem in a search
    on: list[Candidate]  # the best by the first metric comes first
    near: list[Candidate]  # only noise keeps them off
    beaten: list[Candidate]
    refused: list[Candidate]  # they miss a limit, or fail at times

    @property
    def everyone(self) -> list[Candidate]:
        return [*self.on, *self.near, *self.beaten, *self.refused]

    @property
    def metrics(self) -> list[str]:
        return [each.series.metric.name for each in self.everyone[0]]


def tradeoff_answer(evidence: Evidence) -> Answer | None:
    if not (asked := [each for each in evidence.questions if each.benchmark.tradeoff]):
        return None
    own = {each.benchmark.name: list(_fronts(each, evidence)) for each in asked}
    fronts = [front for each in own.values() for front in each]
    lacking = {
        each.benchmark.name: f"no point has values of both {' and '.join(each.benchmark.tradeoff)}"
        for each in asked
        if not own[each.benchmark.name]
    }
    return Answer(
        headline=[*map(_sentence, fronts[:MOST_TOLD]), *(f"There is no front: {why}." for why in lacking.values())],
        checks=[Check("no front", "unknown", why, name) for name, why in lacking.items()],
        sections=partial(_sections, fronts, evidence),
        tables={"front": partial(_rows, fronts)},
        is_verdict=False,
        result=fronts,
    )


def _fronts(question: Question, evidence: Evidence) -> Iterator[Front]:
    benchmark, runs = question.benchmark, by_point(question.measurements)
    problems = grouped(_candidates(question, evidence), lambda each: question.problem_of(each.first.series.parameters))
    for problem, everyone in problems.items():
        subject = " ".join(filter(None, [benchmark.name * evidence.collected.is_suite, labelled(problem)]))
        split = grouped(everyone, lambda each: question.accepts(runs[point_key(each.series)]))
        front, accepted = (
            Front(subject, [], [], [], split.get(False, [])),
            sorted(split.get(True, []), key=Candidate.costs),
        )
        medians, best, worst = ([each.costs(luck, benchmark.min_effect) for each in accepted] for luck in (0, 1, -1))
        for each, is_on, may_be in zip(accepted, undominated(medians, medians), undominated(best, worst), strict=True):
            (front.on if is_on else front.near if may_be else front.beaten).append(each)
        yield front


def _candidates(question: Question, evidence: Evidence) -> Iterator[Candidate]:
    """Where only one of the metrics is a table, the other's one value goes with each row."""
    first, second = (
        {
            (point_key(each.series), each.series.row): each
            for each in evidence.summaries
            if (each.series.benchmark, each.series.metric.name) == (question.benchmark.name, name)
            and each.series.values
        }
        for name in question.benchmark.tradeoff
    )
    for point, row in first | second:
        one, other = (own.get((point, row)) or own.get((point, ())) for own in (first, second))
        if one and other:
            yield Candidate(one, other)


def _sentence(front: Front) -> str:
    what = f"the front of {' and '.join(front.metrics)}{f' for {front.subject}' if front.subject else ''}"
    if not front.on:
        return f"No point is on {what}: each misses a limit, or fails."
    noise = f"; only noise keeps {len(front.near):,} more off it" if front.near else ""
    if len(front.on) == 1:
        return f"{front.on[0].name or 'The one point'} is alone on {what}{noise}."
    points = f"{len(front.on):,} of {counted(len(front.everyone), 'point')}"
    return f"{points} are on {what}, from {front.on[0].name} to {front.on[-1].name}{noise}."


def _sections(fronts: Sequence[Front], evidence: Evidence, capacity: Capacity) -> Iterator[Section]:
    for metrics, own in grouped(fronts, lambda front: tuple(front.metrics)).items():
        section = Section(
            "Front", METHOD, _table(metrics, [(each.subject, each.on) for each in own], capacity, "front.csv")
        )
        if capacity.full:
            near = _table(metrics, [(each.subject, each.near) for each in own], capacity, "summary.csv")
            section.folds = [Fold("Off the front only by noise", near)]
        yield illustrated(section, (_chart(front, evidence) for front in own), capacity)


def _table(
    metrics: Sequence[str], listed: Sequence[tuple[str, list[Candidate]]], capacity: Capacity, source: str
) -> Table:
    """`listed` has some candidates of each front, after its subject."""
    groups = [[(subject, each) for each in candidates] for subject, candidates in listed]
    rows = (
        [subject, candidate.name, *(value_cell(each.median, each.series.metric.unit) for each in candidate)]
        for subject, candidate in heads(groups, capacity.rows)
    )
    return table([Column("of", "group"), Column("point"), *values(*metrics)], rows, sum(map(len, groups)), source)


def _chart(front: Front, evidence: Evidence) -> Chart:
    across = PointMarks([each.first for each in front.everyone], evidence.points, "x")
    upward = PointMarks([each.second for each in front.everyone], evidence.points)

    def mark(candidate: Candidate) -> Mark:
        first = candidate.first
        own = upward.mark((first.median or 0) / across.divisor, candidate.second)
        _, *figures = across.describe(first).split("\n")
        sides = ((upward, candidate.second.series), (across, first.series))
        details = [f"{series.metric.name} {line}" for marks, series in sides for line in marks.samples(series)]
        return own._replace(text="\n".join(dict.fromkeys([*own.text.split("\n"), *figures])), details=details)

    def layer(name: str, candidates: Sequence[Candidate], colour: Colour, shape: Shape) -> Layer:
        kept = thinned(candidates, MOST_MARKS, lambda each: each.second.median)
        return Layer(name, list(map(mark, kept)), colour, shape, left_out=len(candidates) - len(kept))

    layers = [
        layer("beaten", front.beaten, "quiet", "speck"),
        layer("ruled out by a limit or a failure", front.refused, "bad", "cross"),
        layer("off the front only by noise", front.near, "unclear", "ring"),
        layer("front", front.on, "blue", "dot")._replace(line="solid"),
    ]
    title = " for ".join(filter(None, [" against ".join(reversed(front.metrics)), front.subject]))
    bands = [*across.limits(), *upward.limits()]
    return Chart(
        title,
        across.axis,
        upward.axis,
        layers,
        bands,
        f"{CAPTION} Bars are drawn for {upward.metric.name} only. {upward.caption()}",
    )


def _rows(fronts: Sequence[Front]) -> Rows:
    labelling = LabelColumns.of([front.everyone[0].series for front in fronts])
    metrics = list({name: None for front in fronts for name in front.metrics})
    yield [*labelling.header(), *rename_on_clash(labelling.names, metrics, "_metric")]
    for candidate in (each for front in fronts for each in front.on):
        medians = {each.series.metric.name: each.median for each in candidate}
        series = candidate.series
        yield [*labelling.cells(series.benchmark, series.parameters, series.row), *map(medians.get, metrics)]
