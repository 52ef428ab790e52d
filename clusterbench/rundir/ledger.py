"""What a run has used and what it still needs, in node-hours.

Under `max_node_hours`, each job keeps a file in `Ledger/`; see schedulers/templates/budget.sh.j2. A line has the job's
nodes, its start, and the time up to which it is billed. The one that says `ended` counts, or else the last.
"""

import math
import re
import time
from functools import cached_property

from clusterbench.node.format.plan import LEDGER
from clusterbench.rundir.node_hours import NodeHours
from clusterbench.rundir.tracker import Tracker
from clusterbench.wording import node_hours

SPENT = "max_node_hours is spent"
LINE = re.compile(rb"^(\d+) (\d+) (\d+) ", re.MULTILINE)
MARGIN = 1.2  # on an estimate that is offered as the next budget


class Ledger:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._budget = tracker, tracker.plan.max_node_hours

    @cached_property
    def billed(self) -> float:
        """Whole jobs. Nothing without a budget."""
        files, now = self._tracker.directory.read_folder(LEDGER, ".job") if self._budget else {}, time.time()
        lines = [line for data in files.values() for line in LINE.findall(data.partition(b"ended")[0])[-1:]]
        return sum(int(nodes) * max(0, min(now, int(end)) - int(start)) for nodes, start, end in lines) / 3600

    @cached_property
    def recorded(self) -> float:
        """From each job's start to its last record."""
        hours = NodeHours()
        for tally in self._tracker.tallies.values():
            for round_number, record in tally.last_records:
                hours.add(record, round_number)
        return hours.total()

    @property
    def used(self) -> float:
        return max(self.billed, self.recorded)

    def is_spent(self) -> bool:
        """A job ends with less than a second left for its nodes, so this allows as much, and a second for its clock."""
        if not self._budget:
            return False
        return (self._budget - self.billed) * 3600 < 1 + max(
            pool.job_nodes for pool in self._tracker.plan.pools.values()
        )

    def to_finish(self, is_stopped: bool) -> float | None:
        """For what is planned, at the cost of each pool's measurements so far. None before any has ended.

        A run that is stopped goes on with all that its unfinished benchmarks need.
        """
        tracker, took, left = self._tracker, 0.0, 0.0
        if not (done := tracker.total - tracker.left):
            return None
        unseen = 0  # measurements of the pools that have finished none
        unfinished = (name for name, own in tracker.pools.items() if any(each.left for each in own.values()))
        again = {needed for name in unfinished for needed in tracker.plan.pools[name].needs if is_stopped}
        for name, tallies in tracker.pools.items():
            pool, finishes = tracker.plan.pools[name], [each for tally in tallies.values() for each in tally.finishes]
            seconds = sum(end - start for _, start, end, _ in finishes) * (pool.mpi_nodes or 1) / pool.slots
            own_left, own_done = sum(each.left for each in tallies.values()), sum(count for *_, count in finishes)
            took, left = took + seconds, left + (seconds * own_left / own_done if own_done else 0)
            left += seconds if pool.benchmark in again else 0
            unseen += 0 if own_done else own_left
        return self.used * ((left / took if took else 0) + unseen / done)

    def advice(self) -> str:
        """Once it is spent."""
        assert self._budget
        said = f"The run has stopped, since {SPENT} ({node_hours(self.used)} of {node_hours(self._budget)})."
        if not (more := self.to_finish(is_stopped=True)):
            return f"{said} Too little is measured to tell how much more would finish it; raise it, and deploy again."
        enough = max(self.used, self._budget) + MARGIN * more
        step = 10.0 ** (math.floor(math.log10(enough)) - 1)
        about = "At least" if self._tracker.index.open_pools else "About"
        return (
            f"{said} {about} {node_hours(more)} more would finish it: "
            f"deploy again with --set max_node_hours={node_hours(math.ceil(enough / step) * step).replace(',', '')}"
        )
