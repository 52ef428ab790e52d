"""Which nodes, switches and links explain the bad pairs. The strategy retests by this, and the report names by it.

A pair runs at the speed of its worse part. So a good pair clears both of its ends, and a bad one counts against an end
only if the other end has been cleared.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from clusterbench.questions.fabric.pairing import Pairing
from clusterbench.questions.fabric.scores import Link

RETESTS = 2  # that must be bad too, before a suspect is blamed
MOST = 0.75  # Noise lets a few pairs of a slightly slow part pass, so this share stands for "every partner".


class Suspect(NamedTuple):
    kind: Literal["node", "switch", "link"]
    name: str
    links: Sequence[Link]  # the bad ones that speak against it
    partners: int  # the pairs that could have, bad or not
    is_blamed: bool  # it was measured again, and stayed bad


class Blame(NamedTuple):
    suspects: list[Suspect]
    cleared: set[str]  # the nodes that have a good pair, and are no suspects


def blame(pairing: Pairing, links: Sequence[Link]) -> Blame:
    """Nodes come first, then switches among the pairs that those do not explain, and the rest are single links."""
    left = [link for link in links if link.readings]
    good = {node for link in left if not link.is_bad for node in link.pair}
    if not good:
        return Blame([], set())  # what is bad everywhere is the benchmark's fault, or cannot be told from that
    nodes = list(_nodes(pairing, left))
    accused = {each.name for each in nodes}
    left = [link for link in left if accused.isdisjoint(link.pair)]
    across = [link for link in left if link.distance]
    switches = list(_switches(pairing, across))
    leaves = {each.name for each in switches}
    explained = {link for link in across if not leaves.isdisjoint(map(pairing.leaf, link.pair))}
    single = [
        Suspect("link", " and ".join(link.pair), [link], 1, len(link.retests) >= RETESTS)
        for link in left
        if link.is_bad and link not in explained
    ]
    return Blame([*nodes, *switches, *single], good - accused)


def _nodes(pairing: Pairing, links: Sequence[Link]) -> Iterator[Suspect]:
    # Behind bad uplinks, a sound node is slow with all but its own leaf. So those pairs say nothing about nodes.
    inside = [link for link in links if not link.distance]
    across = [link for link in links if link.distance]
    working = {pairing.leaf(link.pair[0]) for link in inside if not link.is_bad}
    cut_off = working.intersection(each.name for each in _switches(pairing, across))
    telling = inside + [link for link in across if cut_off.isdisjoint(map(pairing.leaf, link.pair))]
    # A busy uplink or a partner with slower hardware can hide a slow node, so its closest pairs are enough.
    closest = _mostly_bad([link for link in inside if link.has_like_ends], lambda node: node)
    evidence = {node: own for node, own in closest if len(own) > 1} | dict(_mostly_bad(telling, lambda node: node))
    for node, own in evidence.items():
        if sum(not reading.is_bad for link in own for reading in link.retests) < RETESTS:
            bad = [link for link in own if link.is_bad]
            yield Suspect("node", node, bad, len(own), len(bad) > 1 and _retests(bad) >= RETESTS)


def _switches(pairing: Pairing, across: Sequence[Link]) -> Iterator[Suspect]:
    for leaf, own in _mostly_bad(across, pairing.leaf):
        bad = [link for link in own if link.is_bad]
        others = {pairing.leaf(node) for link in bad for node in link.pair} - {leaf}
        if leaf and len(others) > 1:
            yield Suspect("switch", leaf, bad, len(own), _retests(bad) >= RETESTS)


def _mostly_bad(links: Sequence[Link], part_of: Callable[[str], str]) -> Iterator[tuple[str, list[Link]]]:
    """The parts that are bad with most of their cleared partners, each with its links to those."""
    cleared = {part_of(node) for link in links if not link.is_bad for node in link.pair}
    evidence = defaultdict(list)
    for link in links:
        first, second = map(part_of, link.pair)
        for part, partner in (first, second), (second, first):
            if partner in cleared:
                evidence[part].append(link)
    return ((part, own) for part, own in evidence.items() if sum(link.is_bad for link in own) >= MOST * len(own))


def _retests(links: Sequence[Link]) -> int:
    return sum(len(link.retests) for link in links)
