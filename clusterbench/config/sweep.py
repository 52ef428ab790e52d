"""Which points a benchmark has: its parameters crossed, less what constraints, `exclude` and `--where` leave out."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from pathlib import Path

from clusterbench.config.expressions import expression
from clusterbench.config.keys.names import name_problem
from clusterbench.config.keys.steering import TuneKeys
from clusterbench.config.keys.sweep import SweepKeys
from clusterbench.config.keys.validation import validate
from clusterbench.config.keys.values import existing
from clusterbench.config.selection import matches
from clusterbench.config.table import read_cases
from clusterbench.config.variables import Variables
from clusterbench.config.yaml.tree import Keys, Scalar, locate, only, without
from clusterbench.errors import UsageError, suggestion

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
            return len(self.points)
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

    @cached_property
    def points(self) -> list[Parameters]:
        """At most one more than the limit. Raises ValueError if a constraint cannot be worked out."""
        # The variants of a comparison are measured together, so choosing one chooses them all.
        of_variants = [choice for choice in self._choices if not set(choice[0]) <= set(self.shared)]
        conditions = [condition for condition in self.conditions if condition not in of_variants]
        points = list(islice(_crossed(self.keys, conditions), MAX_MEASUREMENTS + 1))
        if not of_variants:
            return points
        shared = self.shared
        chosen = {tuple(map(point.get, shared)) for point in points if all(test(point) for _, test in of_variants)}
        return [point for point in points if tuple(map(point.get, shared)) in chosen]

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


def read_sweep(
    keys: Keys, used: Collection[str], where: Mapping[str, list[str]], problems: list[str], warnings: list[str]
) -> Sweep | None:
    """None if its parameters' names are unknown, so that nothing else can be checked against them."""
    keys = only(keys, SweepKeys.model_fields)
    table, params = keys.get("cases"), keys.get("params")
    for name, typed in params.items() if isinstance(params, Keys) else ():
        if isinstance(typed, Scalar) and not typed and not typed.is_quoted:
            problems.append(f"{typed.origin}: '{name}' has no values; give some, or write '' for one that is empty")
    sweep = validate(SweepKeys, without(keys, ["cases"]) if isinstance(table, Scalar) else keys, problems)
    if sweep and isinstance(table, Scalar):
        try:
            sweep = sweep.model_copy(update={"cases": read_cases(Path(existing(table)), used, warnings)})
        except ValueError as error:
            problems.append(f"{table.origin}: cases: {error}")
            return None
        except UsageError as error:
            problems += error.problems
            return None
    if not sweep:
        return None
    if not sweep.cases:
        problems.append(f"{keys['cases'].origin}: cases has no rows, so the sweep is empty; add some")
        return None
    sweep = _without_duplicates(sweep, keys, warnings)
    known_problems = len(problems)
    variables = Variables([*sweep.cases[0], *sweep.params], keys.get("vars"), problems)
    if len(problems) > known_problems:
        return None
    faults = [f"{locate(keys, path)}: {fault}" for path, fault in _faults(Sweep(sweep, variables))]
    problems += faults
    for index, rule in enumerate(sweep.exclude if not faults else ()):
        for name, values in rule.items():
            for value in set(values).difference(Sweep(sweep, variables).values_of(name)):
                place = locate(keys, ["exclude", index])
                warnings.append(f"{place}: {name} is never '{value}', so that excludes nothing; check its spelling")
    for name, values in sweep.params.items():
        if len(values) == 1 and (ends := re.fullmatch(r"(\d+) ?\.\.\.? ?(\d+)", values[0])):
            hint = f"for a range, write {{from: {ends[1]}, to: {ends[2]}}}"
            warnings.append(f"{locate(keys, ['params', name])}: '{values[0]}' is one value, as text; {hint}")
    if faults:  # leave out the faulty keys and go on, so that the config's other problems are reported too
        search = {"tune": sweep.tune and sweep.tune.model_copy(update={"per": (), "default": {}})}
        return Sweep(
            sweep.model_copy(
                update={"exclude": (), "constraints": (), "compare": {}, "cases": sweep.cases[:1], **search}
            ),
            variables,
        )
    try:
        result = Sweep(sweep, variables, where)
        is_empty = not result.size
    except ValueError as error:
        problems.append(f"{locate(keys, ['constraints'])}: {error}; change the constraints")
        return None
    if is_empty and not where:
        problems.append(f"{locate(keys, ['constraints'])}: no point satisfies the constraints; loosen one")
    return result


def _without_duplicates(sweep: SweepKeys, keys: Keys, warnings: list[str]) -> SweepKeys:
    params = {name: tuple(dict.fromkeys(values)) for name, values in sweep.params.items()}
    cases = tuple({frozenset(case.items()): case for case in sweep.cases}.values())
    repeated = [["params", name] for name in params if params[name] != sweep.params[name]]
    if len(cases) < len(sweep.cases):
        repeated.append(["cases"])
    for path in repeated:
        warnings.append(f"{locate(keys, path)}: {path[-1]} has duplicates, which count once; use `repeats` for more")
    return sweep.model_copy(update={"params": params, "cases": cases})


def _faults(sweep: Sweep) -> Iterator[tuple[list[str | int], str]]:
    keys, names = sweep.keys, sweep.names
    for name in names:
        if fault := name_problem(name, "parameter"):
            yield ["params", name] if name in keys.params else ["cases"], fault
    for name, values in keys.params.items():
        if not values:
            yield ["params", name], f"'{name}' has no values, so the sweep is empty; give at least one"
        if name in keys.cases[0]:
            yield ["params", name], f"'{name}' is in both params and cases; keep one"
    for index, case in enumerate(keys.cases):
        if case.keys() != keys.cases[0].keys():
            yield ["cases", index], f"this case differs from the first; give each the keys {', '.join(keys.cases[0])}"
    for index, rule in enumerate(keys.exclude):
        for name in rule.keys() - names:
            yield ["exclude", index], f"exclude names the unknown parameter '{name}'; {suggestion(name, names)}"
    for index, constraint in enumerate(keys.constraints):
        if fault := sweep.variables.expression_fault(constraint, "name"):
            yield (
                ["constraints", index],
                "write a constraint without {{ }}; remove them" if "{{" in constraint else fault,
            )
    if len(keys.compare) > 1:
        yield ["compare"], "compare names several parameters; keep one, and let the others follow it in `cases`"
    for name, baseline in keys.compare.items():
        if name not in names:
            yield ["compare"], f"compare names the unknown parameter '{name}'; {suggestion(name, names)}"
        elif baseline not in (taken := sweep.values_of(name)):
            yield ["compare"], f"the baseline '{baseline}' is not a value of {name}; {suggestion(baseline, taken)}"
    if keys.tune:
        yield from _tune_faults(sweep, keys.tune)


def _tune_faults(sweep: Sweep, tune: TuneKeys) -> Iterator[tuple[list[str | int], str]]:
    searched = [name for name in sweep.names if name not in tune.per]
    if sweep.keys.compare:
        yield ["compare"], "tune pairs only its winners with a baseline; remove `compare`, and use tune.default"
    for name in set(tune.per) - set(sweep.names):
        yield ["tune", "per"], f"tune.per names the unknown parameter '{name}'; {suggestion(name, sweep.names)}"
    if not searched:
        yield ["tune"], "tune has nothing to search; give `params` that are not in tune.per"
    for name, value in tune.default.items():
        if name not in searched:
            yield (
                ["tune", "default"],
                f"tune.default names '{name}', which is not searched; {suggestion(name, searched)}",
            )
        elif value not in (taken := sweep.values_of(name)):
            yield ["tune", "default"], f"the default '{value}' is not a value of {name}; {suggestion(value, taken)}"
    default = sweep.at(tune.default)
    if tune.default and (lacking := [name for name in searched if len(default.values_of(name)) > 1]):
        yield ["tune", "default"], f"tune.default lacks {', '.join(lacking)}; give a value for each searched parameter"
