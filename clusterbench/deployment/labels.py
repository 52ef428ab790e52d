"""Labels say what a run was of, such as a commit. A measurement keeps those that it was made under."""

import re
from collections.abc import Mapping

from clusterbench.deployment.preflight import DeployTarget
from clusterbench.errors import UsageError
from clusterbench.hosts import operations
from clusterbench.node.format.records import RECORDS
from clusterbench.rundir.index import EarlierLabels


def checked_labels(labels: Mapping[str, object]) -> dict[str, str]:
    """As text. An empty one is left out, since a CI variable such as the tag is often not set."""
    for name in labels:
        if not re.fullmatch(r"[^\W\d][\w.-]*", name):
            raise UsageError(
                f"'{name}' cannot name a label; start with a letter, and use only letters, digits, _, . and -"
            )
    return {name: str(value) for name, value in labels.items() if value not in ("", None)}


def earlier_labels(target: DeployTarget, labels: Mapping[str, str]) -> EarlierLabels:
    """What the index must remember, so that the new labels do not pass to measurements that exist already."""
    directory, previous = target.directory, target.previous
    if not previous or target.fresh:
        return {}
    earlier = target.previous_index.earlier_labels
    if not previous.labels or previous.labels == labels:
        return earlier
    results = previous.layout.results
    files = directory.host.call(operations.read_new, directory.path(results), directory.names(results), RECORDS, {})
    attempts = [(match[1], int(match[2])) for name in files if (match := re.match(r"([^/]+)/(\d+)-", name))]
    for task, latest_round in dict(sorted(attempts)).items():
        if task not in earlier or earlier[task][-1][0] < latest_round:
            earlier.setdefault(task, []).append((latest_round, previous.labels))
    return earlier
