"""What a search has found: for each problem, its winner, beside its ties and the default."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from clusterbench.analysis.failures import STATUS_WORDS
from clusterbench.questions.tune.contest import NO_TIME, Contest, Entrant, Search, fault_of, printed_value, value_of
from clusterbench.run_results.model import Labels, Measurement, Metric
from clusterbench.stats.changes import Change, paired_match
from clusterbench.stats.series import Series, gather, is_impossible
from clusterbench.stats.summaries import INTERVAL, Summary, summarise
from clusterbench.wording import counted, labelled, percent, quantity, some, stretch


class TriedPoint(NamedTuple):
    measurement: Measurement
    value: float | None
    fault: str  # why it has none


@dataclass(frozen=True)
class SearchResult:
    benchmark: str
    problem: Labels
    metric: Metric
    trials: Sequence[TriedPoint]  # in the order in which they were planned
    winner: Mapping[str, str] | None = None  # all of its parameters. Without a summary, it only leads so far
    summary: Summary | None = None  # of the runs that took no part in choosing it
    runs: Sequence[Measurement] = ()  # those
    tied: Sequence[Summary] = ()  # finalists that those runs could not show to be worse
    default: Change | None = None  # the winner against it
    default_note: str = ""  # why there is no such comparison, though the config names a default
    is_default_kept: bool = False  # another led, but did not beat it
    dropped: Sequence[tuple[Mapping[str, str], str]] = ()  # points that looked better than the winner, each with why

    @property
    def ties(self) -> list[Mapping[str, str]]:
        return [each.series.parameters for each in self.tied]

    @property
    def doubt(self) -> str:
        """Why its winner cannot be relied on, where no failed measurement or missed limit says so."""
        if not self.summary:
            return self.caveat
        if (samples := len(self.summary.series.values)) < sum(not run.has_failed for run in self.runs):
            return f"only {samples} of its {len(self.runs)} fresh runs gave a valid value"
        return ""

    def choice(self, parameters: Mapping[str, str]) -> str:
        """A point's searched parameters."""
        return labelled(item for item in parameters.items() if item not in self.problem)

    @property
    def caveat(self) -> str:
        if not self.summary:
            return "it leads, but is not confirmed" if self.winner else "no point has passed"
        return self.doubt or (self.default_note and f"not compared with the default, since {self.default_note}")

    @property
    def tried(self) -> int:
        return sum(trial.measurement.status != "missing" for trial in self.trials)


def search_result(
    benchmark: str, search: Search, problem: tuple[str, ...], measurements: Sequence[Measurement]
) -> SearchResult:
    contest = Contest(search, measurements)
    found = [(each.trial, value_of(each.trial, search.metric)) for each in contest.entrants]
    metric = next((value.metric for _, value in found if value), Metric(search.metric))
    trials = [TriedPoint(trial, value.value if value else None, fault_of(trial, metric.name)) for trial, value in found]
    result = SearchResult(benchmark, tuple(zip(search.per, problem, strict=True)), metric, trials)
    result = replace(result, dropped=list(_dropped(contest, metric.name)))
    if not (leader := contest.leader):
        return result
    reported = contest.reported(contest.measured_lineup())
    series = {each: _series(benchmark, each, runs, metric) for each, runs in reported.items()}
    if leader not in series or not series[leader].values or any(run.status == "missing" for run in reported[leader]):
        return replace(result, winner=leader.parameters)
    from clusterbench.stats.verdicts import judge  # scipy takes longer to import than a small run takes

    def lead(one: Entrant, other: Entrant) -> Change:
        """Each comparison answers a question of its own, so none is corrected for the others."""
        name = labelled(other.parameters.items())
        return judge([paired_match(series[other], series[one], name, search.min_effect)], paired=True)[0]

    sound = [each for each, runs in reported.items() if not any(fault_of(run, metric.name) for run in runs)]
    default = contest.default if contest.default in reported else None
    winner = default if default and default in sound and lead(leader, default).verdict != "better" else leader
    has_no_default = search.default and not default
    return replace(
        result,
        winner=winner.parameters,
        summary=summarise(series[winner]),
        runs=reported[winner],
        tied=[
            summarise(series[each])
            for each in sound
            if each not in (winner, default) and lead(winner, each).verdict != "better"
        ],
        default=lead(winner, default) if default else None,
        default_note=("it failed" if contest.default else "it is not among the points") if has_no_default else "",
        is_default_kept=winner is not leader,
    )


def _dropped(contest: Contest, metric: str) -> Iterator[tuple[Mapping[str, str], str]]:
    for each in contest.entrants:
        if fault_of(each.trial, metric) == NO_TIME:
            yield each.parameters, NO_TIME
    for each in contest.dropped:
        if not contest.leader or each.cost <= contest.leader.cost:
            run = next(run for run in each.finals if fault_of(run, metric))
            fault = fault_of(run, metric) if run.status == "ok" else f"{STATUS_WORDS.get(run.status, 'was invalid')}"
            yield each.parameters, f"{fault} when measured again"


def _series(benchmark: str, entrant: Entrant, runs: list[Measurement], metric: Metric) -> Series:
    """With the runs that miss a limit, which the run is then failed for."""
    printed = [(run, value) for run in runs if (value := printed_value(run, metric.name))]
    found = gather(replace(run, values=[value]) for run, value in printed if not is_impossible(*value[:2]))
    return (
        replace(found[0], planned=len(runs))
        if found
        else Series(benchmark, entrant.parameters, (), metric, len(runs), [], [])
    )


def search_verdict(results: Sequence[SearchResult]) -> Iterator[str]:
    """It never says "the best", without more: a search cannot prove that."""
    for result in results[:3]:
        yield _sentence(result, is_named=len({each.benchmark for each in results}) > 1)
        if result.dropped:
            yield f"Left out: {some([f'{result.choice(point)} ({why})' for point, why in result.dropped])}."
    if len(results) > 3:
        lacking = sum(not each.summary for each in results[3:])
        without = f", {lacking:,} of them without a confirmed winner" if lacking else ""
        yield f"best.csv has {counted(len(results) - 3, 'more problem')}{without}."


def _sentence(result: SearchResult, is_named: bool) -> str:
    subject = " ".join(filter(None, [result.benchmark if is_named else "", labelled(result.problem)]))
    place, summary = f" for {subject}" if subject else "", result.summary
    if not result.winner:
        again = " every time" if any(trial.value is not None for trial in result.trials) else ""
        return f"No winner{place}: none of {result.tried:,} tried has passed{again}."
    choice = result.choice(result.winner)
    if not summary:
        return f"Of {result.tried:,} tried{place}, {choice} leads, but is not confirmed."
    ends = f"{'range' if summary.is_range else INTERVAL} {stretch(summary.low, summary.high, result.metric.unit)}"
    value = f"{result.metric.name} {quantity(summary.median, result.metric.unit)} ({ends})"
    ties = f"; tied with {some([result.choice(each) for each in result.ties])}" if result.ties else ""
    if result.is_default_kept:
        return f"None of {result.tried:,} tried{place} has beaten the default, so keep {choice}: {value}{ties}."
    return f"The best of {result.tried:,} tried{place} is {choice}: {value}{_against_default(result)}{ties}."


def _against_default(result: SearchResult) -> str:
    if not (change := result.default):
        return result.caveat and f"; {result.caveat}"
    if change.match.baseline == labelled(change.series.parameters.items()):
        return ", which is the default"
    words = {"same": "the same as", "inconclusive": "not clearly different from"}
    told = f", {words.get(change.verdict, f'{change.verdict} than')} the default ({percent(change.change)})"
    return f"{told}; {result.doubt}" if result.doubt else told
