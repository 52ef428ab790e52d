"""Starting a run or attaching to it, and saying how it can go on if it stops short."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable

from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.node.format.rounds import RoundNotes
from clusterbench.progress import Progress
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.inputs import require_inputs
from clusterbench.rundir.ledger import SPENT, Ledger
from clusterbench.rundir.tracker import Tracker
from clusterbench.supervision.background import steer_in_background
from clusterbench.supervision.jobs import cancel_run, list_jobs, remove_leftovers
from clusterbench.supervision.remeasuring import Chosen, failed, needed_again, outdated, set_aside
from clusterbench.supervision.supervisor import Replaced, Supervisor
from clusterbench.wording import counted

MOST_PASSES = 3  # another follows each one during which a program was replaced


def measure(
    directory: RunDirectory,
    progress: Progress,
    *,
    detach: bool = False,
    retry_failed: bool = False,
    cancel_on_interrupt: bool = False,
    on_wait: Callable[[], object] = lambda: None,
) -> Tracker:
    """`on_wait` is called as the wait for the jobs begins."""
    for passes_left in reversed(range(MOST_PASSES)):
        plan = directory.plan()
        tracker = Tracker(directory, plan, directory.index(plan))
        try:
            supervisor = _start(Supervisor(tracker, progress), tracker, retry_failed, progress)
            if not detach and (not tracker.is_finished or tracker.live_jobs):
                on_wait()
                supervisor.follow()
        except Replaced:
            progress.say("The run has been deployed again; going on with the new plan.")
            return measure(directory, progress, detach=detach, cancel_on_interrupt=cancel_on_interrupt, on_wait=on_wait)
        except KeyboardInterrupt:
            _interrupted(tracker, cancel_on_interrupt or not tracker.scheduler.has_queue, progress)
            raise
        if detach or supervisor.stopped or not passes_left or not outdated(tracker):
            break
        retry_failed, on_wait = False, lambda: None
    remove_leftovers(tracker)
    _report_obstacles(supervisor, tracker, detach, progress)
    needs_attending = plan.first_batch or any(pool.needs or pool.is_later for pool in plan.pools.values())
    if detach and needs_attending and not (tracker.is_finished or supervisor.stopped.keys() == plan.pools.keys()):
        steer_in_background(directory, plan, progress)
    return tracker


def _start(supervisor: Supervisor, tracker: Tracker, retry_failed: bool, progress: Progress) -> Supervisor:
    # Read the notes before listing the jobs. A round that another command starts meanwhile then shows in one of them.
    notes = tracker.directory.notes(tracker.plan)
    tracker.poll(list_jobs=False)
    again = outdated(tracker)
    if not (retry_failed or again):
        supervisor.steer()
    if tracker.is_finished and not (retry_failed or again):
        progress.say(f"Nothing to run: all is measured ({counted(tracker.total, 'measurement')}).")
        tracker.poll(list_jobs=True)  # a job that lingers would hold its nodes until its time limit
        return supervisor
    if not tracker.plan.code:
        raise UsageError(
            f"{tracker.directory}: an earlier release deployed it; deploy again, which reuses what is measured"
        )
    list_jobs(tracker, progress)
    tracker.directory.note_path(tracker.plan.run_id)
    busy = supervisor.attach(notes)
    if busy and retry_failed:
        raise ClusterbenchError(f"{tracker.directory}: still has jobs; use --retry-failed once they have ended")
    if busy:
        progress.say("Attached to the jobs that the run already has.")
    supervisor.launcher.new_files = {} if busy else _reopen(tracker, again, retry_failed, notes, progress)
    supervisor.steer()
    for pool, tallies in tracker.pools.items():
        if pool not in busy and any(tally.left for tally in tallies.values()) and supervisor.may_start(pool):
            supervisor.launcher.start(pool, notes[pool])
    supervisor.launcher.submit_due()
    return supervisor


def _reopen(
    tracker: Tracker, again: Chosen, retry_failed: bool, notes: dict[str, RoundNotes], progress: Progress
) -> dict[str, list[str]]:
    """Returns the new files, by pool."""
    failures: Chosen = {}
    if retry_failed:
        failures, count = failed(tracker)
        progress.say(f"Retrying {counted(count, 'failed measurement')}.")
    if Ledger(tracker).is_spent():  # nothing would take the place of what is set aside
        if retry_failed:
            progress.warn(f"nothing is retried, since {SPENT}")
        return {}
    again = needed_again(tracker, again | failures, notes) | again
    told = [item for item in again.items() if item[0] not in failures]
    for reason, count in Counter(reason for (_, group), reason in told for _ in group.points).items():
        progress.say(f"Measuring {count:,} again, since {reason}.")
    again |= failures
    if again or tracker.left:
        require_inputs(tracker.directory, tracker.plan)
    return set_aside(tracker, again, notes) if again else {}


def _interrupted(tracker: Tracker, should_cancel: bool, progress: Progress) -> None:
    address = shlex.quote(str(tracker.directory))
    if should_cancel:
        cancel_run(tracker, progress)
        progress.say(f"Finished measurements are kept. To resume: clusterbench run {address}")
    else:
        progress.say(f"The jobs go on. To re-attach: clusterbench run {address}")
        progress.say(f"To cancel them: clusterbench cancel {address}")


def _report_obstacles(supervisor: Supervisor, tracker: Tracker, detach: bool, progress: Progress) -> None:
    resume = f"clusterbench run {shlex.quote(str(tracker.directory))}"
    pools, name = defaultdict(list), tracker.scheduler.title
    for pool, reason in supervisor.stopped.items():
        pools[reason].append(tracker.plan.pools[pool].node or tracker.plan.pools[pool].benchmark or pool)
    if pools.pop(SPENT, None):
        progress.say(Ledger(tracker).advice())
    for reason, names in pools.items():
        progress.warn(f"{', '.join(names[:10]) if len(tracker.plan.pools) > 1 else 'the run has stopped'}: {reason}")
    if pools:
        progress.say(f"To resume: {resume}")
    if detach and supervisor.launcher.is_queue_full:
        raise ClusterbenchError(f"{name}'s limit on your jobs kept some from being submitted; to add them: {resume}")
    if detach and supervisor.launcher.is_refused and not tracker.plan.is_pinned:
        keys = f"the config's `{tracker.plan.backend}` keys"
        raise ClusterbenchError(f"{name} refused the request; if {keys} are the cause, correct them and deploy again")
