"""While a run has jobs, a deploy stays with the snapshot that they measure, however the checkout has changed since.

People go on editing while they wait, and repeat the command after a lost connection.
"""

from collections.abc import Mapping

from clusterbench.config.keys.fetched import GitSource
from clusterbench.config.keys.settings import Settings
from clusterbench.deployment.preflight import DeployTarget
from clusterbench.node.format.plan import Plan, digest, encode
from clusterbench.rundir.tracker import Tracker
from clusterbench.sources.bundles import listed_in, local_digest

STAYING = (
    "The run has jobs, so it stays with its snapshot of the checkout.\n"
    "To measure later edits, deploy again once they have ended, or after `clusterbench cancel`."
)


def follows_checkout(settings: Settings) -> bool:
    return any(isinstance(source, GitSource) and source.follows_checkout for source in settings.files)


def snapshot_key(settings: Settings) -> str:
    """A digest of all that makes up the point's files, but for the state of the checkout."""
    sources = [
        (each.shown, each.model_dump(exclude={"git", "url"}), isinstance(each, GitSource) and each.side)
        for each in settings.fetched_files
    ]
    return digest(encode([local_digest(listed_in(settings)), sources]))


def running_plan(target: DeployTarget, labels: Mapping[str, str]) -> Plan | None:
    """The plan whose jobs measure a snapshot. None under other labels, which would name a commit that is not it."""
    previous = target.previous
    if not (previous and target.previous_index.snapshots and labels.items() <= previous.labels.items()):
        return None
    return previous if Tracker.current(target.directory, previous).live_jobs else None
