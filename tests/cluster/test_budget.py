"""`max_node_hours`, by Slurm's own bill; and `needs` and `after` under Slurm."""

import pytest

from tests.lab import wait_until
from tests.supervision.test_needs import SUITE, WHOLE

pytestmark = pytest.mark.cluster

GRACE = 4  # seconds for a job to start and to end


def billed(project):
    """Node-seconds, for each of the run's jobs that has run."""
    rows = [line.split("|") for line in project.lab.queue("%D|%M|%Z", "--states=all")]
    times = [(int(nodes), *map(int, time.split(":"))) for nodes, time, folder in rows if folder == str(project.run)]
    return [nodes * (60 * minutes + seconds) for nodes, minutes, seconds in times if minutes or seconds]


@pytest.mark.parametrize("keys", ["workers: 3", "workers: 2\nmpi: {nodes: 2, launcher: torch}"], ids=["plain", "mpi"])
def test_it_holds_without_an_attached_command_and_raising_it_goes_on(on_cluster, lab, keys):
    on_cluster.deploy(
        f"command: sleep 1\nparams: {{n: [1, 2, 3]}}\nrepeats: 14\nmax_node_hours: 0.007\n{keys}", "--detach"
    )
    wait_until(lambda: not lab.queue(), 60)
    bill = billed(on_cluster)
    assert 20 <= sum(bill) <= 0.007 * 3600 + 4 * GRACE
    assert "max_node_hours is spent" in on_cluster.clusterbench("results", on_cluster.run, status=1)
    assert on_cluster.status()["node_hours"] * 3600 == pytest.approx(sum(bill), abs=2 * GRACE)
    done = [row for row in on_cluster.table() if row["status"] == "ok"]
    assert {row["n"] for row in done if row["repeat"] == "0"} == set("123")
    on_cluster.deploy(None, "--set=max_node_hours=1", "--set=repeats=9")
    assert on_cluster.statuses() == {"ok": 27}


def test_the_job_of_a_dead_node_is_counted_and_ended(on_cluster, lab):
    process = on_cluster.start_deploy("command: sleep 1\nrepeats: 99\nworkers: 2\nmax_node_hours: 0.007")
    wait_until(lambda: len({record["node"] for record in on_cluster.records("ok")}) == 2)
    node = max(record["node"] for record in on_cluster.records("ok"))
    lab.control("stop-node", node.removeprefix("node"))
    try:
        wait_until(lambda: not lab.queue("%i", "--states=RUNNING,PENDING"), 40)
        assert sum(billed(on_cluster)) <= 0.007 * 3600 + 2 * GRACE
    finally:
        lab.control("start-node", node.removeprefix("node"))
    assert "more would finish it" in on_cluster.finish(process, status=1)


def test_needs_orders_the_jobs_and_after_runs_on_a_cancel(on_cluster, busybox):
    on_cluster.deploy(SUITE)
    assert on_cluster.lines("order") == WHOLE
    for place in ("", f"image: {busybox}\nmounts: [.]"):
        on_cluster.deploy(f"command: touch @HERE@/began; sleep 60\nafter: rm @HERE@/began\n{place}", "--detach")
        wait_until((on_cluster.folder / "began").exists)
        on_cluster.clusterbench("cancel", on_cluster.run)
        assert not (on_cluster.folder / "began").exists()
