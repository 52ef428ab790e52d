"""Which pairs to measure at once. In a pass, no node has two partners."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from clusterbench.rundir.index import Pair, Pairing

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
    """Each leaf's nodes are spread over the other leaves, so that no leaf is judged by one bad neighbour."""
    meetings: Counter[frozenset[str]] = Counter()  # of two leaves
    for _ in range(count):
        waiting = {leaf: generator.sample(own, len(own)) for leaf, own in pairing.by_leaf(pairing.nodes).items()}
        pairs = []
        while len(waiting := {leaf: own for leaf, own in waiting.items() if own}) > 1:
            fullest, *others = sorted(waiting, key=lambda leaf: -len(waiting[leaf]))
            stranger = min(others, key=lambda leaf: meetings[frozenset([fullest, leaf])])
            meetings[frozenset([fullest, stranger])] += 1
            pairs.append((waiting[fullest].pop(), waiting[stranger].pop()))
        yield pairs
