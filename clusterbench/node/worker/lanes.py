"""The order in which a slot claims tasks, such that thousands of slots seldom reach for the same one.

A round's tasks are dealt in turn into one lane for each slot, and every lane is claimed from its front. A slot starts
with its own lane and then helps with the others, so one slot alone would do them all. The lanes are halved again and
again into ranges. Whoever finds all of a range's tasks claimed marks it, and the others pass it by with one look.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .claims import Claims, Offer

FEW_TASKS = 4  # so few are as quickly looked at as a mark is made


class Lanes:
    def __init__(self, claims: Claims, count: int, own: int) -> None:
        """All the slots that share tasks must agree on `count`. Sharing `own` with another only costs some calls."""
        self._claims, self._count, self._own = claims, count, own % count
        self._dealt = 0
        self._walk: Iterator[Offer] = iter(())
        self.is_at_end = True  # the last claim found nothing

    def claim(self, tasks: Sequence[str]) -> Offer | None:
        """None if all are claimed. `tasks` may have grown since the last call, and is the same for all slots."""
        while not (offer := next(self._walk, None)) and self._dealt < len(tasks):
            new: dict[int, list[str]] = {}
            for position in range(self._dealt, len(tasks)):
                new.setdefault(position % self._count, []).append(tasks[position])
            self._dealt = len(tasks)
            self._walk = self._through(new, range(self._count), self._own)
        self.is_at_end = not offer
        return offer

    def _through(self, new: dict[int, list[str]], lanes: range, first: int) -> Iterator[Offer]:
        """Claim what is left in these lanes, starting with the one at the position `first`."""
        tasks = sum(len(new.get(lane, ())) for lane in lanes)
        if len(lanes) == 1 or not tasks:
            yield from self._along(new.get(lanes[0], []))
            return
        mark, is_worth_a_mark = f"lanes.{lanes.start}-{lanes.stop}.{self._dealt}", tasks > FEW_TASKS
        if is_worth_a_mark and self._own not in lanes and self._claims.has(mark):
            return
        middle = len(lanes) // 2
        low, high = lanes[:middle], lanes[middle:]
        near, far, first = (low, high, first) if first < middle else (high, low, first - middle)
        yield from self._through(new, near, first)
        yield from self._through(new, far, first % len(far))  # each helper starts at another place
        if is_worth_a_mark:
            self._claims.mark(mark)

    def _along(self, lane: list[str]) -> Iterator[Offer]:
        position = self._first_free(lane, 0)
        while position < len(lane):
            if self._claims.take(offer := Offer(lane[position])):
                yield offer
                position += 1
            else:
                position = self._first_free(lane, position + 1)

    def _first_free(self, lane: list[str], start: int) -> int:
        """By halving, as what is claimed is the lane's front. A claim that is not seen yet only makes it too early."""
        low, high, probe = start, len(lane), len(lane) - 1  # most often, all or none of it is claimed
        while low < high:
            low, high = (probe + 1, high) if self._claims.has(Offer(lane[probe]).name) else (low, probe)
            probe = low if low == start else (low + high) // 2
        return low
