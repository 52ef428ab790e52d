"""The keys that say which points there are, and which are compared."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated

from clusterbench.config.keys.names import name_problem
from clusterbench.config.keys.validation import validate
from clusterbench.config.keys.values import ConfigSection, Fraction, Text, existing, one_or_more
from clusterbench.config.table import read_cases
from clusterbench.config.yaml.tree import Keys, Scalar, locate, only, without
from clusterbench.errors import UsageError, suggestion

Values = Annotated[tuple[Text, ...], one_or_more(Text)]
Parameters = Mapping[str, str]


class SweepKeys(ConfigSection):
    params: dict[str, Values] = {}
    """Parameters and their values, crossed."""
    cases: Annotated[tuple[dict[str, Text], ...], one_or_more(dict[str, Text] | str)] = ({},)
    """A CSV or TSV file, or a list of mappings; crossed with `params`."""
    exclude: Annotated[tuple[dict[str, Values], ...], one_or_more(dict[str, Values])] = ()
    """Points to leave out."""
    compare: dict[str, Text] = {}
    """The parameter to compare, and its baseline value."""
    min_effect: Fraction = 0.02
    """The smallest change that counts as one."""


@dataclass(frozen=True)
class Sweep:
    keys: SweepKeys

    @property
    def names(self) -> tuple[str, ...]:
        return (*next(iter(self.keys.cases), {}), *self.keys.params)

    @property
    def size(self) -> int:
        """Before exclusions, and without expanding anything."""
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

    def points(self) -> Iterator[Parameters]:
        for case, values in product(self.keys.cases, product(*self.keys.params.values())):
            point = case | dict(zip(self.keys.params, values, strict=True))
            if not any(all(point[name] in among for name, among in rule.items()) for rule in self.keys.exclude):
                yield point


def read_sweep(keys: Keys, used: Collection[str], problems: list[str], warnings: list[str]) -> Sweep | None:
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
    faults = [f"{locate(keys, path)}: {fault}" for path, fault in _faults(Sweep(sweep))]
    problems += faults
    for index, rule in enumerate(sweep.exclude if not faults else ()):
        for name, values in rule.items():
            for value in set(values) - _values_of(sweep, name):
                place = locate(keys, ["exclude", index])
                warnings.append(f"{place}: {name} is never '{value}', so that excludes nothing; check its spelling")
    # Leave out the faulty keys and go on, so that the config's other problems are reported too.
    return Sweep(sweep.model_copy(update={"exclude": (), "compare": {}, "cases": sweep.cases[:1]}) if faults else sweep)


def _without_duplicates(sweep: SweepKeys, keys: Keys, warnings: list[str]) -> SweepKeys:
    params = {name: tuple(dict.fromkeys(values)) for name, values in sweep.params.items()}
    cases = tuple({frozenset(case.items()): case for case in sweep.cases}.values())
    repeated = [["params", name] for name in params if params[name] != sweep.params[name]]
    if len(cases) < len(sweep.cases):
        repeated.append(["cases"])
    for path in repeated:
        warnings.append(f"{locate(keys, path)}: {path[-1]} has duplicates, which count once; use `repeats` for more")
    return sweep.model_copy(update={"params": params, "cases": cases})


def _values_of(sweep: SweepKeys, name: str) -> set[str]:
    return set(sweep.params[name]) if name in sweep.params else {case.get(name, "") for case in sweep.cases}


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
    if len(keys.compare) > 1:
        yield ["compare"], "compare names several parameters; keep one, and let the others follow it in `cases`"
    for name, baseline in keys.compare.items():
        if name not in names:
            yield ["compare"], f"compare names the unknown parameter '{name}'; {suggestion(name, names)}"
        elif baseline not in (taken := _values_of(keys, name)):
            yield ["compare"], f"the baseline '{baseline}' is not a value of {name}; {suggestion(baseline, taken)}"
