"""What an `each_pair` benchmark says about each pair and node, and about the fabric in a sentence."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Literal, NamedTuple

from clusterbench.questions.fabric.blame import Suspect, blame
from clusterbench.questions.fabric.pairing import Pairing
from clusterbench.questions.fabric.scores import Link, Reading
from clusterbench.questions.nodes.verdicts import NodeVerdict
from clusterbench.rundir.index import Pair
from clusterbench.stats.node_scores import Score
from clusterbench.wording import counted, hostlist, natural, some

PARTS_NEEDED = 3  # of nodes or of leaves: between two, a fault could be either one's, and nothing shows what is usual
UNCONFIRMED = "looked bad, but has not been measured again"


class Culprit(NamedTuple):
    kind: Literal["node", "switch", "link"]
    name: str
    verdict: Literal["slow", "failed"]
    speed: float | None  # the median of its bad pairs
    metric: str
    reason: str
    nodes: Sequence[str]  # to keep off. A link has none, since both of its ends work with all others
    links: Sequence[Link]


class LinkVerdict(NamedTuple):
    pair: Pair
    verdict: Literal["ok", "slow", "failed", "untested"]
    speed: float | None  # of its best reading
    metric: str
    readings: int
    culprit: Culprit | None
    reason: str


@dataclass(frozen=True)
class Fabric:
    benchmark: str
    pairing: Pairing
    culprits: Sequence[Culprit]
    unconfirmed: Sequence[Suspect]
    links: Sequence[LinkVerdict]
    readings: Mapping[Pair, Sequence[Reading]]

    @cached_property
    def measured(self) -> list[LinkVerdict]:
        return [link for link in self.links if link.readings]

    @cached_property
    def leaves(self) -> dict[str, list[str]]:
        """Those that have a measured node."""
        return self.pairing.by_leaf({node for link in self.measured for node in link.pair})


def judge_fabric(benchmark: str, pairing: Pairing, links: Sequence[Link]) -> Fabric:
    suspects = blame(pairing, links).suspects
    culprits = _with_whole_leaves(pairing, [_culprit(pairing, each) for each in suspects if each.is_blamed])
    unconfirmed = [each for each in suspects if not each.is_blamed]
    causes = {link: culprit for culprit in culprits for link in culprit.links}
    of_nodes = {node: culprit for culprit in reversed(culprits) for node in culprit.nodes}
    order = {node: place for place, node in enumerate(pairing.nodes)}
    verdicts = [
        _judge_link(link, causes.get(link) or of_nodes.get(link.pair[0]) or of_nodes.get(link.pair[1]), bool(suspects))
        for link in sorted(links, key=lambda link: (order[link.pair[0]], order[link.pair[1]]))
    ]
    return Fabric(benchmark, pairing, culprits, unconfirmed, verdicts, {link.pair: link.readings for link in links})


def _culprit(pairing: Pairing, suspect: Suspect) -> Culprit:
    kind, name, links = suspect.kind, suspect.name, suspect.links
    slow = [link.best for link in links if not link.best.failure]
    has_failed = 2 * len(slow) < len(links)
    speeds = [each.speed for each in slow if each.speed is not None]
    example = next(link.best.failure for link in links if link.best.failure) if has_failed else ""
    typical = sorted(slow, key=lambda each: each.speed or 0)[len(slow) // 2] if slow else None
    extent = {
        "node": f"with {len(links):,} of {counted(suspect.partners, 'partner')}",
        "switch": f"in {len(links):,} of {counted(suspect.partners, 'pair')} through the uplinks of switch {name}",
        "link": f"in all {len(links[0].readings)} readings",
    }[kind]
    return Culprit(
        kind,
        name,
        "failed" if has_failed else "slow",
        median(speeds) if speeds and not has_failed else None,
        typical.metric if typical else "",
        f"{'fails' if has_failed else 'slow'} {extent}: {example or (typical.lag if typical else '')}",
        {"node": [name], "switch": pairing.by_leaf(pairing.nodes).get(name, []), "link": []}[kind],
        links,
    )


def _with_whole_leaves(pairing: Pairing, culprits: list[Culprit]) -> list[Culprit]:
    """Where every node of a leaf is bad, the switch that they share is the likelier cause."""
    for leaf, nodes in pairing.by_leaf(pairing.nodes).items():
        own = [each for each in culprits if each.kind == "node" and each.name in nodes]
        if leaf and len(own) == len(nodes) >= PARTS_NEEDED:
            reason = f"all {len(nodes)} nodes of switch {leaf} are bad; {own[0].name} is {own[0].reason}"
            links = [link for each in own for link in each.links]
            switch = own[0]._replace(kind="switch", name=leaf, reason=reason, nodes=nodes, links=links)
            culprits = [switch, *(each for each in culprits if each not in own)]
    return culprits


def _judge_link(link: Link, culprit: Culprit | None, has_suspects: bool) -> LinkVerdict:
    if not link.readings:
        return LinkVerdict(link.pair, "untested", None, "", 0, None, link.missing)
    best, count = link.best, len(link.readings)
    if not link.is_bad:
        bad = sum(each.is_bad for each in link.readings)
        doubts = ["speed not compared"] * (best.speed is None) + [f"{bad} of {count} readings were bad"] * bool(bad)
        return LinkVerdict(link.pair, "ok", best.speed, best.metric, count, None, "; ".join(doubts))
    if best.failure:
        return LinkVerdict(link.pair, "failed", None, "", count, culprit, best.failure)
    if has_suspects and not culprit:
        return LinkVerdict(link.pair, "untested", best.speed, best.metric, count, None, f"{UNCONFIRMED}: {best.lag}")
    return LinkVerdict(link.pair, "slow", best.speed, best.metric, count, culprit, best.lag)


def node_verdicts(fabric: Fabric) -> Iterator[NodeVerdict]:
    name, links = fabric.benchmark, defaultdict(list)
    for link in fabric.links:
        for node in link.pair:
            links[node].append(link)
    culprits = {node: culprit for culprit in reversed(fabric.culprits) for node in culprit.nodes}
    suspects = {each.name for each in fabric.unconfirmed if each.kind == "node"}
    lacking = _cause_of_gaps(links)

    def score(node: str, metric: str, speed: float | None, is_slow: bool) -> Score | None:
        return None if speed is None else Score(node, None, name, metric, speed, None, len(links), is_slow)

    for node in fabric.pairing.nodes:
        own = links.get(node, [])
        good = sorted((link for link in own if link.verdict == "ok"), key=lambda link: link.speed or 0)
        if culprit := culprits.get(node):
            worst = score(node, culprit.metric, culprit.speed, culprit.verdict == "slow")
            yield NodeVerdict(node, culprit.verdict, worst, name, None, culprit.reason, True)
        elif node in suspects:
            yield NodeVerdict(node, "untested", None, name, None, f"its pairs {UNCONFIRMED}", False)
        elif good and node not in lacking:
            middle = good[len(good) // 2]
            worst, doubts = score(node, middle.metric, middle.speed, False), "; ".join(_doubts(node, own))
            yield NodeVerdict(node, "ok", worst, name, None, doubts, False)
        elif not good and (bad := [link for link in own if link.verdict in ("slow", "failed") and not link.culprit]):
            reason = f"no pair shows that the fault is its own: {bad[0].reason}"
            yield NodeVerdict(node, bad[0].verdict, None, name, None, reason, False)
        else:
            missing = [link.reason for link in own if not link.readings]
            share = f"{len(missing):,} of {counted(len(own), 'pair')} missing"
            reason = f"{share}: {missing[0]}" if missing else "it has had no sound partner yet"
            yield NodeVerdict(node, "untested", None, name, None, reason, False)


def _cause_of_gaps(links: Mapping[str, Sequence[LinkVerdict]]) -> set[str]:
    """A missing pair counts against the end that lacks more, so that a busy node's partners keep their verdicts."""
    gaps = {node: [link.pair for link in own if not link.readings] for node, own in links.items()}
    share = {node: len(own) / len(links[node]) for node, own in gaps.items()}
    return {node for node, own in gaps.items() if any(share[node] == max(map(share.__getitem__, pair)) for pair in own)}


def _doubts(node: str, links: Sequence[LinkVerdict]) -> Iterator[str]:
    if bad := [link for link in links if link.culprit and link.culprit.kind == "link"]:
        yield f"bad link to {hostlist({peer for link in bad for peer in link.pair} - {node})}"
    if untested := sum(link.verdict == "untested" for link in links):
        yield f"{untested:,} of its {counted(len(links), 'pair')} untested"


def fabric_verdict(fabric: Fabric, is_suite: bool) -> Iterator[str]:
    count, nodes = len(fabric.measured), sum(map(len, fabric.leaves.values()))
    subject = f"{fabric.benchmark}: " if is_suite else ""
    found = [_named(kind, own) for kind in ("node", "switch", "link") if (own := _of_kind(fabric, kind))]
    if found:
        sentence = f"Among {counted(count, 'pair')}, {'; '.join(found)}."
    elif not count:
        sentence = "No pair was measured."
    elif nodes < PARTS_NEEDED:
        sentence = (
            f"{nodes} nodes are too few to tell a bad node or link: their one pair has nothing to be compared with."
        )
    elif fabric.unconfirmed:
        sentence = f"Nothing is blamed yet among {counted(count, 'pair')}."
    elif not any(link.verdict == "ok" for link in fabric.measured):
        sentence = f"All {count:,} pairs are bad, which points at the benchmark or its limits, and not at one part."
    elif all(link.speed is None for link in fabric.measured):
        sentence = f"{counted(count, 'pair')} passed, but their speed could not be compared."
    else:
        sentence = f"No bad node, link or switch in {counted(count, 'pair')}."
    yield subject + sentence
    if fabric.unconfirmed:
        yield f"Still to be measured again: {some([f'{each.kind} {each.name}' for each in fabric.unconfirmed])}."
    if untested := len(fabric.links) - count:
        yield f"{counted(untested, 'pair')} untested."
    if fabric.pairing.mode == "quick" and count and len(fabric.links) < (possible := fabric.pairing.all_pairs):
        others = counted(possible - len(fabric.links), "pair")
        yield f"quick cannot see a fault of one pair or route among the other {others}; `each_pair: all` can."


def _of_kind(fabric: Fabric, kind: str) -> list[Culprit]:
    return sorted((each for each in fabric.culprits if each.kind == kind), key=lambda each: natural(each.name))


def _named(kind: str, culprits: Sequence[Culprit]) -> str:
    def named(each: Culprit) -> str:
        how = "fails" if each.verdict == "failed" else f"{-each.speed:.0%} slower" if each.speed else "misses a limit"
        return f"{'between ' * (kind == 'link')}{each.name} ({how})"

    noun = kind if len(culprits) == 1 else {"switch": "switches"}.get(kind, f"{kind}s")
    return f"{'a' if len(culprits) == 1 else f'{len(culprits):,}'} bad {noun}: {some(list(map(named, culprits)))}"
