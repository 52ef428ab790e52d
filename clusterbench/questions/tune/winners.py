"""What a search has found: for each problem, its winner, beside its ties and the default."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from clusterbench.questions.tune.contest import Contest, Entrant, value_of
from clusterbench.run_results.model import Labels, Measurement, Metric, RunResults
from clusterbench.rundir.index import Benchmark
from clusterbench.stats.changes import Change, Match, pairs_of
from clusterbench.stats.series import Series
from clusterbench.stats.summaries import INTERVAL, Summary, summarise
from clusterbench.wording import counted, labelled, natural, percent, quantity, some, stretch


class TriedPoint(NamedTuple):
    measurement: Measurement
    value: float | None  # None if it has failed or is missing, or misses the limit of another metric


@dataclass(frozen=True)
class SearchResult:
    benchmark: str
    problem: Labels
    metric: Metric
    trials: Sequence[TriedPoint]  # in the order in which they were planned
    winner: Mapping[str, str] | None = None  # all of its parameters. Without a summary, it only leads so far
    summary: Summary | None = None  # of the runs that took no part in choosing it
    runs: Sequence[Measurement] = ()  # those
    ties: Sequence[Mapping[str, str]] = ()  # finalists that those runs could not show to be worse
    default: Change | None = None  # the winner against it
    default_note: str = ""  # why there is no such comparison, though the config names a default

    def choice(self, parameters: Mapping[str, str]) -> str:
        """A point's searched parameters."""
        return labelled(item for item in parameters.items() if item not in self.problem)

    @property
    def caveat(self) -> str:
        if not self.summary:
            return "it leads, but is not confirmed" if self.winner else "no point has passed"
        return self.default_note and f"not compared with the default, since {self.default_note}"

    @property
    def tried(self) -> int:
        return sum(trial.measurement.status != "missing" for trial in self.trials)


def search_results(collected: RunResults) -> list[SearchResult]:
    searched = {each.name: each for each in collected.benchmarks if each.search}
    problems: dict[tuple[str, tuple[str, ...]], list[Measurement]] = defaultdict(list)
    for each in collected.measurements if searched else ():
        if benchmark := searched.get(each.benchmark):
            problems[benchmark.name, benchmark.subject_of(each.parameters)].append(each)
    order = list(searched)
    ordered = sorted(problems, key=lambda key: (order.index(key[0]), [natural(value) for value in key[1]]))
    return [_result(searched[name], values, problems[name, values]) for name, values in ordered]


def _result(benchmark: Benchmark, values: tuple[str, ...], measurements: list[Measurement]) -> SearchResult:
    search = benchmark.search
    assert search
    contest = Contest(search, measurements)
    found = [(each.trial, value_of(each.trial, search.metric)) for each in contest.entrants]
    metric = next((value.metric for _, value in found if value), Metric(search.metric))
    trials = [TriedPoint(trial, value.value if value else None) for trial, value in found]
    result = SearchResult(benchmark.name, tuple(zip(search.per, values, strict=True)), metric, trials)
    if not (winner := contest.leader):
        return result
    reported = contest.reported()
    series = {each: _series(benchmark.name, each, runs, metric) for each, runs in reported.items()}
    if winner not in series or not series[winner].values or any(run.status == "missing" for run in reported[winner]):
        return replace(result, winner=winner.parameters)
    from clusterbench.stats.verdicts import judge  # scipy takes longer to import than a small run takes

    # Each comparison answers a question of its own, so none is corrected for the others.
    lead = {
        other: judge([_match(series[winner], own, search.min_effect)], paired=True)[0] for other, own in series.items()
    }
    has_no_default = search.default and contest.default not in lead
    return replace(
        result,
        winner=winner.parameters,
        summary=summarise(series[winner]),
        runs=reported[winner],
        ties=[each.parameters for each in contest.rivals() if series[each].values and lead[each].verdict != "better"],
        default=lead.get(contest.default) if contest.default else None,
        default_note=("it failed" if contest.default else "it is not among the points") if has_no_default else "",
    )


def _series(benchmark: str, entrant: Entrant, runs: list[Measurement], metric: Metric) -> Series:
    found = [(run, value) for run in runs if (value := value_of(run, metric.name))]
    values, own = [value.value for _, value in found], next((value.metric for _, value in found), metric)
    return Series(benchmark, entrant.parameters, (), own, len(runs), values, [run for run, _ in found])


def _match(winner: Series, other: Series, min_effect: float) -> Match:
    return Match(winner, labelled(other.parameters.items()), *pairs_of(other, winner), min_effect)


def search_verdict(results: Sequence[SearchResult]) -> Iterator[str]:
    """It never says "the best", without more: a search cannot prove that."""
    for result in results[:3]:
        yield _sentence(result, is_named=len({each.benchmark for each in results}) > 1)
    if len(results) > 3:
        lacking = sum(not each.summary for each in results[3:])
        without = f", {lacking:,} of them without a confirmed winner" if lacking else ""
        yield f"best.csv has {counted(len(results) - 3, 'more problem')}{without}."


def _sentence(result: SearchResult, is_named: bool) -> str:
    subject = " ".join(filter(None, [result.benchmark if is_named else "", labelled(result.problem)]))
    place, summary = f" for {subject}" if subject else "", result.summary
    if not result.winner:
        return f"No winner{place}: none of {result.tried:,} tried has passed."
    choice = result.choice(result.winner)
    if not summary:
        return f"Of {result.tried:,} tried{place}, {choice} leads, but is not confirmed."
    ends = f"{'range' if summary.is_range else INTERVAL} {stretch(summary.low, summary.high, result.metric.unit)}"
    value = f"{result.metric.name} {quantity(summary.median, result.metric.unit)} ({ends})"
    ties = f"; tied with {some([result.choice(each) for each in result.ties])}" if result.ties else ""
    return f"The best of {result.tried:,} tried{place} is {choice}: {value}{_against_default(result)}{ties}."


def _against_default(result: SearchResult) -> str:
    if not (change := result.default):
        return result.caveat and f"; {result.caveat}"
    if change.match.baseline == labelled(change.series.parameters.items()):
        return ", which is the default"
    words = {"same": "the same as", "inconclusive": "not clearly different from"}
    return f", {words.get(change.verdict, f'{change.verdict} than')} the default ({percent(change.change)})"
