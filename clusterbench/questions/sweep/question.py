"""A plain sweep. Its answer also holds the scaling studies and automatic repeats of the other questions."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from clusterbench.questions.question import (
    Answer,
    EarlierGroup,
    Evidence,
    Parameters,
    Question,
    Steering,
    SteeringStart,
    Strategy,
)
from clusterbench.questions.sweep import scaling_sections, sections, unsettled
from clusterbench.questions.sweep.ranking import Ranking, rank, ranking_verdict
from clusterbench.questions.sweep.repeats import AutoRepeats
from clusterbench.report.outline import Capacity, Section
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.stats.checkpoints import CHECKPOINTS
from clusterbench.stats.scaling import Scaling, scaling_studies, scaling_verdict
from clusterbench.stats.stopping import cutoff_of, stopping_verdict
from clusterbench.stats.summaries import summary_verdict
from clusterbench.wording import counted, some

if TYPE_CHECKING:
    from clusterbench.config.benchmark import BenchmarkConfig

MOST_TOLD = 8  # benchmarks, in the headline


class PlainSweep(Question):
    name = "sweep"

    @classmethod
    def asked_by(cls, config: "BenchmarkConfig", cluster: Cluster) -> dict[str, Any] | None:
        return {}

    def plan(self, config: "BenchmarkConfig") -> Steering | None:
        if not (stopping := self.benchmark.stopping):
            return None

        def at_once(points: Sequence[Parameters]) -> int:
            return len(set(map(self.subject_of, points))) * CHECKPOINTS[0]

        def keeps(earlier: EarlierGroup) -> bool:
            is_worth_keeping = earlier.has_started or bool(earlier.purpose)
            return is_worth_keeping and not earlier.is_pinned and earlier.group.repeat < stopping.most

        return Steering(at_once, lambda points: stopping.most * len(points), keeps)

    def describe_plan(self) -> str:
        stopping = self.benchmark.stopping
        return f"{CHECKPOINTS[0]} to {stopping.most} repeats each, until the answer is settled" if stopping else ""

    def strategies(self, start: SteeringStart) -> Iterator[tuple[tuple[str, ...], Strategy]]:
        return ((self.subject_of(own[0]), AutoRepeats(self.benchmark, own)) for own in self.families(start.points))

    @classmethod
    def answer(cls, evidence: Evidence) -> Answer | None:
        collected, points = evidence.collected, evidence.points
        names = [each.benchmark.name for each in cls.among(evidence)]
        rankings = rank(collected, names, evidence.summaries, evidence.missed_limits)
        studies = scaling_studies(collected.benchmarks, evidence.summaries)
        changes = compared.result if (compared := evidence.answers.get("ab")) else []
        stopped = [cutoff_of(each, evidence.summaries, changes) for each in collected.benchmarks if each.stopping]

        def all_sections(capacity: Capacity) -> Iterator[Section]:
            yield from unsettled.sections(evidence, stopped, changes, capacity)
            yield from scaling_sections.sections(studies, collected.is_suite, points, capacity)
            yield from sections.sections(rankings, collected.is_suite, points, capacity)

        told, rest = names[:MOST_TOLD], len(names[MOST_TOLD:])
        best = {name: sentences for name in told if (sentences := _best(name, rankings, studies, evidence))}
        figures = [_figure(name, studies, evidence) for name in told if name not in best]
        return Answer(
            headline=[sentence for own in best.values() for sentence in own],
            sections=all_sections,
            tables={"scaling": partial(scaling_sections.rows, studies)} if studies else {},
            warnings=list(_moving_problems(studies)),
            remarks=[
                *filter(None, figures),
                *([f"summary.csv has {counted(rest, 'more benchmark')}."] if rest else ()),
                *(stopping_verdict(stopped) if stopped and not collected.is_open else ()),
            ],
            is_verdict=False,
            tabulated={study.steps[0].summary.series.benchmark for study in studies},
            ranks={each.series: place for place, each in enumerate(one for own in rankings for one in own.points)},
            result={"rankings": rankings, "scaling": studies},
        )


def _best(name: str, rankings: Sequence[Ranking], studies: Sequence[Scaling], evidence: Evidence) -> list[str]:
    own = [each for each in rankings if each.best.series.benchmark == name]
    return ranking_verdict(own, evidence.collected.is_suite) if own and not _declared(name, studies) else []


def _figure(name: str, studies: Sequence[Scaling], evidence: Evidence) -> str:
    """Empty if something is wrong with the benchmark, which is then the news."""
    summaries = [each for each in evidence.summaries if each.series.benchmark == name]
    has_lost = any(key[0] == name for key in evidence.points.lost)
    if has_lost or not any(each.series.values for each in summaries):
        return ""
    declared = _declared(name, studies)
    return scaling_verdict(declared) if declared else summary_verdict(summaries, evidence.collected.is_suite)


def _declared(name: str, studies: Sequence[Scaling]) -> list[Scaling]:
    return [study for study in studies if study.kind and study.steps[0].summary.series.benchmark == name]


def _moving_problems(studies: Sequence[Scaling]) -> Iterator[str]:
    for study in studies:
        if study.followers and not study.kind:
            yield (
                f"{study.steps[0].summary.series.benchmark}: {some(study.followers)} changed with the cores; "
                "if the work grew too, say `scaling: weak`"
            )
