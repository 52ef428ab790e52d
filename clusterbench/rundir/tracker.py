"""How far a run has come: from its records, and from the scheduler's list of jobs."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from clusterbench.hosts import operations
from clusterbench.node.format.plan import Plan, Task
from clusterbench.node.format.records import RECORDS, Record
from clusterbench.node.format.rounds import RoundNotes
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index, measurements_in
from clusterbench.rundir.tally import TaskProgress, tally_of
from clusterbench.schedulers.scheduler import Job

MOST_AT_ONCE = 50_000  # measurements


class Tracker:
    """A poll reads only what is new, most often in one round trip, and never looks at a finished task again."""

    def __init__(self, directory: RunDirectory, plan: Plan, index: Index) -> None:
        self.directory, self.index = directory, index
        self.plan = replace(plan, tasks=[])  # its tasks are to include those of the batches
        self.scheduler = directory.scheduler(plan.backend, plan.run_id)
        self.tallies: dict[str, TaskProgress] = {}
        self.pools: dict[str, dict[str, TaskProgress]] = defaultdict(dict)
        self.total = self.left = 0  # measurements
        self._versions: dict[str, str] = {}  # by task
        self._track([*plan.tasks, *index.added])
        self.may_be_replaced = False  # another deploy has begun since this plan was read
        self.jobs: list[Job] = []  # as last listed
        self.listing_error = ""  # if the last listing failed
        self._files: dict[str, dict[str, bytes]] = defaultdict(dict)  # of unfinished tasks

    @classmethod
    def current(cls, directory: RunDirectory, plan: Plan) -> "Tracker":
        """One that is up to date. It asks the scheduler only if that matters, so a finished run opens anywhere."""
        tracker = cls(directory, plan, directory.index(plan))
        tracker.poll(list_jobs=False)
        if not tracker.is_finished and any(notes.latest for notes in directory.notes(plan).values()):
            tracker.poll(list_jobs=True)
        return tracker

    @classmethod
    def of_jobs(cls, directory: RunDirectory, plan: Plan) -> "Tracker":
        """One that follows only the jobs, and reads no records."""
        return cls(directory, replace(plan, tasks=[], first_batch=0), Index())

    @property
    def is_finished(self) -> bool:
        """All that is planned is measured, and nothing more will be planned."""
        return not self.left and not self.index.open_pools

    @property
    def live_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.is_live]

    def add_batches(self, at_least: int = 0) -> None:
        known = len(self.index.added)
        if not self.directory.add_batches(self.plan, self.index, at_least):
            self.may_be_replaced = True
        self._track(self.index.added[known:])

    def _track(self, tasks: list[Task]) -> None:
        self.plan.tasks.extend(tasks)
        for task in tasks:
            tally = TaskProgress(left=measurements_in(self.index.tasks[task.name].groups))
            self.tallies[task.name] = self.pools[task.pool][task.name] = tally
            self._versions[task.name] = task.version
            self.total += tally.left
            self.left += tally.left

    def forget(self, tasks: Iterable[str]) -> None:
        """Read these tasks anew, finished or not."""
        for name in tasks:
            self._set(name, TaskProgress(left=measurements_in(self.index.tasks[name].groups)))
            self._files.pop(name, None)
        self.poll(list_jobs=False)

    def _set(self, task: str, tally: TaskProgress) -> None:
        self.left += tally.left - self.tallies[task].left
        vars(self.tallies[task]).update(vars(tally))  # in place, since `pools` shares it

    def poll(self, list_jobs: bool) -> bool:
        """True if `jobs` is now up to date. A listing that fails changes nothing."""
        self.add_batches()
        argv = self.scheduler.listing(self.plan) if list_jobs else []
        first, *others = self._portions()
        listing = self._read(first, argv)
        for tasks in others:
            self._read(tasks, [])
        if listing:
            status, output, error = listing
            self.listing_error = (error.strip().rpartition("\n")[2] or f"exit status {status}") if status else ""
            if not status:
                self.jobs = self.scheduler.parse(output)
        return bool(listing) and not self.listing_error

    def _portions(self) -> list[list[str]]:
        """The unfinished tasks, in lots whose records fit into memory with ease."""
        portions: list[list[str]] = [[]]
        size = 0
        for name, tally in self.tallies.items():
            if tally.left:
                if size >= MOST_AT_ONCE:
                    portions.append([])
                    size = 0
                portions[-1].append(name)
                size += tally.left
        return portions

    def _read(self, tasks: list[str], argv: list[str]) -> tuple[int, str, str] | None:
        """Run `argv`, if there is one, and then read these tasks' new records. Returns what `argv` gave."""
        offsets = {f"{task}/{name}": len(data) for task, files in self._files.items() for name, data in files.items()}
        results = self.directory.path(self.plan.layout.results)
        listing, news = self.directory.host.call(operations.poll, argv, results, tasks, RECORDS, offsets)
        changed = set()
        for path, data in news.items():
            task, _, name = path.partition("/")
            # Only whole lines: the rest of one may be on its way, and NFS shows what has not arrived as zeros.
            if whole := data[: data.rfind(b"\n") + 1]:
                self._files[task][name] = self._files[task].get(name, b"") + whole
                changed.add(task)
        for task in changed:
            self._set(task, tally_of(self.index.tasks[task].groups, self._versions[task], self._files[task]))
            if not self.tallies[task].left:
                del self._files[task]
        return listing

    def next_round(self, pool: str, notes: RoundNotes) -> int:
        """Attempts sort by their round, and a task may have come here from a pool with more rounds behind it."""
        return 1 + max([notes.latest, *(tally.latest_round for tally in self.pools[pool].values())])

    def running(self) -> list[Record]:
        """The measurements in progress. One whose worker has gone is waiting for the next round instead."""
        rounds = {(job.name.pool, job.name.round) for job in self.live_jobs if not job.is_pending}
        return [
            record
            for task in self.plan.tasks
            for number, record in self.tallies[task.name].in_progress
            if (task.pool, number) in rounds or (task.pool, 0) in rounds
        ]

    def failures(self) -> Counter[str]:
        return Counter(record.get("reason", "") for tally in self.tallies.values() for record in tally.failures)

    def seconds_left(self) -> float | None:
        """An estimate, from the pace of the latest round."""
        finishes = [finish for tally in self.tallies.values() for finish in tally.finishes]
        if not finishes or not self.left or self.index.open_pools:
            return None
        latest = max(number for number, *_ in finishes)
        _, starts, ends, counts = zip(*(finish for finish in finishes if finish[0] == latest), strict=True)
        return float((max(ends) - min(starts)) / sum(counts) * self.left)
