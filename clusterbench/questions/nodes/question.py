"""`each_node`. Its answer has one verdict for each node, which also holds what `each_pair` has found of it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from clusterbench.analysis.checks import Check
from clusterbench.node.format.plan import Placement
from clusterbench.questions.nodes import sections
from clusterbench.questions.nodes.heat_map import heat_maps
from clusterbench.questions.nodes.retests import Fleet
from clusterbench.questions.nodes.strategy import Retests
from clusterbench.questions.nodes.verdicts import (
    doubt_verdict,
    judge_nodes,
    node_verdict,
    node_warnings,
    unconfirmed,
    worst_of_each,
)
from clusterbench.questions.question import (
    RETEST,
    Answer,
    EarlierGroup,
    Evidence,
    Parameters,
    Question,
    Steering,
    SteeringStart,
    Strategy,
)
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.stats.series import Series, gather

if TYPE_CHECKING:
    from clusterbench.config.benchmark import BenchmarkConfig


class EachNode(Question):
    name, has_purposes = "nodes", True

    @classmethod
    def asked_by(cls, config: "BenchmarkConfig", cluster: Cluster) -> dict[str, Any] | None:
        return {} if config.placement is Placement.NODE else None

    def plan(self, config: "BenchmarkConfig") -> Steering:
        def keeps(earlier: EarlierGroup) -> bool:
            return earlier.purpose == RETEST and earlier.slot is not None

        return Steering(lambda points: 0, lambda points: 0, keeps, only_retests=True)

    def subject_of(self, parameters: Parameters) -> tuple[str, ...]:
        return ()

    def strategies(self, start: SteeringStart) -> Iterator[tuple[tuple[str, ...], Strategy]]:
        yield (), Retests(self.families(start.points), start)

    def series(self) -> list[Series]:
        """Retests go to the slow nodes, and so would pull the fleet's median down."""
        return gather(each for each in self.measurements if each.purpose != RETEST)

    @classmethod
    def answer(cls, evidence: Evidence) -> Answer | None:
        questions, in_pairs = cls.among(evidence), evidence.answers.get("fabric")
        if not (questions or in_pairs):
            return None
        names = {each.benchmark.name for each in questions}
        fleet = replace(evidence.collected, measurements=[row for each in questions for row in each.measurements])
        judged = [Fleet(each.measurements, fleet.nodes, len(questions)) for each in questions]
        scores = [score for each in judged for score in each.scores]
        suspects = [suspect for each in judged for suspect in each.suspects]
        limits = [each for each in evidence.missed_limits if each.series.benchmark in names]
        by_themselves = judge_nodes(fleet, scores, suspects, limits, evidence.references) if questions else []
        verdicts = worst_of_each([*by_themselves, *(in_pairs.result["nodes"] if in_pairs else ())])
        is_news = verdicts and (questions or any(each.verdict != "ok" for each in verdicts))
        # A missed limit has its own check.
        slow = [each for each in verdicts if each.verdict == "slow" and each.worst and each.worst.slow]
        untested = {each.node for each in verdicts if each.verdict == "untested"}
        doubts = [each.score for each in suspects if each.outcome == "open" and each.score.node in untested]
        return Answer(
            headline=[node_verdict(verdicts), *doubt_verdict(doubts)] if is_news else [],
            checks=[
                *(Check("slow node", "bad", f"{each.node}: {each.reason}", each.benchmark) for each in slow),
                *(
                    Check("unconfirmed", "unknown", f"{each.node}: {unconfirmed(each)}", each.benchmark)
                    for each in doubts
                ),
            ],
            sections=lambda capacity: sections.sections(verdicts, heat_maps(verdicts, scores, fleet), capacity),
            tables={"nodes": partial(sections.rows, verdicts, fleet.nodes)},
            warnings=list(node_warnings(fleet, scores, by_themselves)) if by_themselves else [],
            suspects=[each.node for each in verdicts if each.suspect],
            result=verdicts,
        )
