"""Labels say what a run was of, such as a commit. A measurement keeps those that it was made under."""

import re
from collections.abc import Mapping

from clusterbench.deployment.preflight import DeployTarget
from clusterbench.errors import UsageError
from clusterbench.hosts import operations
from clusterbench.node.format.records import round_of
from clusterbench.rundir.index import EarlierLabels


def checked_labels(labels: Mapping[str, object]) -> dict[str, str]:
    """As text. An empty one is left out, since a CI variable such as the tag is often not set."""
    for name in labels:
        if not re.fullmatch(r"[^\W\d][\w.-]*", name):
            raise UsageError(
                f"'{name}' cannot name a label; start with a letter, and use only letters, digits, _, . and -"
            )
    return {name: str(value) for name, value in labels.items() if value not in ("", None)}


def earlier_labels(target: DeployTarget) -> EarlierLabels:
    """What the index must remember, to tell which measurements are reused, and under which labels they were made."""
    directory, previous = target.directory, target.previous
    if not previous or target.fresh:
        return {}
    earlier = {task: list(own) for task, own in target.previous_index.earlier_labels.items()}
    results = previous.layout.results
    for task, names in directory.host.call(operations.names_in, directory.path(results), target.started).items():
        latest_round = max((round_of(name) for name in names if re.match(r"\d+-(?!000-retry)", name)), default=0)
        last_round, labels = earlier[task][-1] if task in earlier else (0, {})
        if last_round < latest_round or (last_round and previous.labels and not labels):
            earlier.setdefault(task, []).append((latest_round, previous.labels))
    return earlier
