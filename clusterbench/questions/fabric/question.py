"""What a deploy fixes for `each_pair`. The pairs themselves are planned by the steering."""

from collections.abc import Iterator

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.checks import too_large
from clusterbench.config.sweep.points import MAX_MEASUREMENTS
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import Group
from clusterbench.rundir.index import Pairing
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.workloads.sweep.tasks import Family, Needs, Place, common_terms
from clusterbench.workloads.workload import SplitContext


def pairing_of(benchmark: BenchmarkConfig, cluster: Cluster, repeats: int) -> Pairing:
    key = benchmark.keys["each_pair"]
    if len(cluster.nodes) < 2:
        raise UsageError(
            f"{key.origin}: each_pair needs two nodes or more, and has only {cluster.nodes[0]}; run it on a cluster, "
            "select more nodes, or leave this benchmark out"
        )
    pairing = Pairing(str(key), tuple(cluster.nodes), dict(cluster.switches), repeats)
    if (total := _surveyed(pairing) * repeats * len(benchmark.sweep.rows)) > MAX_MEASUREMENTS:
        raise UsageError(f"{key.origin}: on {len(cluster.nodes):,} nodes, {too_large(total)}")
    return pairing


def _surveyed(pairing: Pairing) -> int:
    """At most. `quick` has four passes."""
    return pairing.all_pairs if pairing.mode == "all" else min(pairing.all_pairs, 2 * len(pairing.nodes))


def most_readings(pairing: Pairing) -> int:
    """If each pair and each node had to be measured twice more."""
    return 3 * _surveyed(pairing) + 2 * len(pairing.nodes)


def earlier_pairs(
    pairing: Pairing, families: list[Family], context: SplitContext
) -> Iterator[tuple[Place, Group, Needs]]:
    """The groups of earlier deploys that still count. One that never started stays only if the same is asked for."""
    terms = {frozenset(variant.id for variant in family): common_terms(family) for family in families}
    is_same, nodes = any(each.pairing == pairing for each in context.previous.benchmarks), set(pairing.nodes)
    for name, task in context.previous.tasks.items():
        if task.pair and nodes.issuperset(task.pair) and (is_same or name in context.started):
            for group in task.known:
                if own := terms.get(frozenset(group.points)):
                    yield (task.node, None), group._replace(retries=own[0]), own[1]
