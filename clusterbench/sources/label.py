"""The label that a run gets from its source, by which `history` tells one run from the next."""

from collections.abc import Collection

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.load import Config
from clusterbench.config.yaml.tree import Items, Keys


def commit_label(config: Config, commits: Collection[tuple[str, str]]) -> dict[str, str]:
    """`commits` are the config's repositories, each with a commit. Only a lone one says what the run is of."""
    if len(commits) != 1 or any(map(_sweeps_revisions, config.benchmarks)):
        return {}
    ((_, commit),) = commits
    return {"commit": commit}


def _sweeps_revisions(benchmark: BenchmarkConfig) -> bool:
    files, variables = benchmark.keys.get("files"), benchmark.sweep.variables
    entries = files if isinstance(files, Items) else [files]
    revisions = [entry["rev"] for entry in entries if isinstance(entry, Keys) and "rev" in entry]
    return bool(benchmark.bisect) or any(variables.inputs(*variables.placeholders(rev)) for rev in revisions)
