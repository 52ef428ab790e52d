"""Which points of a space to try next."""

import random
from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from clusterbench.config.expressions.operands import as_number
from clusterbench.config.sweep.points import Parameters
from clusterbench.config.sweep.space import Space
from clusterbench.questions.tune.model import Codes, Model, normal_scores

CANDIDATES = 20_000  # a larger space is sampled, and the neighbours of its best points are added
FEWEST_RESULTS = 6  # to learn from
MOST_RESULTS = 300  # that the model is given: the best, and as many others at random


class Proposer:
    def __init__(self, space: Space, budget: int, generator: random.Random) -> None:
        self._space, self._budget, self._generator, self._names = space, budget, generator, space.sweep.names
        self._key_of = itemgetter(*self._names)
        self._queue: list[Parameters] = []

    @cached_property
    def _values(self) -> list[list[str]]:
        """Of each parameter; numbers in order."""
        columns = [self._space.sweep.values_of(name) for name in self._names]
        return [sorted(own, key=as_number) if _are_numbers(own) else own for own in columns]

    @cached_property
    def _positions(self) -> list[dict[str, int]]:
        return [{value: position for position, value in enumerate(own)} for own in self._values]

    @cached_property
    def _model(self) -> Model:
        return Model([len(own) if _are_numbers(own) else 0 for own in self._values])

    @cached_property
    def _sample(self) -> Codes:
        return self._encode(self._space.sample(max(CANDIDATES, self._budget + 1), self._generator))

    @property
    def fits_budget(self) -> bool:
        """Whether all of the space can be tried."""
        return len(self._sample) <= self._budget

    def propose(self, tried: Sequence[tuple[Parameters, float | None]], count: int) -> list[Parameters]:
        """`tried` gives each point's cost, or None if it is pending. Fewer are returned only if none is left."""
        if count <= 0:
            return []
        taken = {self._key_of(point) for point, _ in tried}
        self._queue = [point for point in self._queue if self._key_of(point) not in taken]
        if len(self._queue) < count:
            # Each pick teaches less as the results grow, so more are made at a time, which saves CPU time.
            self._queue = self._pick(tried, max(count, 2, len(tried) // 6))
        return self._queue[:count]

    def _pick(self, tried: Sequence[tuple[Parameters, float | None]], count: int) -> list[Parameters]:
        results = sorted(((point, cost) for point, cost in tried if cost is not None), key=lambda result: result[1])
        candidates = self._candidates([point for point, _ in results[:3]], self._encode([point for point, _ in tried]))
        if len(candidates) <= count or len(results) < FEWEST_RESULTS or results[0][1] == results[-1][1]:
            picks = self._generator.sample(range(len(candidates)), min(count, len(candidates)))
        else:
            costs, half = np.array([cost for _, cost in results]), MOST_RESULTS // 2
            others = range(half, len(results))
            known = [*range(len(results))[:half], *self._generator.sample(others, min(half, len(others)))]
            points = self._encode([results[place][0] for place in known])
            pending = self._encode([point for point, cost in tried if cost is None][-MOST_RESULTS:])
            picks = self._model.pick(points, normal_scores(costs)[known], pending, candidates, count)
        return [
            {name: own[code] for name, own, code in zip(self._names, self._values, candidates[pick], strict=True)}
            for pick in picks
        ]

    def _candidates(self, best: list[Parameters], tried: Codes) -> Codes:
        candidates = self._sample
        if len(candidates) >= CANDIDATES:
            near = self._encode([each for point in best for each in self._space.neighbours(point, self._generator)])
            near = np.unique(near, axis=0)
            candidates = np.vstack([near, candidates[~np.isin(_rows(candidates), _rows(near))]])
        return candidates[~np.isin(_rows(candidates), _rows(tried))]

    def _encode(self, points: Sequence[Parameters]) -> Codes:
        columns = list(zip(self._names, self._positions, strict=True))
        codes = [[positions[point[name]] for name, positions in columns] for point in points]
        return np.array(codes, dtype=np.int32).reshape(len(points), len(columns))


def _are_numbers(values: list[str]) -> bool:
    return not any(isinstance(as_number(value), str) for value in values)


def _rows(codes: Codes) -> NDArray[np.int64]:
    """A number for each row, by which rows can be looked up. Two rows share one only by a chance of 1 in 2**64."""
    factors = np.random.default_rng(0).integers(-(2**63), 2**63, codes.shape[1])
    return (codes * factors).sum(axis=1)  # type: ignore[no-any-return]
