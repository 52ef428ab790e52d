"""Which switches each node hangs from, by `scontrol show topology`."""

import re
from collections import defaultdict
from collections.abc import Collection

from clusterbench.node.format.hostlist import expand


def switches_of(nodes: Collection[str], topology: str) -> dict[str, list[str]]:
    """By node: its leaf switch, then one for each level above. A block counts as a leaf."""
    levels: dict[int, dict[str, str]] = defaultdict(dict)
    for line in topology.splitlines():
        fields = dict(re.findall(r"(\w+)=(\S+)", line))
        if name := fields.get("SwitchName") or fields.get("BlockName"):
            for node in expand(fields.get("Nodes", "")):
                levels[int(fields.get("Level", 0))].setdefault(node, name)
    return {
        node: [levels[level][node] for level in sorted(levels) if node in levels[level]]
        for node in nodes
        if node in levels.get(0, ())
    }
