"""A suite's benchmarks, each with the defaults that stand above them."""

import glob
from collections.abc import Iterator, Mapping
from itertools import product

from clusterbench.config.expressions.language import FUNCTIONS
from clusterbench.config.keys.values import as_list
from clusterbench.config.layers.merging import CHECKS, overlay_layer, overlay_request, with_checks
from clusterbench.config.sweep.variables import braces, names_in
from clusterbench.config.yaml.tree import Keys, Tree, nested, only, overlay, placed, scalars, without


def with_final_benchmarks(keys: Keys, changes: Keys) -> Keys:
    """`--set` beats a benchmark's own keys too, and its own checks are joined with the suite's.

    They are joined here and not in `inherit`, so that a stored config keeps the meaning that it was deployed with.
    """
    members = placed(Keys(suite := _mapping(keys, "benchmarks")), suite.origin)
    for name, own in suite.items():
        if isinstance(own, Keys):
            layers = keys, own, changes, _mapping(_mapping(changes, "benchmarks"), name)
            changed = overlay(own, only(changes, own.keys() - {"benchmarks"}))
            members[name] = with_checks(changed, *(only(layer, own.keys() & CHECKS) for layer in layers))
    return placed(Keys(keys | {"benchmarks": members}), keys.origin) if members else keys


def dropped_checks(before: Mapping[str, Keys], now: Mapping[str, Keys]) -> Iterator[str]:
    """In words, the checks that a benchmark of both suites has lost."""
    for name, kind in product([name for name in before if name in now], (*CHECKS, "reader")):
        old, new = (as_list(suite[name].get(kind, [])) for suite in (before, now))
        yield from (f"{name}'s {kind} '{' in '.join(scalars(check))}'" for check in old if check not in new)


def inherit(defaults: Keys, own: Keys) -> Keys:
    """A benchmark's key replaces the default, but `env`, `slurm` and `vars` are merged.

    A benchmark with its own `params` keeps only those default parameters that it uses.
    """
    if own.get("slurm") == "":
        own = overlay(own, nested(["slurm"], placed(Keys(), own["slurm"].origin)))
    if own.keys() & {"each_node", "each_pair"}:  # they exclude each other, so either replaces both
        defaults = without(defaults, ["each_node", "each_pair"])
    keys = placed(Keys(defaults | own), own.origin)
    keys.update(overlay_request(only(defaults, ["env", "slurm", "vars"]), only(own, ["env", "slurm", "vars"])))
    own_params, own_vars = _mapping(own, "params"), _mapping(own, "vars")
    variables = without(_mapping(keys, "vars"), own_params.keys() - own_vars.keys())
    used = _used_names(keys, variables, [*own_vars, *_in_templates(keys)])
    if isinstance(own.get("params"), Keys):
        keys["params"] = overlay(only(_mapping(defaults, "params"), used - own_vars.keys()), own_params)
        keys["params"].origin = own_params.origin
    if "vars" in defaults and isinstance(keys["vars"], Keys):
        # A default variable that this benchmark does not use may need a parameter that it lacks.
        known = {*_mapping(keys, "params"), *variables, *FUNCTIONS}
        needs = {name: _used_names(placed(Keys(), keys.origin), variables, [name]) for name in variables}
        keys["vars"] = only(variables, [name for name in variables if name in used or needs[name] <= known])
    return keys


def _used_names(keys: Keys, variables: Keys, roots: list[str]) -> set[str]:
    formulas = [_mapping(_mapping(keys, "metrics"), name).get("formula", "") for name in _mapping(keys, "metrics")]
    expressions = [*braces(without(keys, ["vars"])), *scalars(only(keys, ["constraints"])), *map(str, formulas)]
    waiting, used = (
        [*roots, *_mapping(keys, "compare"), *(name for each in expressions for name in names_in(each))],
        set(),
    )
    while waiting:
        if (name := waiting.pop()) not in used:
            used.add(name)
            waiting += [other for each in braces(variables.get(name)) for other in names_in(each)]
    return used


def _in_templates(keys: Keys) -> list[str]:
    """The names that its template files use."""
    patterns = scalars(only(keys, ["templates"]))
    paths = [each.origin.folder / name for each in patterns for name in glob.glob(each, root_dir=each.origin.folder)]
    texts = [path.read_text(errors="surrogateescape") for path in paths if path.is_file()]
    return [name for text in texts for each in braces(text) for name in names_in(each)]


def _mapping(keys: Keys, name: str) -> Keys:
    value: Tree | None = keys.get(name)
    return value if isinstance(value, Keys) else placed(Keys(), keys.origin)


def without_absent(site: Keys, config: Keys, name: str) -> Keys:
    """One site file serves many suites, so what it says about a benchmark that this config lacks is left out."""
    said, present = _mapping(site, "benchmarks"), _mapping(config, "benchmarks")
    if not said:
        return site
    defined = [each for each in said if each in present or "command" in _mapping(said, each)]
    if defined or (not present and not {"command", "image"} & {*config, *site}):
        return placed(Keys(site | {"benchmarks": only(said, defined or said)}), site.origin)
    rest = without(site, ["benchmarks"])
    return rest if present else overlay_layer(rest, _mapping(said, name))  # a lone benchmark has the config's name
