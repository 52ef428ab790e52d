"""Taking corrected metrics, checks, limits and references from a config, without deploying it.

Only those keys are read, and they are applied to the points that were deployed. So no input needs to exist any more,
and a point that has since left the config is corrected like the others.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.checks import metric_faults
from clusterbench.config.keys.sweep import SweepKeys
from clusterbench.config.keys.validation import validate
from clusterbench.config.load import ConfigLoader
from clusterbench.config.readers.merging import with_readers
from clusterbench.config.references import read_references
from clusterbench.config.sweep import Sweep
from clusterbench.config.variables import Variables
from clusterbench.config.yaml.tree import Keys, Origin, from_plain, locate, only, overlay, placed, without
from clusterbench.deployment.publishing import amend_plan, index_file, named
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import FORMAT_VERSION
from clusterbench.progress import Progress
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Benchmark, Comparison, Index
from clusterbench.workloads.points import OutputRules

OUTPUT_KEYS = ("reader", "metrics", "expect", "reject", "invalid")
CORRECTABLE_KEYS = (*OUTPUT_KEYS, "min_effect", "compare", "scaling")
POINT_KEYS = ("params", "cases", "exclude", "constraints")


def reread(
    path: Path, sites: Sequence[str], overrides: Sequence[str | Keys], directory: RunDirectory, progress: Progress
) -> None:
    plan, loader = directory.plan(), ConfigLoader()
    index, (keys, is_tensile) = directory.index(plan), loader.merged(path, sites, overrides)
    if is_tensile:
        raise UsageError(f"{path}: is a Tensile config, and {directory} is not a Tensile run; give its own config")
    deployed = from_plain(plan.config, Origin(f"{directory}'s config", Path()))
    assert isinstance(deployed, Keys)
    name = index.benchmarks[0].name
    before, now = ConfigLoader().suite(name, deployed), loader.suite(name, keys)
    if len(before) == len(now) == 1:  # a lone benchmark is named after its file, which may be a copy
        now = dict(zip(before, now.values(), strict=True))
    if before.keys().isdisjoint(now):
        raise UsageError(f"{path}: has none of the run's benchmarks ({', '.join(before)}); give the run's own config")
    if _points(before) != _points(now):
        progress.warn(f"{path} has other points than the run; these results are for those that were deployed")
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
        directory.write({file: data})
        amend_plan(directory, plan_now, ["format_version", "index", "config"])


def _points(suite: dict[str, Keys]) -> dict[str, Keys]:
    return {name: only(keys, POINT_KEYS) for name, keys in suite.items()}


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
        rules, from_readers = with_readers(only(keys, OUTPUT_KEYS), loader.problems)
        benchmark, checked = BenchmarkConfig(old.name, sweep, loader.fillable(rules, variables), from_readers), set()
        for place, (_, settings) in zip(places, benchmark.points(loader.problems), strict=True):
            if id(settings.metrics) not in checked:
                checked.add(id(settings.metrics))
                loader.problems += [
                    f"{locate(keys, key)}: {fault}" for key, fault in metric_faults(settings, variables.names)
                ]
            loader.raise_problems()
            points[place] = points[place]._replace(reading=readings.position(settings, benchmark))
        new = validate(SweepKeys, only(keys, ["compare", "min_effect", "scaling"]), loader.problems) or SweepKeys()
        benchmarks.append(
            replace(old, comparison=_comparison(old, new, cases, keys, loader.problems), scaling_kind=new.scaling)
        )
    return replace(index, benchmarks=benchmarks, readings=readings.all, points=points)


def _comparison(
    old: Benchmark, new: SweepKeys, cases: Sequence[dict[str, str]], keys: Keys, problems: list[str]
) -> Comparison | None:
    """The pairs were made at deploy, so only the baseline and `min_effect` can change."""
    if not old.comparison:
        return None
    parameter = old.comparison.parameter
    baseline = new.compare.get(parameter, old.comparison.baseline)
    if all(case[parameter] != baseline for case in cases):
        problems.append(f"{keys['compare'].origin}: the run has no {parameter}={baseline}; deploy it first")
    return replace(old.comparison, baseline=baseline, min_effect=new.min_effect)
