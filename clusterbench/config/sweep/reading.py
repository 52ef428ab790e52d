"""From a benchmark's keys to its sweep, with all that is wrong with them."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from clusterbench.config.keys.names import name_problem
from clusterbench.config.keys.sweep import SweepKeys
from clusterbench.config.keys.tune import TuneKeys
from clusterbench.config.keys.validation import validate
from clusterbench.config.keys.values import existing
from clusterbench.config.sweep.points import Sweep
from clusterbench.config.sweep.variables import Variables
from clusterbench.config.text.table import read_cases
from clusterbench.config.yaml.tree import Keys, Scalar, locate, only, without
from clusterbench.errors import UsageError, suggestion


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
        search = {"tune": sweep.tune and sweep.tune.model_copy(update={"per": (), "default": {}}), "capacity": None}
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
    if keys.capacity:
        for fault in _capacity_faults(sweep, keys.capacity):
            yield ["capacity"], fault


def _capacity_faults(sweep: Sweep, load: str) -> Iterator[str]:
    if sweep.keys.tune or sweep.keys.compare:
        key = "tune" if sweep.keys.tune else "compare"
        yield f"capacity is searched for each value of the other parameters, and the best is named; remove `{key}`"
    if load not in sweep.names:
        yield f"capacity names the unknown parameter '{load}'; {suggestion(load, sweep.names)}"
    elif odd := [value for value in sweep.values_of(load) if not re.fullmatch(r"\d*\.?\d+([eE][-+]?\d\d?)?", value)]:
        yield f"capacity needs loads that it can double, but {load} can be '{odd[0]}'; give plain numbers"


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
