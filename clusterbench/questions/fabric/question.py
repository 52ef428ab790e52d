"""`each_pair`. A deploy fixes the nodes and the points; the pairs are planned by the steering."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from clusterbench.analysis.checks import Check
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import Placement
from clusterbench.questions.fabric import sections
from clusterbench.questions.fabric.blind_spots import fabric_warnings
from clusterbench.questions.fabric.pairing import Pairing
from clusterbench.questions.fabric.scores import score_links
from clusterbench.questions.fabric.strategy import Pairs
from clusterbench.questions.fabric.verdicts import UNCONFIRMED, Fabric, fabric_verdict, judge_fabric, node_verdicts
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
from clusterbench.wording import counted

if TYPE_CHECKING:
    from clusterbench.config.benchmark import BenchmarkConfig


class EachPair(Question):
    name, has_purposes = "fabric", True

    @cached_property
    def pairing(self) -> Pairing:
        return Pairing(**self.benchmark.settings)

    @classmethod
    def asked_by(cls, config: "BenchmarkConfig", cluster: Cluster) -> dict[str, Any] | None:
        from clusterbench.config.checks import too_large
        from clusterbench.config.sweep.points import MAX_MEASUREMENTS

        if config.placement is not Placement.PAIR:
            return None
        key, repeats = config.keys["each_pair"], next(config.points())[1].repeats
        assert isinstance(repeats, int)
        if len(cluster.nodes) < 2:
            raise UsageError(
                f"{key.origin}: each_pair needs two nodes or more, and has only {cluster.nodes[0]}; run it on a "
                "cluster, select more nodes, or leave this benchmark out"
            )
        pairing = Pairing(str(key), tuple(cluster.nodes), dict(cluster.switches), repeats)
        if (total := pairing.most_surveyed * repeats * len(config.sweep.rows)) > MAX_MEASUREMENTS:
            raise UsageError(f"{key.origin}: on {len(cluster.nodes):,} nodes, {too_large(total)}")
        return asdict(pairing)

    def plan(self, config: "BenchmarkConfig") -> Steering:
        pairing, nodes = self.pairing, set(self.nodes)

        def most(points: Sequence[Parameters]) -> int:
            """If each pair and each node had to be measured twice more."""
            return (3 * pairing.most_surveyed + 2 * len(nodes)) * pairing.repeats * len(points)

        def keeps(earlier: EarlierGroup) -> bool:
            return bool(earlier.pair and nodes >= set(earlier.pair)) and (
                earlier.has_started or earlier.is_same_question
            )

        return Steering(lambda points: 1, most, keeps)

    def describe_plan(self) -> str:
        pairing = self.pairing
        leaves = f" on {counted(len(pairing.by_leaf(pairing.nodes)), 'leaf switch')}" if pairing.switches else ""
        pairs = counted(pairing.all_pairs, "pair") if pairing.mode == "all" else "a few pairs for each"
        return f"{pairs} of {len(pairing.nodes):,} nodes{leaves}, then each suspect again"

    @property
    def nodes(self) -> Sequence[str]:
        return self.pairing.nodes

    def subject_of(self, parameters: Parameters) -> tuple[str, ...]:
        return ()

    def strategies(self, start: SteeringStart) -> Iterator[tuple[tuple[str, ...], Strategy]]:
        yield (), Pairs(self.pairing, self.families(start.points), str(start.seed), start.hardware)

    def series(self) -> list[Series]:
        """Retests go to the bad pairs, and so would pull the fabric's median down."""
        return gather(each for each in self.measurements if each.purpose != RETEST)

    @classmethod
    def answer(cls, evidence: Evidence) -> Answer | None:
        hardware, is_suite = evidence.collected.nodes, evidence.collected.is_suite
        fabrics = [
            judge_fabric(each.benchmark.name, each.pairing, score_links(each.pairing, each.measurements, hardware))
            for each in cls.among(evidence)
        ]
        if not fabrics:
            return None
        return Answer(
            headline=[sentence for fabric in fabrics for sentence in fabric_verdict(fabric, is_suite)],
            checks=[check for fabric in fabrics for check in _checks(fabric)],
            sections=partial(sections.sections, fabrics, is_suite),
            tables={"links": partial(sections.rows, fabrics)},
            warnings=[warning for fabric in fabrics for warning in fabric_warnings(fabric, hardware)],
            result={"fabrics": fabrics, "nodes": [verdict for fabric in fabrics for verdict in node_verdicts(fabric)]},
        )


def _checks(fabric: Fabric) -> Iterator[Check]:
    for culprit in fabric.culprits:
        yield Check(f"bad {culprit.kind}", "bad", f"{culprit.name}: {culprit.reason}", fabric.benchmark)
    for suspect in fabric.unconfirmed:
        yield Check("unconfirmed", "unknown", f"{suspect.kind} {suspect.name} {UNCONFIRMED}", fabric.benchmark)
