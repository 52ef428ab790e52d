"""`--against REV`: each benchmark with a git source compares two revisions of it."""

from collections.abc import Iterator, Sequence

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.keys.fetched import BASE, NEW, REVISION, GitSource
from clusterbench.config.keys.sweep import SEARCH_KEYS
from clusterbench.config.keys.values import as_list
from clusterbench.config.yaml.tree import Keys, Tree, from_plain, overlay, without
from clusterbench.wording import some

AGAINST = "against"  # the flag, among the keys in force. A config cannot give it


def with_revisions(keys: Keys, against: Tree) -> Keys:
    """One benchmark's keys, with the compared parameter."""
    if not any(isinstance(entry, Keys) and "git" in entry for entry in as_list(keys.get("files"))):
        return keys
    added = {AGAINST: against, "params": {REVISION: [BASE, NEW]}, "compare": {REVISION: BASE}}
    tree = from_plain(added, against.origin)
    assert isinstance(tree, Keys)
    return overlay(without(keys, ["compare"]), tree) if isinstance(keys.get("params", tree), Keys) else keys


def clashes(keys: Keys, against: Tree) -> Iterator[str]:
    """What `with_revisions` would override."""
    if with_revisions(keys, against) is keys:
        return
    for key in ("compare", *SEARCH_KEYS):
        if keys.get(key):
            yield (
                f"{keys[key].origin}: --against compares two revisions, and cannot answer `{key}` as well; "
                f"add --set {key}=none, or leave out --against"
            )
    for names in (keys.get("params"), keys.get("vars"), keys.get("metrics"), *as_list(keys.get("cases", []))[:1]):
        if isinstance(names, Keys) and REVISION in names:
            yield f"{names[REVISION].origin}: --against adds the parameter '{REVISION}'; rename this one"


def source_fault(benchmarks: Sequence[BenchmarkConfig]) -> str | None:
    sources = {
        f"{source.shown} at {source.rev}" if source.rev else source.shown: None
        for benchmark in benchmarks
        for _, settings in (benchmark.points() if benchmark.against else ())
        for source in settings.fetched_files
        if isinstance(source, GitSource)
    }
    if not sources:
        return "--against needs a git source; add one, as in `files: [{git: .}]`"
    if len(sources) > 1:
        return (
            f"--against needs one git source, but there are {len(sources)} ({some(list(sources))}); "
            "keep one, or choose with --where"
        )
    return None
