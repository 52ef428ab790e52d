"""What a run's jobs held, by Slurm's log of ended jobs, and how much of it the ledger's commands used."""

from collections import Counter
from typing import NamedTuple

USED, WASTED = "while a command of the job ran", "held for nothing"


class Allocation(NamedTuple):
    nodes: list[str]
    start: float
    end: float


def node_seconds(allocations, executions, pause):
    """A suspended job still holds its nodes. A command that was cut off is taken to have had half of its `pause`."""
    counts, executions = Counter(), sorted(executions, key=lambda execution: execution.began)
    for nodes, start, end in allocations:
        used, reached = 0, start
        for execution in (each for each in executions if set(each.nodes) <= set(nodes)):
            ended = min(end, execution.began + (execution.seconds or pause / 2))
            used += max(0, ended - max(reached, execution.began))
            reached = max(reached, ended)
        counts.update({USED: len(nodes) * used, WASTED: len(nodes) * (end - start - used)})
    return counts
