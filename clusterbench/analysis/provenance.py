"""What a run's numbers depend on besides the benchmark, and how that differs between two runs."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from clusterbench.config.keys.names import HIDDEN
from clusterbench.run_results.hardware import NODE_FACTS
from clusterbench.run_results.model import RunResults
from clusterbench.run_results.secrets import FINGERPRINTS
from clusterbench.wording import hostlist


class Difference(NamedTuple):
    what: str
    base: str
    new: str


def differences(base: RunResults, new: RunResults) -> Iterator[Difference]:
    before, after = _facts(base), _facts(new)
    for what in {**before, **after}:
        if before.get(what, "") != after.get(what, ""):
            yield Difference(what, before.get(what) or "none", after.get(what) or "none")
        elif HIDDEN in after.get(what, "") and (remark := _hidden_change(base, new, what)):
            yield Difference(what, before[what], f"{after[what]} ({remark})")


def _hidden_change(base: RunResults, new: RunResults, what: str) -> str:
    """About a setting that reads the same in both. Empty if its hidden part is the same too."""
    prints = [run.provenance.get(FINGERPRINTS, {}) for run in (base, new)]
    before, after = (each.get("settings", {}).get(what) for each in prints)
    if not (before or after) and not {"env", "args"} & set(what.split(".")):
        return ""  # a source's login, which is not stored and changes no value
    if not (before and after):
        return "cannot tell whether it changed: a report has no fingerprint of it"
    if prints[0]["key"] != prints[1]["key"]:
        return "cannot tell whether it changed: the reports were made under different keys"
    return "changed" if before != after else ""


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
