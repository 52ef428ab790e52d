"""Why a deploy does not reuse what an earlier one has measured."""

from collections.abc import Iterator, Mapping
from typing import Any

from clusterbench.analysis.provenance import flatten
from clusterbench.deployment.preflight import DeployTarget
from clusterbench.deployment.publishing import Draft
from clusterbench.deployment.shipping import DryRunShipper

# The keys whose change measures anew.
MEASURED_KEYS = {
    *("command", "activate", "build", "prepare", "service", "before", "after", "env", "warmup", "workdir", "vars"),
    *("params", "cases", "exclude", "constraints", "files", "templates", "watch", "image", "dataset", "mounts"),
    *("mpi", "slots", "setup", "runtime", "each_node", "each_pair", "compare", "chosen", "against", "needs"),
}
HARDWARE_KEYS = {f"slurm.{key}" for key in ("partition", "clusters", "gpus", "cpus", "exclusive", "options")}
FILES = "the content of `files` or `templates`"


def differences(target: DeployTarget, draft: Draft, shipper: DryRunShipper) -> Iterator[str]:
    """From the last deploy, in the config and in what it names."""
    previous, plan, outside = target.previous, draft.plan, target.previous_index.outside
    assert previous
    yield from (f"`{key}`" for key in changed_keys(previous.config, plan.config, MEASURED_KEYS | HARDWARE_KEYS))
    if outside and not set(shipper.bundles) <= set(target.previous_index.bundles):
        yield FILES
    if not plan.images.keys() <= previous.images.keys():
        yield "the image"
    yield from (path for path, now in shipper.watched.items() if outside and outside.watched.get(path, now) != now)
    if previous.backend != plan.backend:
        yield "the backend"
    elif previous.hardware != plan.hardware:
        yield "the allocation's partition, CPUs or GPUs"
    if previous.name != plan.name:
        yield "the name"


def changed_keys(old: Mapping[str, Any], new: Mapping[str, Any], wanted: set[str]) -> list[str]:
    """Those of the wanted keys that differ, at the top or in a benchmark of the suite."""
    layers = [(old, new)]
    layers += [(old.get("benchmarks", {}).get(name, {}), own) for name, own in new.get("benchmarks", {}).items()]
    names = {name for before, after in layers for name, _ in set(flatten(before)) ^ set(flatten(after))}
    return sorted(key for key in wanted if any(f"{name}.".startswith(f"{key}.") for name in names))
