"""`each_pair`: survey the fabric in passes of disjoint pairs, then measure each suspect again."""

import random
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

from clusterbench.garbage import without_cycle_collection
from clusterbench.questions.fabric.blame import RETESTS, Blame, blame
from clusterbench.questions.fabric.pairing import Pairing
from clusterbench.questions.fabric.passes import across_leaves, inside_leaves, round_robin
from clusterbench.questions.fabric.scores import Link, score_links
from clusterbench.questions.question import RETEST, GroupRequest
from clusterbench.run_results.model import Measurement, Node
from clusterbench.rundir.index import Pair
from clusterbench.stats.node_scores import FLOOR

FEW_PAIRS = 6  # those of four nodes
PASSES = 2  # of `quick`, inside the leaves and again across them

Family = Sequence[Mapping[str, str]]  # the points that run back to back
Hardware = Callable[[], Mapping[str, Node]]  # gives what the results so far say of each node


class Pairs:
    def __init__(self, pairing: Pairing, families: Sequence[Family], seed: str, hardware: Hardware) -> None:
        self._pairing, self._families, self._seed, self._hardware = pairing, families, seed, hardware
        self._places = {node: place for place, node in enumerate(pairing.nodes)}
        self._is_surveyed = False

    @without_cycle_collection()
    def next(self, planned: Sequence[Measurement], free_slots: int, absent: Collection[str] = ()) -> list[GroupRequest]:
        # Each stage waits for the one before, so that its pairs share the fabric only with their like.
        pending = [each.pair for each in planned if each.status == "missing" and each.pair]
        if any(first not in absent and second not in absent for first, second in pending):
            return []
        if not self._is_surveyed and (requests := self._survey(planned)):
            return requests
        self._is_surveyed = True
        links = score_links(self._pairing, planned, self._hardware())
        verdict = blame(self._pairing, links)
        pairs = self._retests(verdict, links, absent)
        if not pairs and not pending:  # the run is not done while an absent suspect awaits its retest
            pairs = self._retests(verdict, links, ())
        visits: Counter[Pair | None] = Counter()
        for each in planned:
            visits[each.pair] = max(visits[each.pair], each.repeat // self._pairing.repeats + 1)
        return [request for pair in pairs for request in self._requests(pair, visits[pair], RETEST)]

    @cached_property
    def _stages(self) -> dict[str, list[Pair]]:
        """By purpose. The pairs of each come pass by pass."""
        pairing, generator = self._pairing, random.Random(self._seed)
        stages: dict[str, Iterable[list[Pair]]]
        if pairing.mode == "all" or len(pairing.nodes) == 3:  # any two of their pairs would share a node, bad or not
            stages = {"all": round_robin(generator.sample(pairing.nodes, len(pairing.nodes)))}
        else:
            stages = {"inside": inside_leaves(pairing, PASSES, generator)}
            stages["across"] = across_leaves(pairing, PASSES, generator)
        return {name: list(dict.fromkeys(map(self._in_order, chain(*passes)))) for name, passes in stages.items()}

    def _in_order(self, pair: Pair) -> Pair:
        """As the scheduler lists the nodes, which is how it numbers their ranks."""
        return pair if self._places[pair[0]] < self._places[pair[1]] else (pair[1], pair[0])

    def _requests(self, pair: Pair, visit: int, purpose: str) -> Iterator[GroupRequest]:
        repeats = range(visit * self._pairing.repeats, (visit + 1) * self._pairing.repeats)
        return (GroupRequest(tuple(family), repeat, purpose, pair) for repeat in repeats for family in self._families)

    def _survey(self, planned: Sequence[Measurement]) -> list[GroupRequest]:
        """What the first stage that is not wholly planned still lacks."""
        known = {(each.pair, each.repeat, *each.parameters.values()) for each in planned}
        for purpose, pairs in self._stages.items():
            requests = (request for pair in pairs for request in self._requests(pair, 0, purpose))
            if lacking := [
                request
                for request in requests
                if (request.pair, request.repeat, *request.points[0].values()) not in known
            ]:
                return lacking
        return []

    def _retests(self, verdict: Blame, links: Sequence[Link], absent: Collection[str]) -> list[Pair]:
        """One pass. What does not fit into it waits for the next."""
        taken, pairs = set(absent), []

        def take(pair: Pair) -> None:
            if taken.isdisjoint(pair):
                taken.update(pair)
                pairs.append(pair)

        # Among so few pairs, one stray reading sets what is usual. So where they differ, each is read twice.
        if len(links) <= FEW_PAIRS and any(abs(each.speed or 0) > FLOOR for link in links for each in link.readings):
            for link in (link for link in links if len(link.readings) == 1 and not link.missing):
                take(link.pair)
        doubted = [each for each in verdict.suspects if not each.is_blamed]
        for suspect in (each for each in doubted if each.kind == "link"):
            take(suspect.links[0].pair)
        # A node that has had only bad or absent partners is neither cleared nor a suspect, and needs a sound one too.
        settled = verdict.cleared.union(
            each.name for each in verdict.suspects if each.kind == "node" and each.is_blamed
        )
        known = {link.pair: link for link in links}
        for node in self._pairing.nodes:
            if (
                node not in settled
                and node not in taken
                and (pair := self._with_partner(node, verdict.cleared - taken, known))
            ):
                take(pair)
        # Weak uplinks may show only under load, so all of a switch's bad pairs run together again.
        for link in (link for each in doubted if each.kind == "switch" for link in each.links if not link.retests):
            take(link.pair)
        return pairs

    def _with_partner(self, node: str, partners: Collection[str], known: Mapping[Pair, Link]) -> Pair | None:
        """Each retest has another partner, if possible on the node's own leaf. A bad pair may clear itself too."""
        pairs = (self._in_order((node, partner)) for partner in self._pairing.nodes if partner in partners)
        links = [known.get(pair) or Link(pair, self._pairing.distance(pair)) for pair in pairs]
        best = min(
            (link for link in links if len(link.retests) < RETESTS),
            key=lambda link: (len(link.retests), link.distance, not link.is_bad),
            default=None,
        )
        return best.pair if best else None
