"""`each_node`. Its answer has one verdict for each node, which also holds what `each_pair` has found of it."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from clusterbench.analysis.checks import Check
from clusterbench.node.format.plan import Placement
from clusterbench.questions.nodes import sections
from clusterbench.questions.nodes.heat_map import heat_maps
from clusterbench.questions.nodes.verdicts import judge_nodes, node_verdict, node_warnings, worst_of_each
from clusterbench.questions.question import Answer, Evidence, Question
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.stats.node_scores import score_nodes

if TYPE_CHECKING:
    from clusterbench.config.benchmark import BenchmarkConfig


class EachNode(Question):
    name = "nodes"

    @classmethod
    def asked_by(cls, config: "BenchmarkConfig", cluster: Cluster) -> dict[str, Any] | None:
        return {} if config.placement is Placement.NODE else None

    @classmethod
    def answer(cls, evidence: Evidence) -> Answer | None:
        questions, in_pairs = cls.among(evidence), evidence.answers.get("fabric")
        if not (questions or in_pairs):
            return None
        names = {each.benchmark.name for each in questions}
        fleet = replace(evidence.collected, measurements=[row for each in questions for row in each.measurements])
        scores = score_nodes([each for each in evidence.series if each.benchmark in names], fleet.nodes)
        limits = [each for each in evidence.missed_limits if each.series.benchmark in names]
        by_themselves = judge_nodes(fleet, scores, limits, evidence.references) if questions else []
        verdicts = worst_of_each([*by_themselves, *(in_pairs.result["nodes"] if in_pairs else ())])
        is_news = verdicts and (questions or any(each.verdict != "ok" for each in verdicts))
        return Answer(
            headline=[node_verdict(verdicts)] if is_news else [],
            checks=[
                Check("slow node", "bad", f"{each.node}: {each.reason}", each.benchmark)
                for each in verdicts
                if each.verdict == "slow" and each.worst and each.worst.slow  # a missed limit has its own check
            ],
            sections=lambda capacity: sections.sections(verdicts, heat_maps(verdicts, scores, fleet), capacity),
            tables={"nodes": partial(sections.rows, verdicts, fleet.nodes)},
            warnings=list(node_warnings(fleet, scores, by_themselves)) if by_themselves else [],
            suspects=[each.node for each in verdicts if each.suspect],
            result=verdicts,
        )
