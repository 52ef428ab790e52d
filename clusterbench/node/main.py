"""Where a slot starts: in the run directory, with the name of its job."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import asdict
from itertools import count
from pathlib import Path

from .batch.registry import batch_system
from .faults import NodeFault, Stopped
from .format.plan import MANIFEST, JobName, Placement, Plan
from .format.rounds import RoundOrder, note_path
from .format.storage import SharedRun, create, read_when_visible
from .slot import Slot
from .system import processes, signals
from .worker import roll_call
from .worker.next_round import read_notes
from .worker.pair_worker import PairWorker
from .worker.worker import Worker

FIRST_SIGHT_WAIT = 120  # seconds to wait for the plan, which holds the `fs_delay` for all other files


def main(job_name: str) -> int:
    _restore_locale()
    signals.install()
    processes.adopt_orphans()
    if request := os.environ.pop("CLUSTERBENCH_VISIT", ""):
        from .visit import visit

        return visit(Path.cwd(), request, FIRST_SIGHT_WAIT)
    if job_name == roll_call.ASKED:
        roll_call.answer()
        return 0
    root, name = Path.cwd(), JobName.parse(job_name)
    try:
        if not name.round:
            name = name._replace(round=_round_by_hand(root, name.pool))
        order = _read_order(root, name.pool, name.round)
        run = SharedRun(root, Plan.decode(read_when_visible(root / order.plan, FIRST_SIGHT_WAIT)))
        for file in order.needs:
            run.file(file)
        pool = run.plan.pools[name.pool]
        batch = batch_system(run.plan.backend)(root, run.plan, pool)
        worker = PairWorker if pool.placement is Placement.PAIR else Worker
        worker(run, name, order, Slot(batch, pool, name.round)).work()
    except Stopped:
        pass
    except (NodeFault, OSError) as fault:
        print(f"clusterbench: {os.uname().nodename} cannot measure: {fault}", file=sys.stderr)
        return 1
    return 0


def _restore_locale() -> None:
    """Where no locale is set, Python sets LC_CTYPE as it starts, and every command would inherit that."""
    os.environ.pop("LC_CTYPE", None)
    if original := os.environ.pop("CLUSTERBENCH_LC_CTYPE", ""):
        os.environ["LC_CTYPE"] = original


def _read_order(root: Path, pool: str, number: int) -> RoundOrder:
    return RoundOrder(**json.loads(read_when_visible(root / note_path(pool, number, "order"), FIRST_SIGHT_WAIT)))


def _round_by_hand(root: Path, pool: str) -> int:
    """Nobody has ordered a round for these workers, so they agree on one among themselves."""
    submission = os.environ["CLUSTERBENCH_SUBMISSION"]
    plan_file = Plan.decode((root / MANIFEST).read_bytes()).file
    notes = read_notes(root, pool)
    for number in count(1):
        if not notes.order(number):
            order = RoundOrder(plan_file, number, progress=0, finished=[], submission=submission)
            create(root / note_path(pool, number, "order"), **asdict(order))
        if _read_order(root, pool, number).submission == submission:
            return number
    raise AssertionError
