"""The nodes that `each_pair` tests, and the switches between them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from clusterbench.rundir.index import Pair


@dataclass(frozen=True, slots=True)
class Pairing:
    mode: str  # quick or all
    nodes: Sequence[str]  # in the scheduler's order
    switches: dict[str, list[str]] = field(default_factory=dict)  # by node: from its leaf upwards. Empty if unknown
    repeats: int = 1  # of each point, at one visit to a pair

    @property
    def all_pairs(self) -> int:
        return math.comb(len(self.nodes), 2)

    @property
    def most_surveyed(self) -> int:
        """Pairs. `quick` has four passes."""
        return self.all_pairs if self.mode == "all" else min(self.all_pairs, 2 * len(self.nodes))

    def leaf(self, node: str) -> str:
        return self.switches[node][0] if node in self.switches else ""

    def by_leaf(self, nodes: Collection[str]) -> dict[str, list[str]]:
        leaves: dict[str, list[str]] = {}
        for node in filter(set(nodes).__contains__, self.nodes):
            leaves.setdefault(self.leaf(node), []).append(node)
        return leaves

    def route(self, pair: Pair) -> frozenset[str]:
        """The one or two leaves that its traffic passes."""
        return frozenset(map(self.leaf, pair))

    def distance(self, pair: Pair) -> int:
        """How many levels of switches its traffic climbs above the leaves: 0 within one."""
        first, second = self.switches.get(pair[0], ()), self.switches.get(pair[1], ())
        return sum(one != other for one, other in zip_longest(first, second))
