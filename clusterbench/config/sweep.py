"""Which points a benchmark has: its parameters crossed, less what constraints, `exclude` and `--where` leave out."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product

from clusterbench.config.expressions import expression
from clusterbench.config.keys.sweep import SweepKeys
from clusterbench.config.selection import matches
from clusterbench.config.variables import Variables

MAX_MEASUREMENTS = 1_000_000
MAX_TRIALS = 5_000_000  # how often conditions may be worked out, and partial points be taken further
Parameters = Mapping[str, str]
Condition = tuple[tuple[str, ...], Callable[[Parameters], object]]  # the parameters that it needs, and the test


@dataclass(frozen=True)
class Sweep:
    keys: SweepKeys
    variables: Variables
    where: Mapping[str, list[str]] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        return self.variables.parameters

    @property
    def size(self) -> int:
        """Without constraints or a choice, it is counted before exclusions, and without expanding anything."""
        if self.keys.tune:
            return int(not self.is_empty)  # its points are planned as the run goes
        if self.keys.constraints or self.where:
            return len(self.rows)
        return len(self.keys.cases) * math.prod(map(len, self.keys.params.values()))

    @property
    def compared(self) -> str | None:
        return next(iter(self.keys.compare), None)

    def followers(self) -> tuple[str, ...]:
        """The `cases` columns that have one value for each variant, such as a compiler's flags."""
        cases, compared = self.keys.cases, self.compared
        if compared not in cases[0]:
            return ()
        variants = len({case[compared] for case in cases})
        return tuple(
            name
            for name in cases[0]
            if name != compared
            and len({(case[compared], case[name]) for case in cases}) == variants
            and len({case[name] for case in cases}) > 1
        )

    @property
    def shared(self) -> list[str]:
        """The parameters that the variants of one comparison have in common."""
        return [name for name in self.names if name not in (self.compared, *self.followers())]

    def points(self) -> Iterator[Parameters]:
        """At most one more than the limit. Raises ValueError if a constraint cannot be worked out."""
        names = self.names
        return (dict(zip(names, values, strict=True)) for values in self.rows)

    @cached_property
    def rows(self) -> list[tuple[str, ...]]:
        """The values of each of the `points`, in the order of `names`."""
        # The variants of a comparison are measured together, so choosing one chooses them all.
        of_variants = [choice for choice in self._choices if not set(choice[0]) <= set(self.shared)]
        conditions = [condition for condition in self.conditions if condition not in of_variants]
        points: Iterable[Parameters] = islice(_crossed(self.keys, conditions), MAX_MEASUREMENTS + 1)
        if of_variants:
            points, shared = list(points), self.shared
            chosen = {tuple(map(each.get, shared)) for each in points if all(test(each) for _, test in of_variants)}
            points = [each for each in points if tuple(map(each.get, shared)) in chosen]
        return [tuple(map(point.__getitem__, self.names)) for point in points]

    def first(self, count: int) -> list[Parameters]:
        """The first points, without expanding the rest. Raises ValueError as `points` does."""
        return list(islice(_crossed(self.keys, self.conditions), count))

    @property
    def is_empty(self) -> bool:
        return not self.first(1)

    def at(self, values: Parameters) -> "Sweep":
        """The part in which some parameters have these values."""
        cases = [case for case in self.keys.cases if all(values.get(name, own) == own for name, own in case.items())]
        # Those go first, so that a condition on them is tested before the others are crossed.
        params: dict[str, tuple[str, ...]] = {name: (values[name],) for name in self.keys.params if name in values}
        params |= {name: own for name, own in self.keys.params.items() if name not in values}
        return replace(self, keys=self.keys.model_copy(update={"cases": tuple(cases), "params": params}))

    def values_of(self, name: str) -> list[str]:
        return list(self.keys.params.get(name) or {case[name]: None for case in self.keys.cases if name in case})

    @cached_property
    def conditions(self) -> list[Condition]:
        """All that a point must satisfy."""
        return [*map(self._excluding, self.keys.exclude), *map(self._satisfying, self.keys.constraints), *self._choices]

    @cached_property
    def _choices(self) -> list[Condition]:
        return [self._matching(name, patterns) for name, patterns in self.where.items()]

    def _excluding(self, rule: Mapping[str, tuple[str, ...]]) -> Condition:
        return tuple(rule), lambda point: not all(point[name] in among for name, among in rule.items())

    def _satisfying(self, constraint: str) -> Condition:
        test, variables = expression(constraint), self.variables
        if set(test.names) <= set(self.names):
            return test.names, test.value
        return variables.inputs(*test.names), lambda point: test.value(variables.values(test.names, point))

    def _matching(self, name: str, patterns: list[str]) -> Condition:
        if name not in self.variables.names:
            return (), lambda point: False
        return self.variables.inputs(name), lambda point: matches(self.variables.value(name, point), patterns)


def _crossed(keys: SweepKeys, conditions: list[Condition]) -> Iterator[Parameters]:
    """In the order of a plain product. Each condition is tested as soon as its parameters have values."""
    names = list(keys.params)
    if not conditions:
        return (
            case | dict(zip(names, values, strict=True))
            for case, values in product(keys.cases, product(*keys.params.values()))
        )
    due: list[list[Condition]] = [[] for _ in range(len(names) + 1)]  # first with the case, then after each parameter
    for condition in conditions:
        due[max((names.index(name) + 1 for name in condition[0] if name in names), default=0)].append(condition)
    others = [
        [other for needed, _ in own for other in needed if other != name]
        for name, own in zip(names, due[1:], strict=True)
    ]
    allowed: dict[tuple[object, ...], list[str]] = {}  # a parameter's values, by those of the others in its conditions
    trials = 0

    def extend(point: dict[str, str], depth: int) -> Iterator[Parameters]:
        nonlocal trials
        name, key = names[depth], (depth, *[point[other] for other in others[depth]])
        if key not in allowed:
            trials += len(keys.params[name])
            allowed[key] = [value for value in keys.params[name] if _holds(due[depth + 1], point, name, value)]
        if (trials := trials + 1) > MAX_TRIALS:
            raise ValueError(
                f"over {MAX_TRIALS:,} combinations were tried, though listing constrained parameters first may help"
            )
        for value in allowed[key]:
            point[name] = value
            yield from extend(point, depth + 1) if depth + 1 < len(names) else [dict(point)]

    cases = [dict(case) for case in keys.cases if all(test(case) for _, test in due[0])]
    return (point for case in cases for point in extend(case, 0)) if names else iter(cases)


def _holds(conditions: list[Condition], point: dict[str, str], name: str, value: str) -> bool:
    point[name] = value
    return all(test(point) for _, test in conditions)
