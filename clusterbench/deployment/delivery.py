"""A run is delivered once an attached deploy has found it whole and reported it.

Whoever then deploys the very same again wants new numbers, or has changed something that we cannot see.
"""

import json
import shlex

from clusterbench.deployment.preflight import DeployTarget
from clusterbench.deployment.publishing import DELIVERED, Draft
from clusterbench.errors import UsageError
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index

MOST_NODE_HOURS = 1  # that a deploy spends again unasked


def mark_delivered(directory: RunDirectory, node_hours: float) -> None:
    directory.write({DELIVERED: json.dumps({"node_hours": node_hours}).encode()})


def delivered_cost(target: DeployTarget, draft: Draft) -> float | None:
    """The node-hours of the delivered run, if the draft only repeats that."""
    previous, earlier = target.previous, target.previous_index
    if not previous or target.fresh or not (note := target.directory.read([DELIVERED])):
        return None
    before, now = previous.labels.items(), draft.plan.labels.items()
    only_annotates = before < now or before > now
    is_same = (previous.config, earlier.references) == (draft.plan.config, draft.index.references)
    if only_annotates or not is_same or _groups(earlier) != _groups(draft.index):
        return None
    return float(json.loads(note[DELIVERED])["node_hours"])


def repeating(directory: RunDirectory, cost: float, dry_run: bool) -> str:
    """Says that a delivered run is measured anew. Raises UsageError if that would cost too much."""
    if cost <= MOST_NODE_HOURS:
        return "Nothing is reused: the run was delivered, and nothing that can be seen has changed since."
    address = shlex.quote(str(directory))
    refusal = (
        f"{directory}: was delivered, and nothing that can be seen has changed; to spend another {cost:,.1f} "
        f"node-hours on new numbers add --fresh, and for the old ones use `clusterbench results {address}`"
    )
    if dry_run:
        return f"A deploy would stop: {refusal}"
    raise UsageError(refusal)


def _groups(index: Index) -> set[str]:
    return {group.key + task.pin for _, task in index.planned() for group in task.groups}
