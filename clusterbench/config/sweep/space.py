"""A sweep as a space to search, which may be far too large to list."""

import math
import random
from collections.abc import Sequence
from functools import cached_property
from itertools import product

from clusterbench.config.sweep.points import Parameters, Sweep

MAX_PARTS = 10_000
TRIES_FOR_A_SAMPLE = 20
NEIGHBOURS = 32  # along one parameter


class Space:
    """Its methods raise ValueError if a constraint cannot be worked out."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self._keys = sweep, sweep.keys

    def parts(self, names: Sequence[str]) -> list[tuple[Parameters, "Space"]]:
        """For each combination of these parameters that has a point: its values, and its points."""
        params = {name: values for name, values in self._keys.params.items() if name in names}
        cases = {tuple(item for item in case.items() if item[0] in names): None for case in self._keys.cases}
        if (count := len(cases) * math.prod(map(len, params.values()))) > MAX_PARTS:
            raise ValueError(f"{', '.join(names)} have {count:,} combinations, over the limit of {MAX_PARTS:,}")
        combinations = (
            dict(case) | dict(zip(params, values, strict=True))
            for case in cases
            for values in product(*params.values())
        )
        parts = ((values, self.sweep.at(values)) for values in combinations)
        return [(values, Space(part)) for values, part in parts if not part.is_empty]

    def __contains__(self, point: Parameters) -> bool:
        return (
            point.keys() == set(self.sweep.names)
            and all(point[name] in values for name, values in self._params.items())
            and tuple(point[name] for name in self._keys.cases[0]) in self._cases
            and self._allows(point)
        )

    def sample(self, count: int, generator: random.Random) -> list[Parameters]:
        """All of its points if it has no more than `count`; otherwise up to that many, at random."""
        if len(first := self.sweep.first(count + 1)) <= count:
            return first
        found: dict[tuple[str, ...], Parameters] = {}
        for _ in range(TRIES_FOR_A_SAMPLE * count):
            point = dict(generator.choice(self._keys.cases))
            point.update((name, generator.choice(values)) for name, values in self._keys.params.items())
            if self._allows(point):
                found[tuple(point.values())] = point
            if len(found) == count:
                break
        # Where the constraints leave very little, a draw seldom hits. The listed points then make up the number.
        for listed in first:
            if len(found) < count:
                found[tuple(listed.values())] = listed
        return list(found.values())

    def neighbours(self, point: Parameters, generator: random.Random) -> list[Parameters]:
        """Points that differ from it in one parameter, or in their case."""
        changes = generator.sample(self._keys.cases, min(NEIGHBOURS, len(self._keys.cases)))
        for name, values in self._keys.params.items():
            position = self._params[name][point[name]]
            near = values[max(0, position - NEIGHBOURS // 4) : position + NEIGHBOURS // 4]
            far = generator.sample(values, min(NEIGHBOURS // 2, len(values)))
            changes += [{name: value} for value in dict.fromkeys([*near, *far])]
        return [other for change in changes if (other := {**point, **change}) != point and self._allows(other)]

    def _allows(self, point: Parameters) -> bool:
        return all(condition.holds(point) for condition in self.sweep.conditions)

    @cached_property
    def _params(self) -> dict[str, dict[str, int]]:
        """The position of each value."""
        return {name: {value: place for place, value in enumerate(own)} for name, own in self._keys.params.items()}

    @cached_property
    def _cases(self) -> set[tuple[str, ...]]:
        return {tuple(case[name] for name in self._keys.cases[0]) for case in self._keys.cases}
