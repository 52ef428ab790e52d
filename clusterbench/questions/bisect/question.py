"""`bisect`. Its commits are no sweep: only their pairs can be compared, so no series stands for it."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from itertools import count
from typing import TYPE_CHECKING, Any

from clusterbench.analysis.checks import Check
from clusterbench.questions.bisect import sections
from clusterbench.questions.bisect.headline import bisection_verdict, document
from clusterbench.questions.bisect.votes import Bisection, BisectionResult, bisect
from clusterbench.questions.question import (
    Answer,
    EarlierGroup,
    Evidence,
    GroupRequest,
    Parameters,
    Question,
    Steering,
    SteeringStart,
    Strategy,
    Variants,
)
from clusterbench.run_results.model import Measurement
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.stats.series import Series

if TYPE_CHECKING:
    from clusterbench.config.benchmark import BenchmarkConfig

MOST_SLOTS = 16  # more votes at once would hardly save a round


class Bisect(Question):
    name, chooses_points = "bisect", True

    @cached_property
    def bisection(self) -> Bisection:
        return Bisection(**self.benchmark.settings, min_effect=self.benchmark.min_effect)

    @classmethod
    def asked_by(cls, config: "BenchmarkConfig", cluster: Cluster) -> dict[str, Any] | None:
        return config.bisect._asdict() if config.bisect else None

    def plan(self, config: "BenchmarkConfig") -> Steering:
        """Only the ends are shipped now, and each other commit when it is first needed."""

        def keeps(earlier: EarlierGroup) -> bool:
            return len(earlier.group.points) == 2 and bool(earlier.purpose) and not earlier.is_pinned

        (case,), bisection = config.sweep.keys.cases, self.bisection
        ends = [{**case, bisection.parameter: bisection.commits[end]} for end in (0, -1)]
        return Steering(lambda points: MOST_SLOTS, lambda points: 0, keeps, ends)

    def subject_of(self, parameters: Parameters) -> tuple[str, ...]:
        return ()

    def strategies(self, start: SteeringStart) -> Iterator[tuple[tuple[str, ...], Strategy]]:
        yield (), Bisector(self.bisection, start.sweep.keys.cases[0])

    def excuses(self, measurement: Measurement) -> bool:
        """A commit that fails is skipped."""
        return True

    def series(self) -> list[Series]:
        return []

    @classmethod
    def answer(cls, evidence: Evidence) -> Answer | None:
        """A change is what it is asked to find, so none is bad news."""
        if not (questions := cls.among(evidence)):
            return None
        result = bisect(questions[0].bisection, questions[0].measurements, evidence.collected.is_open)
        headline = list(bisection_verdict(result))
        doubt = "" if result.culprit is not None else headline[0]
        return Answer(
            headline=headline,
            checks=[Check("bisection", "passed" if result.is_finished and result.ends else "unknown", doubt)],
            sections=partial(sections.sections, result, questions[0].measurements),
            documents={"bisect": document(result)},
            changed=[_around(result, questions[0].measurements)] if result.is_confirmed else [],
            result=result,
        )


def _around(result: BisectionResult, measurements: Sequence[Measurement]) -> Variants:
    """The culprit and its parent, or the two ends of the range that holds the change."""
    bisection = result.bisection
    passed = {each.parameters[bisection.parameter]: each for each in measurements if each.values}
    return Variants(passed[bisection.commits[result.suspects[0] - 1]], passed[bisection.commits[result.suspects[-1]]])


class Bisector:
    """Plans the pairs that the bisection wants next."""

    def __init__(self, bisection: Bisection, point: Parameters) -> None:
        """`point` has all parameters but the commit."""
        self._bisection, self._point = bisection, point

    def next(self, planned: Sequence[Measurement], free_slots: int, absent: Collection[str] = ()) -> list[GroupRequest]:
        bisection, repeats = self._bisection, count(1 + max((each.repeat for each in planned), default=-1))
        return [
            GroupRequest(
                tuple({**self._point, bisection.parameter: bisection.commits[each]} for each in commits),
                next(repeats),
                purpose,
            )
            for commits, pairs, purpose in bisect(bisection, planned, slots=min(MOST_SLOTS, max(1, free_slots))).wanted
            for _ in range(pairs)
        ]
