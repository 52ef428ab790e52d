"""What the search has found for each problem, as a check and in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from clusterbench.analysis.checks import Check, CheckOutcome
from clusterbench.questions.capacity.search import LoadFound
from clusterbench.stats.node_scores import grouped
from clusterbench.stats.series import gather
from clusterbench.stats.summaries import missed_limits
from clusterbench.wording import counted, labelled, some

MOST_TOLD = 8  # problems, in the headline
RANGE = "range"


@dataclass(frozen=True)
class ProblemResult:
    benchmark: str
    problem: Mapping[str, str]
    parameter: str  # the load's
    outcome: LoadFound
    causes: Sequence[str]  # for which the next load misses, the commonest first
    min_effect: float

    @property
    def is_finished(self) -> bool:
        return not self.outcome.wanted

    @property
    def load(self) -> str:
        """The one that is confirmed; else empty."""
        return (self.outcome.load or "") if self.is_finished else ""

    @property
    def has_none(self) -> bool:
        """Whether even the lowest load misses a limit."""
        return self.is_finished and not self.load and any(run.status == "ok" for run in self.outcome.misses)

    @property
    def is_broken(self) -> bool:
        """Whether a light load fails, as it would with a mistake in the command."""
        return self.is_finished and not self.load and not self.has_none

    @property
    def limited_by(self) -> str:
        return "; ".join(self.causes) or (RANGE if self.load else "")

    @property
    def miss(self) -> str:
        """What happens at the lowest load that does not hold."""
        runs = self.outcome.misses
        at = f"at {self.parameter}={runs[0].parameters[self.parameter]}"
        for limit in missed_limits(gather(runs)):
            if (name := limit.series.metric.name) == self.causes[0]:
                return f"{at}, {name} of {limit.describe(median(value for _, value in limit.misses))}"
        failures = [run.reason for run in runs if run.status != "ok"]
        failures += [each.reason for run in runs for each in run.attempts if each.status != "ok"]
        return f"{at}, it {'times out' if self.causes[0] == 'timeout' else 'fails'} ({failures[0]})"

    @property
    def text(self) -> str:
        if not self.is_finished:
            return f"its search has not finished, and goes on with {self.parameter}={self.outcome.load}"
        if self.outcome.is_unreadable:
            return f"unknown; {self.miss} without overload, so correct that or use --retry-failed"
        if not self.load:
            return f"no load holds; even {self.miss}"
        if not self.outcome.misses:
            return f"{self.parameter}={self.load} holds, so the range is too short; give higher loads"
        return f"up to {self.parameter}={self.load}; {self.miss}"

    @property
    def check(self) -> Check:
        if self.load:
            return Check("capacity", "passed", "" if self.outcome.misses else self.text, self.benchmark, self.problem)
        is_skipped = self.is_broken and all(run.status == "invalid" for run in self.outcome.misses)
        outcome: CheckOutcome = "bad" if self.has_none else "passed" if is_skipped else "unknown"
        return Check("no capacity", outcome, self.text, self.benchmark, self.problem)

    def subject(self, is_suite: bool) -> str:
        return " ".join(filter(None, [self.benchmark * is_suite, labelled(self.problem.items())]))


def capacity_verdict(results: Sequence[ProblemResult], is_suite: bool) -> Iterator[str]:
    for own in grouped(results, lambda each: each.benchmark).values():
        if len(own) > 1 and any(each.load for each in own):
            yield _best(own, is_suite)
    bad_news_first = sorted(results, key=lambda each: bool(each.load))
    for result in bad_news_first[:MOST_TOLD]:
        subject = result.subject(is_suite)
        yield f"Capacity{f' of {subject}' if subject else ''}: {result.text}."
    if rest := results[MOST_TOLD:]:
        yield f"capacity.csv has {counted(len(rest), 'more problem')}."


def _best(results: Sequence[ProblemResult], is_suite: bool) -> str:
    """One whose range is too short may take any load above that, so nothing is known to beat it."""
    best, *others = sorted((each for each in results if each.load), key=lambda each: -float(each.load))
    least = float(best.load) * (1 - best.min_effect)
    rivals = [each for each in others if float(each.load) >= least or not each.outcome.misses]
    rivals += [each for each in results if not each.is_finished]
    doubt = f"; {some([labelled(each.problem.items()) for each in rivals])} may take as much" if rivals else ""
    return f"{best.subject(is_suite)} takes the highest load, {best.parameter}={best.load}{doubt}."
