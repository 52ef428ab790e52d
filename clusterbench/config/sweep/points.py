"""Which points a benchmark has: its parameters crossed, less what constraints, `exclude` and `--where` leave out."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from clusterbench.config.expressions.language import expression
from clusterbench.config.keys.sweep import SweepKeys
from clusterbench.config.sweep.crossing import Condition, count, crossed
from clusterbench.config.sweep.selection import matches
from clusterbench.config.sweep.variables import Variables

MAX_MEASUREMENTS = 1_000_000
Parameters = Mapping[str, str]


@dataclass(frozen=True)
class Sweep:
    keys: SweepKeys
    variables: Variables
    where: Mapping[str, list[str]] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        return self.variables.parameters

    @cached_property
    def size(self) -> int:
        """Without constraints or a choice, it is counted before exclusions, and without expanding anything."""
        if self.keys.search:
            return int(not self.is_empty)  # its points are planned as the run goes
        if self.keys.constraints or self.where:
            size = count(self.keys.cases, self.keys.params, self._of_families, MAX_MEASUREMENTS)
            return len(self.rows) if self._choices and 0 < size <= MAX_MEASUREMENTS else size
        return len(self.keys.cases) * math.prod(map(len, self.keys.params.values()))

    @property
    def problem_names(self) -> Sequence[str]:
        """In a search: the parameters that name a problem."""
        return self.keys.tune.per if self.keys.tune else [name for name in self.names if name != self.keys.capacity]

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
        points: Iterable[Parameters] = islice(
            crossed(self.keys.cases, self.keys.params, self._of_families), MAX_MEASUREMENTS + 1
        )
        if of_variants := [choice.holds for choice in self._choices if choice not in self._of_families]:
            points, shared = list(points), self.shared
            chosen = {tuple(map(each.get, shared)) for each in points if all(test(each) for test in of_variants)}
            points = [each for each in points if tuple(map(each.get, shared)) in chosen]
        return [tuple(map(point.__getitem__, self.names)) for point in points]

    @cached_property
    def _of_families(self) -> list[Condition]:
        """Without the choices of a variant. A comparison's variants are measured together, so one brings them all."""
        of_variants = [choice for choice in self._choices if not set(choice.names) <= set(self.shared)]
        return [condition for condition in self.conditions if condition not in of_variants]

    def first(self, most: int) -> list[Parameters]:
        """The first points, without expanding the rest. Raises ValueError as `points` does."""
        return list(islice(crossed(self.keys.cases, self.keys.params, self.conditions), most))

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
        sets = {name: set(values) for name, values in rule.items()}
        return Condition(tuple(rule), lambda point: not all(point[name] in among for name, among in sets.items()))

    def _satisfying(self, constraint: str) -> Condition:
        test, variables = expression(constraint), self.variables
        return Condition(
            variables.inputs(*test.names),
            lambda point: test.value(variables.values(test.names, point)),
            lambda columns: test.compiled(columns, variables.compiled),
        )

    def _matching(self, name: str, patterns: list[str]) -> Condition:
        variables = self.variables
        if name not in variables.names:
            return Condition((), lambda point: False)
        return Condition(variables.inputs(name), lambda point: matches(variables.value(name, point), patterns))
