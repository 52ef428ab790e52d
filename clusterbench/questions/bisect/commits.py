"""From a config with a git source to one whose points are that source's commits."""

from dataclasses import replace

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.keys.fetched import GitSource
from clusterbench.config.keys.settings import Settings
from clusterbench.config.keys.site import Site
from clusterbench.config.load import Config, ConfigLoader
from clusterbench.config.sweep.points import Parameters
from clusterbench.config.sweep.selection import Selection
from clusterbench.config.yaml.tree import Items, Keys, from_plain, only, placed, without
from clusterbench.errors import UsageError, suggestion
from clusterbench.progress import Progress
from clusterbench.run_results.model import label
from clusterbench.sources.revisions import commits_between
from clusterbench.wording import some

MAX_COMMITS = 20_000


def over_commits(config: Config, span: str, metric: str | None, progress: Progress) -> Config:
    good, dots, bad = span.partition("..")
    if not (good and dots and bad) or bad.startswith("."):
        raise UsageError(f"'{span}' is no range of commits; write GOOD..BAD, as in v2.0..main")
    benchmark, point, settings = _only_point(config)
    if metric and metric not in (known := ["seconds", *settings.metrics]):
        raise UsageError(f"--metric {metric}: {benchmark.name} has no such metric; {suggestion(metric, known)}")
    if len(sources := [each for each in settings.fetched_files if isinstance(each, GitSource)]) != 1:
        raise UsageError(f"{config.path}: bisect needs exactly one git source, as in `files: [{{git: .}}]`")
    if len(commits := commits_between(sources[0], good, bad, progress)) > MAX_COMMITS:
        raise UsageError(f"{span} has {len(commits):,} commits, over the limit of {MAX_COMMITS:,}; narrow it")
    parameter = "commit"
    while parameter in benchmark.sweep.variables.names:
        parameter += "_"
    hashes = tuple(commit.hash for commit in commits)
    derived = ConfigLoader().checked(
        config.path, _keys(config, benchmark, point, parameter, hashes), False, Selection()
    )
    bisected = {"parameter": parameter, "commits": hashes, "subjects": tuple(commit.subject for commit in commits)}
    fields = bisected | {"metric": metric or "", "min_effect": benchmark.sweep.keys.min_effect}
    return replace(derived, benchmarks=(replace(derived.benchmarks[0], bisected=fields),))


def _only_point(config: Config) -> tuple[BenchmarkConfig, Parameters, Settings]:
    if config.is_tensile:
        raise UsageError(f"{config.path}: a Tensile config cannot be bisected; give one with a `command`")
    # Choosing one variant of a comparison chooses them all, but here the commits take the variants' place.
    plain: dict[str, object] = {"compare": {}, "tune": None}
    points = [
        (benchmark, point)
        for benchmark in config.benchmarks
        for point in replace(benchmark.sweep, keys=benchmark.sweep.keys.model_copy(update=plain)).first(4)
    ]
    if len(points) > 1:
        names = some([label(benchmark.name, point.items()) for benchmark, point in points][:3])
        raise UsageError(
            f"{config.path}: bisect follows one point, but there are several ({names}); choose with --where"
        )
    ((benchmark, point),) = points
    return benchmark, point, next(benchmark.points(among=[point]))[1]


def _keys(
    config: Config, benchmark: BenchmarkConfig, point: Parameters, parameter: str, commits: tuple[str, ...]
) -> Keys:
    """One worker does it all, so that each commit is built once."""
    own = ConfigLoader().suite(benchmark.name, config.resolved)[benchmark.name]
    files = benchmark.keys["files"]  # unlike the resolved config, these still have their logins
    revision = {"rev": from_plain(f"{{{{ {parameter} }}}}", files.origin)}
    entries = [
        placed(Keys(entry | revision), entry.origin) if isinstance(entry, Keys) and "git" in entry else entry
        for entry in (files if isinstance(files, Items) else [files])
    ]
    ours = {"name": benchmark.name, "cases": [point], "params": {parameter: commits}, "workers": 1}
    keys = only(config.resolved, Site.model_fields) | only(own, [*Settings.model_fields, "vars", "min_effect"])
    keys |= {name: from_plain(value, files.origin) for name, value in ours.items()}
    keys["files"] = placed(Items(entries), files.origin)
    return without(placed(Keys(keys), config.resolved.origin), ["repeats", "each_node", "each_pair", "task_size"])
