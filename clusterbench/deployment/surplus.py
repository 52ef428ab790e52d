"""Choosing what `clean` removes. Nothing here writes."""

from collections.abc import Sequence
from typing import NamedTuple

from clusterbench.hosts import operations
from clusterbench.node.format.image import Image
from clusterbench.node.format.plan import BUILDS, Plan
from clusterbench.run_results.extracts import replaceable_logs
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.inputs import bundles_of, files_of_image, past_bundles, past_plans
from clusterbench.rundir.tracker import Tracker
from clusterbench.workloads.registry import outputs_of


class StoredRun(NamedTuple):
    directory: RunDirectory
    plan: Plan


class Surplus(NamedTuple):
    paths: dict[str, list[str]]  # by kind, in the order in which to remove them. Some may not exist
    extracts: dict[str, bytes]  # by the path of the log that each replaces
    images: list[Image]
    configs: str  # of all plans that the folder has had, as text


def find_surplus(old: Sequence[StoredRun], kept: Sequence[StoredRun], current: StoredRun) -> Surplus:
    """Of sources and images, only those that some plan has named. So a deploy that is under way keeps its new ones."""
    root, runs = current.directory, [*old, *kept]
    bundles = {name for run in runs for name in past_bundles(*run)} - {
        name for run in kept for name in bundles_of(*run)
    }
    plans = [*past_plans(root), *(run.plan for run in runs)]
    used = {digest for run in kept for digest in run.plan.images}
    images = [(plan, image) for plan in plans for digest, image in plan.images.items() if digest not in used]
    # Shelving discards `Builds/`, so it is the current run's. The notes go first: without one, a worker builds anew.
    builds = sorted(root.names(BUILDS), key=lambda name: not name.endswith(".json")) if current in old else []
    paths = {
        "sources": [root.path(name) for name in sorted(bundles)],
        "images": sorted({root.path(name) for each in images for name in files_of_image(*each)}),
        "builds": [root.path(f"{BUILDS}/{name}") for name in builds],
        "logs": [],
    }
    extracts: dict[str, bytes] = {}
    for run in old:
        own, folders = _logs(*run)
        extracts |= own
        paths["logs"] += [*own, *folders]
    return Surplus(paths, extracts, [image for _, image in images], str([plan.config for plan in plans]))


def _logs(directory: RunDirectory, plan: Plan) -> tuple[dict[str, bytes], list[str]]:
    """The logs that can go, each with its extracts; and the folders with the own logs of a workload, as of Tensile."""
    tracker, results = Tracker(directory, plan, directory.index(plan)), directory.path(plan.layout.results)
    listing = directory.host.call(operations.names_in, results, list(tracker.tallies))
    logs = {
        task: {f"{results}/{task}/{name}" for name in own if name.endswith(".log")} for task, own in listing.items()
    }
    replaceable = replaceable_logs(tracker, outputs_of(plan)) if any(logs.values()) else ()
    extracts = {directory.path(log): data for log, data in replaceable}
    passed = [task for task, own in logs.items() if own <= extracts.keys()]
    return extracts, [directory.path(f"{plan.layout.logs}/{task}") for task in passed]
