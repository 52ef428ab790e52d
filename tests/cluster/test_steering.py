"""Steered runs on Slurm."""

import os
import re
from collections import Counter

import pytest

from clusterbench.node.worker.worker import STEERING_WAIT
from tests.lab import Lab, wait_until
from tests.project import Project, processes

pytestmark = pytest.mark.cluster
AUTO = """
    command: |
      echo {{ point }} $CLUSTERBENCH_REPEAT >>@HERE@/ledger.$CLUSTERBENCH_NODE; sleep $PAUSE
      echo took $((100 + CLUSTERBENCH_REPEAT)) | tee kept
    params: {point: {from: 1, to: 4}}
    env: {PAUSE: 0.3}
    metrics: {took: {regex: 'took (\\d+)', better: lower}}
    repeats: {max: 14}
    slots: 2
"""


def rounds(project):
    return len(list(project.run.glob("Rounds/*/*.started.json")))


def test_the_slots_stay_busy_in_one_round_of_jobs(on_cluster, lab):
    on_cluster.deploy(AUTO, "--set", "params.point.to=32", "--set", "env.PAUSE=1", "--set", "repeats.max=10")
    records = on_cluster.records("ok")
    assert len(records) == 320 and rounds(on_cluster) == 1 and not lab.queue()
    # A slot is idle if it has nothing to take, so the next batch must come while the first still has tasks to start.
    first_look = max(record["started"] for record in records if record["repeat"] < 7)
    assert (on_cluster.run / "Batches/000002.json").stat().st_mtime < first_look
    assert len({(record["node"], record["slot"]) for record in records if record["repeat"] >= 7}) == 8


def test_a_lost_node_closes_the_round_and_the_next_makes_up_for_it(on_cluster, lab):
    process = on_cluster.start_deploy(AUTO.replace("sleep $PAUSE", "sleep $PAUSE; ! rm @HERE@/hang || sleep 600"))
    on_cluster.await_records("ok", 8)
    (on_cluster.folder / "hang").touch()
    wait_until(lambda: processes("sleep", "600"))
    wait_until(lambda: (status := on_cluster.status())["running"] == 1 and not status["pending"])
    node = on_cluster.status()["measuring"][0]["nodes"]
    lab.control("stop-node", node[-1])
    try:
        lab.scontrol("update", f"NodeName={node}", "State=DOWN", "Reason=test")
        on_cluster.finish(process)
    finally:
        lab.control("start-node", node[-1])
        lab.run("scontrol", "update", f"NodeName={node}", "State=RESUME", root=True, status=None)
    assert Counter(on_cluster.column("point")) == dict.fromkeys("1234", 14) and set(on_cluster.statuses()) == {"ok"}
    assert list(on_cluster.run.glob("Rounds/*/0001.closed.json")) and not lab.queue()


def test_a_requeued_job_does_not_wait_for_the_task_that_it_had_claimed(on_cluster, lab):
    on_cluster.write("hang", "")
    config = AUTO.replace("sleep $PAUSE", "! rm @HERE@/hang || sleep 600")
    process = on_cluster.start_deploy(config, "--set=workers=1", "--set=slots=1", "--set=slurm.options=[--requeue]")
    wait_until(lambda: not (on_cluster.folder / "hang").exists() and "Dependency" in lab.queue("%r"))
    (job,) = lab.queue("%i", "--states=RUNNING")
    lab.run("scontrol", "requeue", job)
    wait_until(lambda: lab.queue("%T", f"--jobs={job}") == ["PENDING"])
    lab.run("scontrol", "update", f"JobId={job}", "StartTime=now")
    on_cluster.finish(process)
    assert on_cluster.statuses() == {"ok": 56} and list(on_cluster.run.glob("Rounds/*/0001.closed.json"))


@pytest.mark.waits
def test_without_steering_the_workers_finish_what_is_planned_and_leave(on_cluster, lab):
    on_cluster.deploy(AUTO, "--deploy-only", "--set", "fs_delay=1", "--set", "workers=1")
    lab.run("bash", on_cluster.run / "runBenchmark.sh")
    wait_until(lambda: not lab.queue(), 3 * STEERING_WAIT + 30)
    status = on_cluster.status()
    assert (status["state"], status["ok"], status["total"], status["is_open"]) == ("stopped", 28, 28, True)
    on_cluster.clusterbench("--run-and-results-only", on_cluster.run)
    assert on_cluster.statuses() == {"ok": 56}


def test_a_search_over_mpi_shapes_uses_a_pool_for_each(on_cluster):
    on_cluster.deploy("""
        command: '[ $CLUSTERBENCH_RANK != 0 ] || echo took {{ 12 // (nodes * ranks) }}'
        params: {nodes: [1, 2], ranks: [1, 2]}
        mpi: {nodes: '{{ nodes }}', ranks_per_node: '{{ ranks }}'}
        metrics: {took: {regex: 'took (\\d+)', better: lower}}
        tune: {metric: took, budget: 4, default: {nodes: 1, ranks: 1}}
    """)
    (best,) = on_cluster.table("best")
    assert (best["nodes"], best["ranks"], best["change"]) == ("2", "2", "-0.75")


def test_over_ssh_a_detached_run_is_steered_from_this_machine(project, lab):
    remote = Project(lab.folder(), lab)
    project.write("bench.yaml", AUTO.replace("@HERE@", str(remote.folder)))
    output = project.clusterbench(
        "deploy", "bench.yaml", f"login:{remote.run}", "--ssh-config", lab.ssh_config, "--detach"
    )
    assert re.search(r"Process \d+ on this machine steers", output)
    wait_until(lambda: not processes("--background", f"login:{remote.run}"))
    assert "Finished: 56 ok" in next(remote.run.glob("Logs/steering-*.log")).read_text()
    assert rounds(remote) == 1


def test_files_that_show_up_late_change_no_decision():
    with Lab(1, stale_fs=3, docker=0, nodes=2) as lab:
        project = Project(lab.folder(), lab)
        project.deploy(AUTO, "--set", "metrics.took.file=kept", "--set", "fs_delay=10")
        assert Counter(project.column("point")) == dict.fromkeys("1234", 14) and rounds(project) == 1
        ledger = [line for path in project.folder.glob("ledger.*") for line in path.read_text().splitlines()]
        assert len(set(ledger)) == len(ledger) == 56


def test_where_a_second_login_fails_nothing_steers_in_the_background_and_a_warning_says_so(project, lab):
    remote = Project(lab.folder(), lab)
    project.write("bench.yaml", AUTO.replace("@HERE@", str(remote.folder)))
    # As with a one-time password, only the first login succeeds without an answer.
    ssh = project.write(
        "bin/ssh", f'#!/bin/sh\n[ ! -e {remote.run}/Batches ] || exit 255\nexec /usr/bin/ssh "$@"', True
    )
    flags = "--ssh-config", lab.ssh_config, "--ssh", "openssh", "--detach"
    env = {"PATH": f"{ssh.parent}:{os.environ['PATH']}"}
    try:
        output = project.clusterbench("deploy", "bench.yaml", f"login:{remote.run}", *flags, env=env)
        assert "nothing steers the run" in output and not processes("--background", f"login:{remote.run}")
    finally:
        lab.drain_queue()
