"""What each node was while it measured. A kernel or driver may change between two jobs of one run."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from clusterbench.node.format.records import Record
from clusterbench.run_results.model import Node

NODE_FACTS = {
    "cpu": "CPU",
    "cpu_count": "CPU count",
    "gpu": "GPU",
    "gpu_driver": "GPU driver",
    "kernel": "kernel",
    "runtime": "runtime",
}


class Hardware:
    def __init__(self) -> None:
        self._any_record: dict[str, Record] = {}  # by node
        self._counted: dict[str, dict[tuple[Any, ...], float]] = defaultdict(dict)  # node -> facts -> when first seen

    def add(self, record: Record, is_counted: bool) -> None:
        if "peer" in record:
            peer = record.get("node_list", "").rpartition(",")[2]
            self.add({**record["peer"], "node": peer, "started": record["started"]}, is_counted)
        self._any_record.setdefault(record["node"], record)
        if is_counted:
            seen, facts = self._counted[record["node"]], tuple(map(record.get, NODE_FACTS))
            seen[facts] = min(seen.get(facts, float("inf")), record["started"])

    def nodes(self) -> dict[str, Node]:
        """A fact that changed holds all of its values, in order."""
        return {
            node: Node(**{fact: _joined(values) for fact, values in self._values(node).items() if values})
            for node in self._any_record
        }

    def changes(self) -> Iterator[str]:
        for node in self._counted:
            for fact, values in self._values(node).items():
                if len(values) > 1 and fact != "runtime":  # a suite may well use two runtimes
                    change = f"{NODE_FACTS[fact]} of {node} changed during the run: {', then '.join(map(str, values))}"
                    yield f"the {change}; if that can matter, measure again with --fresh"

    def _values(self, node: str) -> dict[str, list[Any]]:
        seen = self._counted.get(node) or {tuple(map(self._any_record[node].get, NODE_FACTS)): 0}
        columns = zip(*sorted(seen, key=seen.__getitem__), strict=True)
        return {
            fact: list(dict.fromkeys(filter(None, column))) for fact, column in zip(NODE_FACTS, columns, strict=True)
        }


def _joined(values: list[Any]) -> Any:
    return "; ".join(values) if isinstance(values[0], str) else values[-1]
