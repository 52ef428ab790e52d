"""Taking corrected metrics, checks, limits and references from a config, without deploying it.

Only those keys are read, and they are applied to the points that were deployed. So no input needs to exist any more,
and a point that has since left the config is corrected like the others.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from clusterbench.config.against import AGAINST
from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.checks import metric_faults
from clusterbench.config.keys.credentials import without_credentials
from clusterbench.config.keys.sweep import SEARCH_KEYS, SweepKeys
from clusterbench.config.keys.validation import validate
from clusterbench.config.layers.suite import dropped_checks
from clusterbench.config.load import ConfigLoader
from clusterbench.config.readers.merging import with_readers
from clusterbench.config.references import read_references
from clusterbench.config.sweep.points import Sweep
from clusterbench.config.sweep.selection import Selection
from clusterbench.config.sweep.variables import Variables, braces, names_in
from clusterbench.config.yaml.tree import Keys, Origin, Tree, from_plain, locate, only, overlay, placed, without
from clusterbench.deployment.publishing import DELIVERED, index_file, named, publish_plan
from clusterbench.deployment.reuse import FILES, HARDWARE_KEYS, MEASURED_KEYS, changed_keys
from clusterbench.deployment.shipping import DryRunShipper
from clusterbench.deployment.snapshots import follows_checkout
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts import operations
from clusterbench.node.format.plan import FORMAT_VERSION
from clusterbench.progress import SILENT, Progress
from clusterbench.rundir.benchmark import Benchmark, Comparison
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index
from clusterbench.wording import some
from clusterbench.workloads.points import OutputRules

OUTPUT_KEYS = ("reader", "metrics", "expect", "reject", "invalid")
CORRECTABLE_KEYS = (*OUTPUT_KEYS, "min_effect", "compare", "scaling", "tradeoff")
PLANNED_KEYS = (MEASURED_KEYS | HARDWARE_KEYS | {"repeats", *SEARCH_KEYS}) - {"compare", "chosen", AGAINST, "vars"}


def reread(
    path: Path,
    sites: Sequence[str],
    overrides: Sequence[str | Keys],
    directory: RunDirectory,
    progress: Progress,
    will_run: bool,
) -> None:
    plan, loader = directory.plan(), ConfigLoader()
    index, (keys, is_tensile) = directory.index(plan), loader.merged(path, sites, overrides)
    if is_tensile:
        raise UsageError(f"{path}: is a Tensile config, and {directory} is not a Tensile run; give its own config")
    deployed = from_plain(plan.config, Origin(f"{directory}'s config", Path()))
    assert isinstance(deployed, Keys)
    name = index.benchmarks[0].name
    before, now = ConfigLoader().suite(name, without(deployed, [AGAINST])), loader.suite(name, keys)
    if len(before) == len(now) == 1:  # a lone benchmark is named after its file, which may be a copy
        now = dict(zip(before, now.values(), strict=True))
    if before.keys().isdisjoint(now):
        raise UsageError(f"{path}: has none of the run's benchmarks ({', '.join(before)}); give the run's own config")
    edits = _edits(deployed, keys, before, now)
    as_deployed = overlay(keys, only(deployed, [AGAINST]))
    if will_run and (edits := edits or _edited_files(loader, path, as_deployed, index, directory)):
        raise UsageError(
            f"{path}: differs from what was deployed in {some(edits, 8)}, which only a deploy can change; remove "
            "the step flag, or leave CONFIG out to go on with what was deployed"
        )
    if edits:
        progress.warn(
            f"{path} has other points than the run, by {some(edits, 8)}; these results are for those that were deployed"
        )
    for check in dropped_checks(before, now):
        progress.warn(f"{check} no longer applies; if it came from --site or --set, repeat this command with that flag")
    corrected = _corrected(deployed, keys, now)
    suite = loader.suite(name, corrected)
    for each in suite.keys() & now.keys():  # a limit may come from a variable, which may have been corrected too
        suite[each] = overlay(suite[each], only(now[each], ["vars"]))
    corrected = overlay(without(corrected, ["references"]), only(keys, ["references"]))
    doubts: list[str] = []
    references = read_references(keys, path, suite, loader.problems, doubts)
    index = replace(_reindexed(index, suite, loader), references=references)
    loader.raise_problems()
    for doubt in doubts:
        progress.warn(doubt)
    file, data = index_file(index)
    plan_now = named(replace(plan, format_version=FORMAT_VERSION, index=file, config=json.loads(json.dumps(corrected))))
    if (plan_now.index, plan_now.config) != (plan.index, plan.config):
        directory.host.call(operations.remove, [directory.path(DELIVERED)])  # the new keys may ask for more
        directory.write({file: data})
        # An earlier release's workers cannot read this manifest.
        publish_plan(directory, plan_now if plan.format_version == FORMAT_VERSION else replace(plan_now, code=""))


def _edits(deployed: Keys, keys: Keys, before: dict[str, Keys], now: dict[str, Keys]) -> list[str]:
    """The keys in which the config asks for other measurements than the run has."""

    def planned(top: Keys, suite: dict[str, Keys]) -> dict[str, Any]:
        members = {name: {**without_credentials(own), "vars": _planned_vars(own)} for name, own in suite.items()}
        return {**only(top, ["setup", "runtime"]), "benchmarks": members}

    edits = changed_keys(planned(deployed, before), planned(keys, now), PLANNED_KEYS | {"vars"})
    return [*edits, "benchmarks"] if before.keys() != now.keys() else edits


def _planned_vars(keys: Keys) -> dict[str, Any]:
    """Without those that only a limit or a formula uses. What a template uses is not known, so then all of them."""
    variables = own if isinstance(own := keys.get("vars"), Keys) else Keys()
    used = dict(variables) if "templates" in keys else {}
    waiting: list[Tree] = [only(keys, PLANNED_KEYS)]
    while waiting:
        named = {name for content in braces(waiting.pop()) for name in names_in(content)}
        new = {name: variables[name] for name in (named & variables.keys()) - used.keys()}
        used |= new
        waiting += new.values()
    return used


def _edited_files(loader: ConfigLoader, path: Path, keys: Keys, index: Index, directory: RunDirectory) -> list[str]:
    """Its inputs need not exist any more, but those that do must be the deployed ones."""
    bundles = set()
    with suppress(ClusterbenchError):
        config = ConfigLoader().checked(path, keys, False, Selection())
        shipper = DryRunShipper(directory.host, SILENT, config.own_files | loader.files.paths)
        for benchmark in config.benchmarks if index.bundles else ():
            deployed = [each for each in index.points if index.benchmarks[each.benchmark].name == benchmark.name]
            for _, settings in benchmark.points(among=map(index.parameters_of, deployed)):
                if not settings.fetched_files or (index.snapshots and follows_checkout(settings)):
                    bundles.add(shipper.files(settings)[0])
    return [] if bundles <= {"", *index.bundles} else [FILES]


def _corrected(deployed: Keys, keys: Keys, suite: dict[str, Keys]) -> Keys:
    """The deployed config with the new keys. A benchmark that has left it keeps its own, over the new defaults."""

    def correct(old: Keys, new: Keys) -> Keys:
        return overlay(only(old, old.keys() - CORRECTABLE_KEYS), only(new, CORRECTABLE_KEYS))

    members: Any = deployed.get("benchmarks")
    if not members:
        return correct(deployed, *suite.values())
    corrected = correct(deployed, keys)
    for name in members.keys() & suite.keys():
        # What equals the defaults is left to them; what the benchmark has turned off is turned off again.
        own = {
            key: suite[name].get(key, from_plain(None, keys.origin))
            for key in CORRECTABLE_KEYS
            if suite[name].get(key) != keys.get(key)
        }
        members = placed(Keys(members | {name: correct(members[name], placed(Keys(own), keys.origin))}), members.origin)
    corrected["benchmarks"] = members
    return corrected


def _reindexed(index: Index, suite: dict[str, Keys], loader: ConfigLoader) -> Index:
    readings, benchmarks, points = OutputRules(), [], list(index.points)
    for position, old in enumerate(index.benchmarks):
        keys = suite[old.name]
        places = [place for place, point in enumerate(points) if point.benchmark == position]
        cases = tuple(dict(zip(old.parameters, points[place].values, strict=True)) for place in places)
        variables = Variables(old.parameters, keys.get("vars"), loader.problems)
        loader.raise_problems()
        sweep = Sweep(SweepKeys().model_copy(update={"cases": cases}), variables)
        new = validate(SweepKeys, without(only(keys, CORRECTABLE_KEYS), OUTPUT_KEYS), loader.problems) or SweepKeys()
        rules, from_readers = with_readers(only(keys, OUTPUT_KEYS), loader.problems)
        benchmark, checked = BenchmarkConfig(old.name, sweep, loader.fillable(rules, variables), from_readers), set()
        for place, (_, settings) in zip(places, benchmark.points(loader.problems), strict=True):
            if id(settings.metrics) not in checked:
                checked.add(id(settings.metrics))
                loader.problems += [
                    f"{locate(keys, key)}: {fault}"
                    for key, fault in metric_faults(settings, variables.names, new.tradeoff)
                ]
            loader.raise_problems()
            points[place] = points[place]._replace(rules=readings.position(settings, benchmark))
        comparison = _comparison(old, new, cases, keys, loader.problems)
        benchmarks.append(
            replace(
                old, comparison=comparison, scaling_kind=new.scaling, min_effect=new.min_effect, tradeoff=new.tradeoff
            )
        )
    asked = {name for rules in index.output_rules for name in rules.get("built_in", ())}
    for each in (each for each in readings.all if not asked.issuperset(each.get("built_in", ()))):
        del each["built_in"]  # the nodes learn of a further one only by a deploy, so `run` must not wait for it
    return replace(index, benchmarks=benchmarks, output_rules=readings.all, points=points)


def _comparison(
    old: Benchmark, new: SweepKeys, cases: Sequence[dict[str, str]], keys: Keys, problems: list[str]
) -> Comparison | None:
    """The pairs were made at deploy, so only the baseline can change."""
    if not old.comparison:
        return None
    parameter = old.comparison.parameter
    baseline = new.compare.get(parameter, old.comparison.baseline)
    if all(case[parameter] != baseline for case in cases):
        problems.append(f"{keys['compare'].origin}: the run has no {parameter}={baseline}; deploy it first")
    return replace(old.comparison, baseline=baseline)
