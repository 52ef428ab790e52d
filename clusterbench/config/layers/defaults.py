"""What a benchmark's question implies for its other keys."""

from typing import Any

from clusterbench.config.keys.settings import Settings
from clusterbench.config.keys.sweep import SEARCH_KEYS
from clusterbench.config.keys.validation import validate
from clusterbench.config.yaml.tree import Keys, from_plain, only, overlay

# Without a timeout, a pair that hangs would hold all of the job's nodes until its time limit.
FOR_PAIRS = {"mpi": {"nodes": "2"}, "timeout": "10m"}
FOR_COMPARISONS = {"repeats": {"max": "28"}}
# Where repeats cannot be automatic. It is enough for one lone change among 25 comparisons, even on one node.
FOR_PINNED_COMPARISONS = {"repeats": "10"}


def with_defaults(keys: Keys) -> Keys:
    """`keys` are all of one benchmark's."""
    if "each_pair" in keys:
        keys = _under(keys, "each_pair", FOR_PAIRS)
    if keys.get("compare") and not {"repeats", *SEARCH_KEYS} & keys.keys():
        settings = validate(Settings, only(keys, ["each_node", "each_pair"]), []) or Settings()
        keys = _under(
            keys, "compare", FOR_PINNED_COMPARISONS if settings.each_node or settings.each_pair else FOR_COMPARISONS
        )
    return keys


def _under(keys: Keys, cause: str, defaults: dict[str, Any]) -> Keys:
    tree = from_plain(defaults, keys[cause].origin)
    assert isinstance(tree, Keys)
    return overlay(tree, keys)
