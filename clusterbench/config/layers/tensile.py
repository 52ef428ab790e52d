"""A Tensile config holds only the problems. How to run its shards comes from defaults, site files and `--set`."""

import re

import yaml

from clusterbench.config.keys.sweep import SweepKeys
from clusterbench.config.yaml.tree import Keys, Origin, from_plain, nested, only, without
from clusterbench.shipped import shipped

OWN_KEYS = {"BenchmarkProblems", "GlobalParameters", "ProblemType"}
INAPPLICABLE_KEYS = [
    *(SweepKeys.model_fields.keys() - {"vars", "tags"}),
    "benchmarks",
    "repeats",
    "each_node",
    "each_pair",
    "mpi",
    "dataset",
]


def is_config(document: yaml.Node) -> bool:
    return isinstance(document, yaml.MappingNode) and any(str(key.value) in OWN_KEYS for key, _ in document.value)


def defaults() -> Keys:
    image = {"build": "tensile", "name": "tensile-tuning-cluster-executable:TEST"}
    return nested(["image"], from_plain(image, Origin("the default Tensile image", shipped("docker"))))


def adapted(keys: Keys, problems: list[str]) -> Keys:
    """Without the keys that do not apply, and by default with one slot for each GPU."""
    for key, value in only(keys, INAPPLICABLE_KEYS).items():
        problems.append(f"{value.origin}: '{key}' does not apply to a Tensile config; remove it")
    request = keys.get("slurm")
    if isinstance(request, Keys) and (count := re.fullmatch(r"(?:.+:)?([1-9]\d*)", str(request.get("gpus")))):
        keys.setdefault("slots", from_plain(count[1], request["gpus"].origin))
    return without(keys, INAPPLICABLE_KEYS)
