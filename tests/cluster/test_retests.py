"""`each_node` measures a suspect again, on real jobs."""

from collections import Counter

import pytest

from tests.lab import wait_until

pytestmark = pytest.mark.cluster
FLEET = """
    each_node: true
    slots: 2
    fs_delay: 10m
    metrics: {rate: {regex: 'rate (\\d+)', better: higher}}
    command: |
      case $CLUSTERBENCH_NODE/$CLUSTERBENCH_SLOT/$CLUSTERBENCH_REPEAT in
        node2/1/*|node3/0/0) echo rate 80 ;;
        *) echo rate 100 ;;
      esac
"""


def verdicts(project):
    return {row["node"]: row["verdict"] for row in project.table("nodes") if row["verdict"] != "ok"}


def test_without_steering_a_suspect_is_untested_until_run_retests_it(on_cluster, lab):
    on_cluster.deploy(FLEET, "--deploy-only")
    lab.run("bash", on_cluster.run / "runBenchmark.sh")
    wait_until(lambda: not lab.queue())
    assert "node[2-3] looked slow" in on_cluster.clusterbench("results", on_cluster.run, status=1)
    assert verdicts(on_cluster) == {"node2": "untested", "node3": "untested"}
    assert on_cluster.status()["state"] == "stopped"

    assert "--exclude=node2\n" in on_cluster.clusterbench("--run-and-results-only", on_cluster.run, status=3)
    assert verdicts(on_cluster) == {"node2": "slow"} and on_cluster.status()["state"] == "finished"
    retests = Counter(row["node"] for row in on_cluster.table() if row["measured_for"] == "retest")
    assert retests["node2"] == 2 * 7 and on_cluster.column("samples", "summary") == ["8", "8"]

    assert "; 0 left to do" in on_cluster.deploy(None, "--set=metrics.rate.unit=GB/s", status=3)
    on_cluster.deploy(None, "--set=repeats=3", status=3)
    assert verdicts(on_cluster) == {"node2": "slow"} and on_cluster.column("samples", "summary") == ["24", "24"]


def test_a_detached_run_retests_and_a_sound_fleet_takes_one_job_for_each_node(on_cluster, lab):
    on_cluster.deploy(FLEET.replace("node2/1/*|", ""), "--detach")
    wait_until(lambda: on_cluster.status()["state"] == "finished")
    assert "No slow node among 4" in on_cluster.clusterbench("results", on_cluster.run)
    assert len(list(on_cluster.run.glob("Logs/slurm-*"))) == 4 + 2
