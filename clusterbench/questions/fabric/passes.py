"""Which pairs to measure at once. In a pass, no node has two partners."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from clusterbench.questions.fabric.pairing import Pairing
from clusterbench.rundir.index import Pair

Pass = list[Pair]


def round_robin(nodes: Sequence[str]) -> Iterator[Pass]:
    """Every pair once, as in a tournament: one seat is fixed, and the others move round the table."""
    seats = [*nodes, *[""] * (len(nodes) % 2)]
    for _ in range(len(seats) - 1):
        facing = zip(seats[: len(seats) // 2], reversed(seats), strict=False)
        yield [pair for pair in facing if all(pair)]
        seats.insert(1, seats.pop())


def inside_leaves(pairing: Pairing, count: int, generator: random.Random) -> list[Pass]:
    """Passes in which each node meets other nodes of its own leaf."""
    leaves = pairing.by_leaf(pairing.nodes).values()
    tournaments = [list(islice(round_robin(generator.sample(nodes, len(nodes))), count)) for nodes in leaves]
    return [list(chain.from_iterable(own[number] for own in tournaments if own[number:])) for number in range(count)]


def across_leaves(pairing: Pairing, count: int, generator: random.Random) -> Iterator[Pass]:
    """Each leaf's nodes are spread over the other leaves, so that no leaf is judged by one bad neighbour.

    The leaves take turns, whatever their size. A leaf that was in every pair could be compared with nothing.
    """
    turns: Counter[str] = Counter()  # the pairs that a leaf is in
    meetings: Counter[frozenset[str]] = Counter()  # of two leaves
    met: set[frozenset[str]] = set()  # two nodes
    for _ in range(count):
        waiting = {leaf: generator.sample(own, len(own)) for leaf, own in pairing.by_leaf(pairing.nodes).items()}
        pairs = []
        while len(waiting := {leaf: own for leaf, own in waiting.items() if own}) > 1:
            leaf, *others = sorted(waiting, key=lambda each: (turns[each], -len(waiting[each])))
            stranger = min(others, key=lambda each: meetings[frozenset([leaf, each])])
            node = waiting[leaf].pop()
            partner = min(waiting[stranger], key=lambda each: frozenset([node, each]) in met)
            waiting[stranger].remove(partner)
            turns.update([leaf, stranger])
            meetings[frozenset([leaf, stranger])] += 1
            met.add(frozenset([node, partner]))
            pairs.append((node, partner))
        yield pairs
