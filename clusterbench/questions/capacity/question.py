"""`capacity`: a search for each problem. The load that holds stands for it, as a metric with its parameter's name."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from clusterbench.node.format.plan import digest, encode
from clusterbench.questions.capacity import sections
from clusterbench.questions.capacity.results import ProblemResult, capacity_verdict
from clusterbench.questions.capacity.search import CONFIRMING, RUNS_AT_ONCE, LoadSearch, ladder
from clusterbench.questions.question import (
    Answer,
    EarlierGroup,
    Evidence,
    GroupRequest,
    Parameters,
    Question,
    Restarts,
    Steering,
    SteeringStart,
    Strategy,
)
from clusterbench.run_results.model import Measurement, Metric
from clusterbench.rundir.benchmark import MIN_EFFECT
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.stats.node_scores import grouped
from clusterbench.stats.series import Series, gather
from clusterbench.wording import natural

if TYPE_CHECKING:
    from clusterbench.config.benchmark import BenchmarkConfig

PROBE, CONFIRM = "probe", "confirm"
PRECISION = 0.1  # two searches of one server can differ by this much, so it is the default `min_effect` of a capacity
MOST_RUNS = 100  # for one problem. Only noise that is as large as the limits takes more


class CapacitySearch(Question):
    name, chooses_points, has_purposes = "capacity", True, True
    restarts = Restarts(CONFIRMING.start, RUNS_AT_ONCE, may_overload=True)

    @classmethod
    def asked_by(cls, config: "BenchmarkConfig", cluster: Cluster) -> dict[str, Any] | None:
        """Problems share a ladder, unless they differ in a parameter that narrows the loads, as a constraint can."""
        from clusterbench.config.keys.sweep import MAX_VALUES
        from clusterbench.config.sweep.space import Space

        sweep, ladders = config.sweep, dict[str, list[str]]()
        if not (load := sweep.keys.capacity):
            return None
        linked = [sweep.keys.cases[0], *(each.names for each in sweep.conditions)]
        narrowing = sorted({name for names in linked if load in names for name in names} - {load})
        for problem, space in Space(sweep).parts(sweep.problem_names):
            if (key := _key(problem, narrowing)) not in ladders:
                ladders[key] = ladder(point[load] for point in space.sweep.first(MAX_VALUES))
        return {"load": load, "narrowing": narrowing, "ladders": ladders}

    @property
    def load(self) -> str:
        return str(self.benchmark.settings["load"])

    @property
    def searched(self) -> tuple[str, ...]:
        return (self.load,)

    def plan(self, config: "BenchmarkConfig") -> Steering:
        def problems(points: Sequence[Parameters]) -> int:
            return len(set(map(self.subject_of, points)))

        def keeps(earlier: EarlierGroup) -> bool:
            """What another question has measured may have met a service that a higher load had broken."""
            fits = not earlier.is_pinned and len(earlier.group.points) == 1
            is_ours = earlier.purpose in (PROBE, CONFIRM)
            return fits and (is_ours or (earlier.has_started and "service" not in config.keys))

        return Steering(problems, lambda points: MOST_RUNS * problems(points), keeps, config.examples)

    def describe_plan(self) -> str:
        others = [name for name in self.benchmark.parameters if name != self.load]
        each = f" for each {' and '.join(others)}" if others else ""
        return f"it raises {self.load} until a limit is missed{each}, then confirms the highest that holds"

    def subject_of(self, parameters: Parameters) -> tuple[str, ...]:
        return tuple(parameters[name] for name in self.benchmark.parameters if name != self.load)

    def search(self, problem: Parameters, measurements: Sequence[Measurement]) -> LoadSearch:
        settings = self.benchmark.settings
        loads = settings["ladders"].get(_key(problem, settings["narrowing"]))  # none if a report hides such a value
        return LoadSearch(
            self.load, loads or ladder({each.parameters[self.load] for each in measurements}), measurements
        )

    def strategies(self, start: SteeringStart) -> Iterator[tuple[tuple[str, ...], Strategy]]:
        from clusterbench.config.sweep.space import Space

        for problem, _ in Space(start.sweep).parts([name for name in start.sweep.names if name != self.load]):
            yield self.subject_of(problem), Prober(self, problem)

    @cached_property
    def results(self) -> dict[tuple[str, ...], ProblemResult]:
        problems = grouped(self.measurements, lambda each: self.subject_of(each.parameters))
        return {key: self._result(problems[key]) for key in sorted(problems, key=lambda key: list(map(natural, key)))}

    def _result(self, measurements: Sequence[Measurement]) -> ProblemResult:
        problem = {name: value for name, value in measurements[0].parameters.items() if name != self.load}
        outcome = (search := self.search(problem, measurements)).outcome()
        causes = search.commonest_causes(outcome.misses)
        return ProblemResult(self.benchmark.name, problem, self.load, outcome, causes, self._min_effect)

    @property
    def _min_effect(self) -> float:
        return PRECISION if self.benchmark.min_effect == MIN_EFFECT else self.benchmark.min_effect

    def excuses(self, measurement: Measurement) -> bool:
        """Only where a lower load works does a failure say something about the load."""
        result = self.results[self.subject_of(measurement.parameters)]
        return not result.is_broken and (measurement.has_failed or result.is_finished)

    def accepts(self, runs: Sequence[Measurement]) -> bool:
        result = self.results[self.subject_of(runs[0].parameters)]
        return bool(result.load) and float(runs[0].parameters[self.load]) <= float(result.load)

    def series(self) -> list[Series]:
        return [series for result in self.results.values() for series in self._series_of(result)]

    def _series_of(self, result: ProblemResult) -> Iterator[Series]:
        """The other metrics follow the load, so they cannot gate. Their limits have defined it, and are no checks."""
        if runs := list(result.outcome.runs or (result.outcome.misses if result.has_none else ())):
            metric = Metric(self.load, better="higher", min_effect=self._min_effect)
            values = [float(result.load or 0)] * len(runs)
            parameters = {**runs[0].parameters, self.load: result.load or "none"}
            series = Series(result.benchmark, parameters, (), metric, len(runs), values, runs, self.searched)
            yield replace(series, is_lower_bound=not result.outcome.misses)
        for series in gather(run for run in result.outcome.runs if run.status == "ok"):
            metric = replace(series.metric, min=None, max=None, is_primary=False)
            yield replace(series, metric=metric, searched=self.searched)

    @classmethod
    def answer(cls, evidence: Evidence) -> Answer | None:
        questions = cls.among(evidence)
        if not (results := [result for each in questions for result in each.results.values()]):
            return None
        return Answer(
            headline=list(capacity_verdict(results, evidence.collected.is_suite)),
            checks=[result.check for result in results],
            sections=partial(sections.sections, results, evidence),
            tables={"capacity": partial(sections.rows, results, evidence)},
            result=results,
        )


def _key(problem: Mapping[str, str], names: Sequence[str]) -> str:
    return digest(encode([problem[name] for name in names]))


class Prober:
    """Plans the runs that one problem's search waits for."""

    def __init__(self, question: CapacitySearch, problem: Parameters) -> None:
        self._question, self._problem = question, problem

    def next(self, planned: Sequence[Measurement], free_slots: int, absent: Collection[str] = ()) -> list[GroupRequest]:
        name, outcome = self._question.load, self._question.search(self._problem, planned).outcome()
        known = {each.repeat for each in planned if each.parameters[name] == outcome.load}
        point = {**self._problem, name: outcome.load or ""}
        return [
            GroupRequest((point,), repeat, CONFIRM if repeat in CONFIRMING else PROBE)
            for repeat in outcome.wanted
            if repeat not in known
        ]
