"""A run directory, on whichever host it is."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.format.batches import BATCHES, Batch, batch_file, batch_numbers
from clusterbench.node.format.plan import FORMAT_VERSION, MANIFEST, MARKER, Plan, digest
from clusterbench.node.format.rounds import RoundNotes
from clusterbench.rundir.index import Index
from clusterbench.schedulers.registry import SCHEDULERS
from clusterbench.schedulers.scheduler import Scheduler
from clusterbench.version import __version__

PATHS = "Rounds/.paths"
LOCAL_FILE_SYSTEMS = {"ext2/ext3", "ext4", "xfs", "btrfs", "zfs", "tmpfs", "overlayfs", "f2fs"}


@dataclass(frozen=True)
class RunDirectory:
    """All names are relative to the run directory."""

    host: Host
    root: str

    def __str__(self) -> str:
        return f"{self.host.name}:{self.root}" if self.host.name else self.root

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def names(self, folder: str = "") -> list[str]:
        return self.host.call(operations.names, self.path(folder))

    def read(self, names: Sequence[str], start: int = 0) -> dict[str, bytes]:
        found = self.host.call(operations.read, [self.path(name) for name in names], start)
        return {name: found[self.path(name)] for name in names if self.path(name) in found}

    def read_folder(self, folder: str, suffix: str) -> dict[str, bytes]:
        """Its files with that suffix, by their own names."""
        found = self.host.call(operations.read_new, self.root, [folder], suffix, {})
        return {name.rpartition("/")[2]: data for name, data in found.items()}

    def write(self, files: Mapping[str, bytes], executable: bool = False) -> None:
        self.host.call(operations.write, {self.path(name): data for name, data in files.items()}, executable)

    def create(self, name: str, **content: object) -> bool:
        """Write a small JSON file unless it exists. True if this call wrote it."""
        data = json.dumps({**content, "token": os.urandom(16).hex()}).encode()
        return self.host.call(operations.create, self.path(name), data)

    def shelves(self) -> list["RunDirectory"]:
        """The runs that have been set aside, the oldest first."""
        names = sorted((name for name in self.names("Previous") if name.isdecimal()), key=int)
        return [RunDirectory(self.host, self.path(f"Previous/{name}")) for name in names]

    def find_plan(self) -> Plan | None:
        """None where no deploy has finished yet."""
        found = self.read([MANIFEST, MARKER])
        data = found.get(MANIFEST)
        if data is None and MARKER in found and self._has_results():
            raise self._damage("is missing")
        if data is None or not (b'"clusterbench"' in data or MARKER in found):
            return None
        try:
            if (version := json.loads(data)["format_version"]) > FORMAT_VERSION:
                raise UsageError(
                    f"{self}/{MANIFEST}: has format version {version}, newer than the {FORMAT_VERSION} that "
                    f"clusterbench {__version__} reads; upgrade clusterbench"
                )
            return Plan.decode(data)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise self._damage(f"is damaged ({error if data else 'it is empty'})") from None

    def _latest_copy(self) -> str | None:
        """The manifest's latest copy."""
        newest_first = self.host.call(operations.run, ["ls", "-t", self.path("Plans")])[1].split()
        return next((f"Plans/{name}" for name in newest_first if re.fullmatch(r"\w+\.json", name)), None)

    def _has_results(self) -> bool:
        copies = self.read([copy]) if (copy := self._latest_copy()) else {}
        names = [name for data in copies.values() for name in self.names(Plan.decode(data).layout.results)]
        return any(not name.startswith(".") for name in names)

    def _damage(self, fault: str) -> ClusterbenchError:
        copy = self._latest_copy()
        remedy = f"restore it from its latest copy: cp {copy} {MANIFEST}" if copy else "restore it from a backup"
        return ClusterbenchError(f"{self}/{MANIFEST}: {fault}; no measurement is lost; {remedy}")

    def plan(self) -> Plan:
        if plan := self.find_plan():
            return plan
        raise UsageError(
            f"{self}: is not a run directory; check the path, or run `clusterbench deploy CONFIG RUN` first"
        )

    def index(self, plan: Plan) -> Index:
        """With all of the plan's batches."""
        try:
            index = Index.decode(self.read([plan.index])[plan.index])
        except (ValueError, TypeError, KeyError):
            raise ClusterbenchError(f"{self}/{plan.index}: is missing or damaged; restore it from a copy") from None
        self.add_batches(plan, index)
        return index

    def add_batches(self, plan: Plan, index: Index, at_least: int = 0) -> bool:
        """Add those that the index lacks. False if one is a later deploy's. `at_least` is known to exist."""
        latest = max([at_least, *batch_numbers(self.names(BATCHES))]) if plan.first_batch else 0
        files = [batch_file(number) for number in range(index.batches + 1, latest + 1)]
        found, is_current = self.read(files) if files else {}, True
        for name in takewhile(found.__contains__, files):  # one may show up late, and the others must wait for it
            try:
                batch = Batch.decode(found[name])
                if batch.first_batch == plan.first_batch:
                    index.add(batch)
            except (ValueError, TypeError, KeyError):
                raise ClusterbenchError(f"{self}/{name}: is damaged; restore it from a copy") from None
            index.batches += 1
            is_current = is_current and batch.first_batch <= plan.first_batch
        return is_current

    def notes(self, plan: Plan) -> dict[str, RoundNotes]:
        """By pool."""
        files: dict[str, dict[str, bytes]] = {pool: {} for pool in plan.pools}
        for name, data in self.host.call(operations.read_new, self.path("Rounds"), list(files), ".json", {}).items():
            pool, _, note = name.partition("/")
            files[pool][note] = data
        return {pool: RoundNotes(own) for pool, own in files.items()}

    def tag(self, run_id: str) -> str:
        """For job names. The path is in it, so that a copy of a run is not taken for the original."""
        return digest(os.fsencode(run_id + self.root))[:10]

    def note_path(self, run_id: str) -> None:
        """Record the path by which jobs are named, so that they are still found if the folder is moved."""
        self.host.call(operations.write_changed, {self.path(f"{PATHS}/{self.tag(run_id)}"): os.fsencode(self.root)})

    def _tags(self, run_id: str) -> list[str]:
        """Also those of earlier paths. If the run is still at one of them, this is a copy, and leaves that out."""
        own = self.tag(run_id)
        paths = self.read([f"{PATHS}/{tag}" for tag in self.names(PATHS) if tag != own and tag.isalnum()])
        earlier = [RunDirectory(self.host, os.fsdecode(path)) for path in paths.values()]
        return [own, *(place.tag(run_id) for place in earlier if not place._holds(run_id))]

    def _holds(self, run_id: str) -> bool:
        try:
            return run_id.encode() in self.read([MARKER]).get(MARKER, b"")
        except PermissionError:  # a copy of somebody else's run
            return True

    def scheduler(self, backend: str, run_id: str = "") -> Scheduler:
        return SCHEDULERS[backend](self.host, self.root, self._tags(run_id) if run_id else [])

    def delay(self, plan: Plan) -> float:
        """How many seconds late a node's files may show up here."""
        kind = self.host.call(operations.run, ["stat", "--file-system", "--format=%T", self.root])[1].strip()
        return 0 if not SCHEDULERS[plan.backend].is_cluster or kind in LOCAL_FILE_SYSTEMS else plan.fs_delay
