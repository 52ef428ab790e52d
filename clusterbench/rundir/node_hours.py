"""What a run has cost."""

from collections import defaultdict

from clusterbench.node.format.records import Record


class NodeHours:
    """A node counts from a job's start to its last record, and only once however many jobs share it."""

    def __init__(self) -> None:
        self._spans: dict[tuple[str, str, int], tuple[float, float]] = {}  # by nodes, job and round

    def add(self, record: Record, round_number: int) -> None:
        key = record.get("node_list") or record["node"], record.get("job", ""), round_number
        start = record.get("job_started") or record["started"]
        end = record.get("ended") or record["started"] + record.get("seconds", 0)
        earlier = self._spans.get(key, (start, end))
        self._spans[key] = min(start, earlier[0]), max(end, earlier[1])

    def total(self) -> float:
        seconds, counted_until = 0.0, defaultdict[str, float](float)
        for (nodes, *_), (start, end) in sorted(self._spans.items(), key=lambda item: item[1]):
            for node in nodes.split(","):
                seconds += max(0, end - max(start, counted_until[node]))
                counted_until[node] = max(end, counted_until[node])
        return seconds / 3600
