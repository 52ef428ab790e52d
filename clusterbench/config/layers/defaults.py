"""What `each_pair` implies for a benchmark's other keys."""

from clusterbench.config.yaml.tree import Keys, from_plain, overlay

# Without a timeout, a pair that hangs would hold all of the job's nodes until its time limit.
DEFAULTS = {"mpi": {"nodes": "2"}, "timeout": "10m"}


def with_pair_defaults(keys: Keys) -> Keys:
    if "each_pair" not in keys:
        return keys
    defaults = from_plain(DEFAULTS, keys["each_pair"].origin)
    assert isinstance(defaults, Keys)
    return overlay(defaults, keys)
