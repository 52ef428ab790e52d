"""Writing a plan into the run directory, such that a deploy killed at any moment can simply be repeated."""

import contextlib
import json
import re
import secrets
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts import operations
from clusterbench.node.format.batches import BATCHES, Batch, batch_file
from clusterbench.node.format.plan import BUILDS, LEDGER, MANIFEST, MARKER, PROGRAMS, WORK, Plan, digest, encode
from clusterbench.node.format.profiles import PROFILES
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index
from clusterbench.rundir.tracker import Tracker

DELIVERED = "delivered.json"
SHELVING, TRASH = "Previous/.moving", "Previous/.trash"
HARMLESS = re.compile(rf"lost\+found|\.DS_Store|\.doctor-\w+|\.{re.escape(MARKER)}\.\w+\.tmp")


class Takeover(NamedTuple):
    changes_work: bool = False  # so the earlier plan's jobs must have ended
    batch: int = 0  # the number that the deploy takes, so that whoever steers the earlier plan notices


@dataclass(frozen=True)
class Draft:
    """All that a deploy is about to write."""

    plan: Plan
    index: Index
    files: dict[str, bytes]
    scripts: dict[str, str]
    takeover: Takeover


def index_file(index: Index) -> tuple[str, bytes]:
    data = index.encode()
    return f"Plans/{digest(data)}.index.json", data


def named(plan: Plan) -> Plan:
    return replace(plan, file=f"Plans/{digest(encode(replace(plan, file='')))}.json")


def check_ownership(directory: RunDirectory) -> None:
    try:
        names = directory.names()
    except NotADirectoryError:
        raise UsageError(f"{directory}: is a file; give a new or empty folder as RUN") from None
    strangers = [name for name in names if not HARMLESS.fullmatch(name)]
    if strangers and MARKER not in names and not directory.find_plan():
        raise UsageError(
            f"{directory}: holds files that are not a clusterbench run's ({', '.join(strangers[:3])}); give a new or "
            "empty folder as RUN"
        )


def identity(directory: RunDirectory, previous: Plan | None, is_dry_run: bool) -> tuple[str, int]:
    """The run's id and seed. They are written first and once, so two deploys at the same time make the same plan."""
    run_id, seed = (previous.run_id, previous.seed) if previous else (secrets.token_hex(8), secrets.randbelow(2**31))
    if not is_dry_run and not directory.create(MARKER, run_id=run_id, seed=seed) and not previous:
        with contextlib.suppress(ValueError, KeyError):  # nothing depends on a damaged one yet
            marker = json.loads(directory.read([MARKER])[MARKER])
            return marker["run_id"], marker["seed"]
    return run_id, seed


def require_no_jobs(directory: RunDirectory, plan: Plan) -> None:
    if not any(notes.latest for notes in directory.notes(plan).values()):
        return
    tracker = Tracker.of_jobs(directory, plan)
    if not tracker.poll(list_jobs=True):
        raise ClusterbenchError(f"cannot tell whether {directory} still has jobs ({tracker.listing_error}); try again")
    if tracker.live_jobs:
        raise ClusterbenchError(
            f"{directory}: the config, or what the cluster offers, has changed, but jobs of the earlier deploy are "
            "still queued or running; wait for them with `clusterbench run`, or end them with `clusterbench cancel`, "
            "then deploy again"
        )


def shelve(directory: RunDirectory, plan: Plan) -> str:
    """Move the results into `Previous/`, as a run directory of their own that `results` and `compare` can open."""
    directory.write({f"{SHELVING}/{name}": data for name, data in directory.read([plan.index, MANIFEST]).items()})
    return finish_shelving(directory) or ""


def finish_shelving(directory: RunDirectory) -> str | None:
    shelf = RunDirectory(directory.host, directory.path(SHELVING))
    if not (plan := shelf.find_plan()):
        return None
    destination = (
        f"Previous/{1 + max((int(name) for name in directory.names('Previous') if name.isdigit()), default=0):04d}"
    )
    layout = plan.layout
    parts = [layout.results, layout.final, layout.tasks, BATCHES, PROGRAMS, PROFILES, LEDGER, DELIVERED, MANIFEST]
    moves = {directory.path(part): shelf.path(part) for part in parts}
    # The compiler on the nodes may have changed, and a dead node may have left a working folder.
    directory.host.call(operations.discard, [directory.path(BUILDS), directory.path(WORK)], directory.path(TRASH))
    directory.host.call(operations.move, {**moves, shelf.root: directory.path(destination)})
    return destination


def publish(directory: RunDirectory, draft: Draft) -> None:
    """The manifest goes last, so until then the earlier plan stays in force."""
    plan, scripts, layout = draft.plan, draft.scripts, draft.plan.layout
    directory.host.call(operations.make_folders, [directory.path(name) for name in (layout.logs, layout.results)])
    directory.host.call(operations.write_changed, {directory.path(name): data for name, data in draft.files.items()})
    old_scripts = directory.read(list(scripts))
    directory.write(
        {name: text.encode() for name, text in scripts.items() if old_scripts.get(name) != text.encode()}, True
    )
    directory.note_path(plan.run_id)
    if (number := draft.takeover.batch) and not directory.create(batch_file(number), **vars(Batch(number + 1))):
        raise ClusterbenchError(
            f"{directory}: another command is steering it; let that finish, or cancel the run, then deploy again"
        )
    publish_plan(directory, plan)
    unused = set(directory.names(layout.tasks)) - draft.index.tasks.keys() - set(directory.names(layout.results))
    directory.host.call(operations.remove, [directory.path(f"{layout.tasks}/{name}") for name in unused])


def publish_plan(directory: RunDirectory, plan: Plan) -> None:
    fields = {"clusterbench": plan.clusterbench, "format_version": plan.format_version} | asdict(plan)
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items())
    manifest = f"{{\n{lines}\n}}\n".encode()
    directory.host.call(operations.write_changed, {directory.path(name): manifest for name in (plan.file, MANIFEST)})
