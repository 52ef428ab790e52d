"""`tune`: a search for each problem. Only its winner's fresh runs stand for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from clusterbench.analysis.checks import Check
from clusterbench.questions.question import (
    Answer,
    EarlierGroup,
    Evidence,
    Parameters,
    Question,
    Restarts,
    Steering,
    SteeringStart,
    Strategy,
)
from clusterbench.questions.tune import sections
from clusterbench.questions.tune.contest import FIRST_REPORTED, REPORT, REPORTED_RUNS, Search
from clusterbench.questions.tune.winners import SearchResult, search_result, search_verdict
from clusterbench.run_results.model import Labels
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.stats.series import Series, gather
from clusterbench.wording import counted, natural

if TYPE_CHECKING:
    from clusterbench.config.benchmark import BenchmarkConfig

MOST_FINAL_RUNS = 93  # after one problem's search: 48 among the finalists, and 9 for each of up to 5 reported points


class Tune(Question):
    name, chooses_points, has_purposes = "tune", True, True
    restarts = Restarts(FIRST_REPORTED, REPORTED_RUNS // 3)  # only the reported runs need several processes

    @cached_property
    def search(self) -> Search:
        return Search(**self.benchmark.settings, min_effect=self.benchmark.min_effect)

    @classmethod
    def asked_by(cls, config: "BenchmarkConfig", cluster: Cluster) -> dict[str, Any] | None:
        return keys.model_dump() if (keys := config.sweep.keys.tune) else None

    def plan(self, config: "BenchmarkConfig") -> Steering:
        def problems(points: Sequence[Parameters]) -> int:
            return len(set(map(self.subject_of, points)))

        def keeps(earlier: EarlierGroup) -> bool:
            fits = not earlier.is_pinned and (len(earlier.group.points) == 1 or earlier.purpose == REPORT)
            return fits and (earlier.has_started or bool(earlier.purpose))

        most = 3 * self.search.budget + MOST_FINAL_RUNS  # each point may reach the finals, if all before it fail there
        width = self.search.width
        return Steering(lambda own: problems(own) * width, lambda own: problems(own) * most, keeps, config.examples)

    def describe_plan(self) -> str:
        each = f" for each {' and '.join(self.search.per)}" if self.search.per else ""
        return f"it tries up to {counted(self.search.budget, 'point')}{each}, then confirms the winner"

    def subject_of(self, parameters: Parameters) -> tuple[str, ...]:
        return tuple(parameters[name] for name in self.search.per)

    def problem_of(self, parameters: Parameters) -> Labels:
        return tuple((name, parameters[name]) for name in self.search.per)

    def strategies(self, start: SteeringStart) -> Iterator[tuple[tuple[str, ...], Strategy]]:
        from clusterbench.config.sweep.space import Space
        from clusterbench.questions.tune.strategy import Tuner  # it loads scipy

        for problem, space in Space(start.sweep).parts(self.search.per):
            yield self.subject_of(problem), Tuner(self.search, space, f"{start.seed} {problem}")

    @property
    def searched(self) -> tuple[str, ...]:
        return tuple(name for name in self.benchmark.parameters if name not in self.search.per)

    @cached_property
    def results(self) -> list[SearchResult]:
        problems = defaultdict(list)
        for each in self.measurements:
            problems[self.subject_of(each.parameters)].append(each)
        ordered = sorted(problems, key=lambda values: list(map(natural, values)))
        return [search_result(self.benchmark.name, self.search, values, problems[values]) for values in ordered]

    def series(self) -> list[Series]:
        found = gather(run for result in self.results for run in result.runs)
        return [replace(series, searched=self.searched) for series in found]

    @classmethod
    def answer(cls, evidence: Evidence) -> Answer | None:
        questions = cls.among(evidence)
        if not (results := [result for each in questions for result in each.results]):
            return None
        return Answer(
            headline=list(search_verdict(results)),
            checks=[
                Check("no winner", "unknown", result.doubt, result.benchmark, dict(result.problem))
                for result in results
                if result.doubt
            ],
            sections=partial(sections.sections, results, evidence.collected.is_suite, evidence.points),
            tables={"best": partial(sections.rows, [each.benchmark for each in questions], results)},
            result=results,
        )
