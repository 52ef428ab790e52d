import json

import pytest

from clusterbench.node.format.plan import JobName
from clusterbench.node.format.rounds import RoundNotes
from clusterbench.schedulers.scheduler import Job
from clusterbench.supervision.pair_nodes import has_lost_its_worker


@pytest.mark.parametrize(("listed", "is_lost"), [("node[1-5]", False), ("node[1-4]", False), ("node[2-5]", True)])
def test_a_job_that_runs_on_without_its_workers_node_is_noticed(listed, is_lost):
    """Slurm takes a dead node off the list of a `--no-kill` job, and lets the job run on even if it was the first."""
    notes = RoundNotes({"0002.started.json": json.dumps({"nodes": "node1"}).encode()})
    assert has_lost_its_worker(Job("4", JobName("run", "pairs", 2), nodes=listed), notes) == is_lost
    assert not has_lost_its_worker(Job("5", JobName("run", "pairs", 3), nodes=listed), notes)
