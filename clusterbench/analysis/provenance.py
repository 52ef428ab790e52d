"""What a run's numbers depend on besides the benchmark, and how that differs between two runs."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from clusterbench.analysis.wording import hostlist
from clusterbench.run_results.hardware import NODE_FACTS
from clusterbench.run_results.model import RunResults


class Difference(NamedTuple):
    what: str
    base: str
    new: str


def differences(base: RunResults, new: RunResults) -> Iterator[Difference]:
    before, after = _facts(base), _facts(new)
    for what in {**before, **after}:
        if before.get(what, "") != after.get(what, ""):
            yield Difference(what, before.get(what) or "none", after.get(what) or "none")


def _facts(run: RunResults) -> dict[str, str]:
    used = {node for each in run.measurements if each.values for node in each.nodes}
    facts = {"benchmarks": ", ".join(each.name for each in run.benchmarks), "nodes": hostlist(used)}
    for field, what in NODE_FACTS.items():
        values = {getattr(node, field) for name, node in run.nodes.items() if name in used}
        facts[what] = "; ".join(sorted(str(value) for value in values if value))
    facts["image"] = "; ".join(sorted({each.image[:12] for each in run.measurements if each.image}))
    settings = {
        key: value for key, value in run.provenance.items() if key in ("version", "backend", "sources", "config")
    }
    return facts | dict(flatten(settings))


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Dotted names and their values."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        elif value not in (None, "", [], ()):
            yield f"{prefix}{key}", ", ".join(map(_spelling, value if isinstance(value, list | tuple) else [value]))


def _spelling(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
