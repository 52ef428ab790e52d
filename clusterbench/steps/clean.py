"""Freeing what finished runs no longer need."""

import re
import shlex
from dataclasses import dataclass
from os.path import dirname

from clusterbench.deployment.publishing import SHELVING
from clusterbench.deployment.surplus import StoredRun, Surplus, find_surplus
from clusterbench.errors import ClusterbenchError, UsageError, some
from clusterbench.hosts import operations
from clusterbench.node.format.plan import MANIFEST, Plan
from clusterbench.progress import SILENT, Progress
from clusterbench.run_results.saved_output import extracts_file
from clusterbench.rundir.address import Address, Ssh, open_run
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.inputs import CLEANED
from clusterbench.rundir.tracker import Tracker
from clusterbench.supervision.status import summarise


@dataclass(frozen=True)
class Cleaning:
    """What was freed, or under `dry_run` would be."""

    run: str
    freed: dict[str, int]  # bytes, for those of sources, images, builds and logs of which any were removed
    tags: list[str]  # removed from this machine's container engine
    cleaned: int  # runs
    kept: int
    is_unfinished: bool  # the current run, which is then kept whatever `keep` says


def clean(
    run: Address | RunDirectory,
    *,
    keep: int = 1,
    dry_run: bool = False,
    ssh: Ssh | None = None,
    progress: Progress = SILENT,
) -> Cleaning:
    """Remove the images, sources, builds and logs of passed measurements, of all but the last `keep` runs.

    The runs are those in `Previous/`, and then the current one. All of their values stay.
    """
    if keep < 0:
        raise UsageError(f"--keep: {keep} is negative; give the number of runs to leave whole, or 0 for none")
    with open_run(run, ssh, progress) as directory:
        current = StoredRun(directory, _own_plan(directory))
        activity = _activity(directory, current.plan)
        tracker = Tracker.current(directory, current.plan)
        _require_no_jobs(tracker)
        is_unfinished = summarise(tracker).state != "finished"
        runs = [*(StoredRun(each, plan) for each in directory.shelves() if (plan := each.find_plan())), current]
        cleaned = max(0, len(runs) - max(keep, is_unfinished))
        surplus = find_surplus(runs[:cleaned], runs[cleaned:], current)
        sizes = _sizes(directory, surplus, progress)
        if not dry_run:
            # Reading the logs may have taken long.
            _require_no_jobs(tracker)
            if _activity(directory, current.plan) != activity:
                raise ClusterbenchError(
                    f"{directory}: was deployed or run meanwhile, so nothing is removed; clean it once that has ended"
                )
            _remove(directory, surplus, list(sizes))
        freed = {
            kind: max(0, sum(sizes[path] - len(surplus.extracts.get(path, b"")) for path in paths if path in sizes))
            for kind, paths in surplus.paths.items()
            if not sizes.keys().isdisjoint(paths)
        }
        tags = []
        if surplus.images:
            from clusterbench.images.tags import remove_tags  # Docker's SDK is slow to import

            tags = remove_tags(surplus.images, surplus.configs, dry_run, progress)
        return Cleaning(str(directory), freed, tags, cleaned, len(runs) - cleaned, is_unfinished)


def _own_plan(directory: RunDirectory) -> Plan:
    if directory.read([f"{SHELVING}/{MANIFEST}"]):
        raise ClusterbenchError(
            f"{directory}: a deploy has begun to set its results aside; finish or repeat that first"
        )
    plan, shelf = directory.plan(), re.fullmatch(r"(.+)/Previous/\d+", directory.root)
    if shelf and (owner := RunDirectory(directory.host, shelf[1])).find_plan():
        raise UsageError(f"{directory}: shares its sources and images with {owner}; clean that, and choose with --keep")
    return plan


def _activity(directory: RunDirectory, plan: Plan) -> object:
    """It changes with a deploy, and with each round that is ordered."""
    rounds = {pool: notes.latest for pool, notes in directory.notes(plan).items()}
    return directory.read([MANIFEST, f"{SHELVING}/{MANIFEST}"]), directory.shelves(), rounds


def _require_no_jobs(tracker: Tracker) -> None:
    directory, address = tracker.directory, shlex.quote(str(tracker.directory))
    if not tracker.poll(list_jobs=True):
        if tracker.is_finished and tracker.scheduler.is_absent(tracker.listing_error):
            return  # an archived run; were there a job somewhere, it would have nothing to measure
        raise ClusterbenchError(
            f"{directory}: cannot tell whether it has jobs ({tracker.listing_error}); try again on the "
            "machine that runs or submits them"
        )
    if tracker.live_jobs:
        raise ClusterbenchError(
            f"{directory}: has jobs that are queued or running; wait for them with `clusterbench run {address}`, or "
            f"end them with `clusterbench cancel {address}`"
        )


def _sizes(directory: RunDirectory, surplus: Surplus, progress: Progress) -> dict[str, int]:
    """Of the paths that exist and lie in the run directory itself."""
    sizes = directory.host.call(operations.removable_bytes, [path for own in surplus.paths.values() for path in own])
    if linked := sorted({dirname(path) for path, size in sizes.items() if size is None}):
        progress.warn(f"nothing is removed from {some(linked)}, since a link leads there")
    return {path: size for path, size in sizes.items() if size is not None}


def _remove(directory: RunDirectory, surplus: Surplus, paths: list[str]) -> None:
    """It may be killed at any step: all that stands in for a file is on disk before that file goes."""
    logs = [path for path in paths if path in surplus.extracts]
    stand_ins = {directory.path(CLEANED): b""} if paths else {}
    stand_ins |= {extracts_file(log): surplus.extracts[log] for log in logs}
    directory.host.call(operations.write, stand_ins)
    directory.host.call(operations.sync_folders, sorted(set(map(dirname, stand_ins))))
    directory.host.call(operations.remove, paths)
