"""What the verdict on a fabric could not have seen."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from clusterbench.questions.fabric.verdicts import PARTS_NEEDED, Fabric
from clusterbench.run_results.model import Node
from clusterbench.stats.node_scores import FLOOR, hardware
from clusterbench.wording import hostlist

NOISY = 0.1  # the share of sound pairs that may be behind by chance, or ahead, without a warning


def fabric_warnings(fabric: Fabric, nodes: Mapping[str, Node]) -> Iterator[str]:
    name, measured = fabric.benchmark, [node for own in fabric.leaves.values() for node in own]
    if len(measured) < PARTS_NEEDED:
        return
    if not fabric.pairing.switches:
        yield f"{name}: the scheduler knows no topology, so a bad switch would show as bad nodes or links, if at all"
    elif leaves := _uncompared_leaves(fabric):
        yield (
            f"{name}: slow uplinks of {hostlist(leaves)} would go unnoticed, since there is no like pair that avoids "
            "them; to catch those, give the metric a `min` or `max`"
        )
    if any(link.verdict == "ok" for link in fabric.links) and all(link.speed is None for link in fabric.links):
        yield f"{name} cannot find a slow pair; set 'better: higher' or 'better: lower' on a metric"
    yield from _unexplained_spread(fabric)
    kinds = Counter(hardware(nodes.get(node)) for node in measured)
    if alone := [node for node in measured if kinds[hardware(nodes.get(node))] == 1]:
        yield f"{name}: no other node has the hardware of {hostlist(alone)}, so it could be slow in all pairs unnoticed"


def _uncompared_leaves(fabric: Fabric) -> set[str]:
    """Those whose pairs with other leaves are compared only with each other, as both of two leaves are."""
    routes = defaultdict(set)  # by distance
    for link in fabric.measured:
        if distance := fabric.pairing.distance(link.pair):
            routes[distance].add(fabric.pairing.route(link.pair))
    crossed, compared = set[str](), set[str]()
    for own in routes.values():
        on_any, on_all = frozenset.union(*own), frozenset.intersection(*own)
        crossed |= on_any
        compared |= on_any - on_all
    return crossed - compared


def _unexplained_spread(fabric: Fabric) -> Iterator[str]:
    speeds, total = [link.speed or 0 for link in fabric.links if link.verdict == "ok"], len(fabric.measured)
    if (behind := sum(speed < -FLOOR for speed in speeds)) > NOISY * total:
        yield (
            f"{fabric.benchmark}: {behind:,} of {total:,} pairs are over {FLOOR:.0%} behind, but like pairs vary "
            "too much to call that slow; measure for longer, or raise 'repeats'"
        )
    elif (ahead := sum(speed > FLOOR for speed in speeds)) > NOISY * total:
        yield (
            f"{fabric.benchmark}: {ahead:,} of {total:,} pairs are over {FLOOR:.0%} ahead, so those that passed for "
            "usual may all be slow; give the metric a `min` or `max`, or raise 'repeats'"
        )
