"""A job for pairs takes many nodes: which it should ask for, and which are out of its reach."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from clusterbench.node.batch.system import Refused
from clusterbench.node.format.hostlist import expand
from clusterbench.node.format.plan import Placement
from clusterbench.node.format.rounds import RoundNotes
from clusterbench.rundir.index import Pair
from clusterbench.rundir.tracker import Tracker
from clusterbench.schedulers.scheduler import Job
from clusterbench.wording import hostlist


class Choice(NamedTuple):
    nodes: frozenset[str]
    is_free: bool  # a job could start on them now


def pairs_left(tracker: Tracker, pool: str) -> list[Pair]:
    pairs = (tracker.index.tasks[name].pair for name, tally in tracker.pools[pool].items() if tally.left)
    return [pair for pair in pairs if pair]


def choose_nodes(tracker: Tracker, pool: str, avoid: Collection[str] = ()) -> Choice:
    """Those of the unfinished pairs that are free; if none is, those of all that may become so. Raises Refused."""
    plan, scheduler, pairs = tracker.plan, tracker.scheduler, pairs_left(tracker, pool)
    needed = {node for pair in pairs for node in pair}
    unusable = dict.fromkeys(avoid, "not answering") | scheduler.unusable_nodes(plan)
    usable = needed - unusable.keys()
    for offered, is_free in (usable & scheduler.idle_nodes(plan), True), (usable, False):
        chosen: set[str] = set()
        for pair in filter(offered.issuperset, pairs):
            if len(chosen) + sum(node not in chosen for node in pair) <= plan.pools[pool].max_nodes:
                chosen.update(pair)
        if chosen:
            return Choice(frozenset(chosen), is_free)
    states = " or ".join(sorted({unusable[node] for node in needed - usable}))
    raise Refused(f"the pairs that are left need {hostlist(needed - usable)} ({states})")


def absent_nodes(tracker: Tracker) -> frozenset[str]:
    """The nodes that the steering should not wait for. Call it after a listing that succeeded."""
    absent: set[str] = set()
    for benchmark in (each for each in tracker.index.benchmarks if each.placement is Placement.PAIR):
        from clusterbench.questions.registry import question_of  # it is slow to import

        for pool in set(tracker.index.recipes[benchmark.name]["pools"].values()).intersection(tracker.index.open_pools):
            if (present := _present(tracker, pool)) is not None:
                absent.update(node for node in question_of(benchmark).nodes if node not in present)
    return frozenset(absent)


def notes_of(tracker: Tracker, pool: str) -> RoundNotes:
    return tracker.directory.notes(replace(tracker.plan, pools={pool: tracker.plan.pools[pool]}))[pool]


def has_lost_its_worker(job: Job, notes: RoundNotes) -> bool:
    """A job that outlives its nodes goes on holding the others even when its worker's own node has died."""
    started = notes.get(job.name.round or notes.latest, "started")
    return job.phase == "running" and bool(started and job.nodes and started["nodes"] not in expand(job.nodes))


def _present(tracker: Tracker, pool: str) -> set[str] | None:
    """None while jobs come and go, and it cannot be told."""
    plan, jobs = tracker.plan, tracker.live_jobs
    if job := next((job for job in jobs if job.name.pool == pool and job.phase == "running"), None):
        notes = notes_of(tracker, pool)
        return set(expand(job.nodes)).difference(notes.about_nodes("avoid", job.name.round or notes.latest))
    if any(job.name.pool == pool or not job.is_pending for job in jobs):
        return None
    return tracker.scheduler.idle_nodes(plan)
