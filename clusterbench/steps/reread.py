"""Taking corrected metrics, checks and limits from a config, without deploying it."""

import json
from dataclasses import replace

from clusterbench.config.load import Config
from clusterbench.progress import Progress
from clusterbench.steps.location import Location
from clusterbench.steps.planning import index_file, named
from clusterbench.steps.publishing import publish_plan
from clusterbench.workloads.points import Readings, describe

READING_KEYS = ("metrics", "expect", "reject", "min_effect")


def reread(config: Config, location: Location, progress: Progress) -> None:
    """Points are matched by benchmark and parameters. Nothing is built, and what was measured stays as it is."""
    plan = location.plan()
    index, readings = location.index(plan), Readings()
    if len(config.benchmarks) == len(index.benchmarks) == 1:  # it is named after its file, which may be a copy
        config = replace(config, benchmarks=(replace(config.benchmarks[0], name=index.benchmarks[0].name),))
    positions = {
        (benchmark.name, frozenset(parameters.items())): readings.position(settings)
        for benchmark in config.benchmarks
        for parameters, settings in benchmark.points()
    }
    points, unmatched = [], 0
    for point in index.points:
        benchmark = index.benchmarks[point.benchmark]
        position = positions.pop(
            (benchmark.name, frozenset(zip(benchmark.parameters, point.values, strict=True))), None
        )
        if position is None:
            position, unmatched = len(readings.all), unmatched + 1
            readings.all.append(index.readings[point.reading])
        points.append(point._replace(reading=position))
    if unmatched or positions:
        progress.warn(f"{config.path} has other points than the run; these results are for those that were deployed")
    comparisons = {benchmark.name: describe(benchmark).comparison for benchmark in config.benchmarks}
    benchmarks = [
        replace(old, comparison=new) if old.comparison and new and new.parameter == old.comparison.parameter else old
        for old in index.benchmarks
        for new in [comparisons.get(old.name)]
    ]
    name, data = index_file(replace(index, benchmarks=benchmarks, readings=readings.all, points=points))
    if name != plan.index:
        location.write({name: data})
        kept = {key: value for key, value in plan.config.items() if key not in READING_KEYS}
        corrected = {
            key: json.loads(json.dumps(value)) for key, value in config.resolved.items() if key in READING_KEYS
        }
        publish_plan(location, named(replace(plan, index=name, config=kept | corrected)))
