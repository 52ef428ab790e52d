"""The labels that a run gets from its sources, by which `history` tells one run from the next."""

from collections.abc import Collection

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.keys.fetched import BASE
from clusterbench.config.load import Config
from clusterbench.config.yaml.tree import Items, Keys
from clusterbench.sources.fetcher import Revision


def source_labels(config: Config, revisions: Collection[Revision]) -> dict[str, str]:
    """Only a lone commit says what the run is of. `-dirty` is as in `git describe`."""
    measured = {(each.source, each.commit + "-dirty" * bool(each.edits)) for each in revisions if not each.is_base}
    labels = {}
    if len(measured) == 1 and not any(map(_sweeps_revisions, config.benchmarks)):
        ((_, labels["commit"]),) = measured
    if edits := sorted({each.edits for each in revisions if each.edits}):
        labels["uncommitted"] = "+".join(edits)
    if bases := [each.commit for each in revisions if each.is_base]:
        (labels[BASE],) = bases
    return labels


def _sweeps_revisions(benchmark: BenchmarkConfig) -> bool:
    files, variables = benchmark.keys.get("files"), benchmark.sweep.variables
    entries = files if isinstance(files, Items) else [files]
    revisions = [entry["rev"] for entry in entries if isinstance(entry, Keys) and "rev" in entry]
    return bool(benchmark.bisect) or any(variables.inputs(*variables.placeholders(rev)) for rev in revisions)
