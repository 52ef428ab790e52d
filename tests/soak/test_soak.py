"""A short soak. `scripts/soak` makes a long one."""

from random import Random

import pytest

from tests.lab import wait_until
from tests.soak.cluster import Cluster
from tests.soak.run import Run
from tests.soak.soak import Soak

pytestmark = pytest.mark.cluster


def test_random_faults_lose_invent_and_double_nothing(tmp_path):
    """This seed begins with kills, a suspension and a power loss, and has no long outage."""
    soak = Soak(seed=2692, faults=8, lanes=2, keep=tmp_path)
    soak.go()
    assert not soak.violations
    assert soak.faults.total() >= 8 and soak.executions["cut off"] and soak.measurements["ok"] > 80


def test_a_job_or_a_process_that_stays_is_found():
    with Cluster(nodes=1) as cluster:
        run = Run(cluster, cluster.nodes, 0, Random(0))
        run.run.mkdir()
        assert not run.leftovers()
        cluster.run("sbatch", "--hold", f"--chdir={run.run}", "--wrap=true")
        cluster.run("sh", "-c", "sleep 600 >/dev/null 2>&1 &", host="node2", env={"SOAKED_RUN": run.own})
        run.abandon()
        assert [text.split()[:3] for text in run.violations] == [
            ["left", "behind:", "job"],
            ["left", "behind:", "process"],
        ]
        wait_until(lambda: not run.leftovers())
