"""What clusters do to jobs and commands. Each ends with one counted result per measurement, or an honest account."""

import os
import signal
import subprocess

import pytest

from tests.lab import wait_until
from tests.project import processes, slots_of

pytestmark = pytest.mark.cluster

# Measurements wait for the file `go`, so that a test can act while they are in progress.
GATED = """
command: until test -e @HERE@/go; do sleep 0.1; done; echo {{ n }} >>@HERE@/count
params: {n: [1, 2, 3, 4, 5, 6]}
workers: 2
"""


def start_detached(project, config=GATED):
    """Returns the records of two measurements in progress, once the next round is standing by."""
    project.deploy(config, "--detach")
    wait_until(lambda: "Dependency" in project.lab.queue("%r"))
    return project.await_records("started", 2)


def kill_a_worker(project):
    """Its command outlives it by a moment, in which it must not see `go`."""
    slot = slots_of(project)[0]
    children = subprocess.check_output(["pgrep", f"--parent={slot}"], text=True).split()
    os.kill(slot, signal.SIGKILL)
    wait_until(lambda: not any(os.path.exists(f"/proc/{child}") for child in children))


def assert_completes_unattended(project):
    project.write("go", "")
    wait_until(lambda: not project.lab.queue(), 150)
    project.clusterbench("results", project.run)
    assert_each_was_measured_once(project)


def assert_each_was_measured_once(project):
    assert project.statuses() == {"ok": 6}
    assert sorted(project.lines("count")) == list("123456")
    assert not project.lab.queue()


@pytest.mark.waits
def test_a_node_that_loses_power_costs_no_measurement(on_cluster, lab):
    node = start_detached(on_cluster)[0]["node"]
    lab.control("stop-node", node)
    try:
        assert_completes_unattended(on_cluster)
    finally:
        lab.control("start-node", node)
    assert node not in on_cluster.column("node")


def test_a_killed_worker_costs_no_measurement(on_cluster):
    start_detached(on_cluster)
    kill_a_worker(on_cluster)
    assert_completes_unattended(on_cluster)


def test_a_later_round_does_not_run_setup_on_top_of_itself(on_cluster):
    config = GATED + "setup: ['export FLAGS=x$FLAGS']\nbefore: 'echo seen: $FLAGS'"
    start_detached(on_cluster, config)
    kill_a_worker(on_cluster)
    assert_completes_unattended(on_cluster)
    assert on_cluster.printed() == ["x"] * 7


def test_a_cancelled_worker_costs_no_measurement(on_cluster, lab):
    start_detached(on_cluster)
    lab.run("scancel", lab.queue("%i", "--states=RUNNING")[0])
    on_cluster.await_records("interrupted")
    assert_completes_unattended(on_cluster)


def test_a_requeued_worker_costs_no_measurement(on_cluster, lab):
    start_detached(on_cluster, GATED + "slurm: {options: [--requeue]}")
    job = lab.queue("%i", "--states=RUNNING")[0]
    lab.run("scontrol", "requeue", job)
    wait_until(lambda: lab.queue("%T", f"--jobs={job}") == ["PENDING"])
    lab.run("scontrol", "update", f"JobId={job}", "StartTime=now")
    on_cluster.await_records("started", 3)
    assert_completes_unattended(on_cluster)


@pytest.mark.parametrize("state", ["RUNNING", "PENDING"])
def test_when_a_person_cancels_everything_the_command_stops_and_says_how_to_resume(on_cluster, lab, state):
    command = on_cluster.start_deploy(GATED + "slurm: {options: [--hold]}" * (state == "PENDING"))
    wait_until(lambda: state in lab.queue("%T") and len(lab.queue()) == (4 if state == "RUNNING" else 2))
    if state == "PENDING":
        assert "held by you" in on_cluster.clusterbench("status", on_cluster.run)
    lab.run("scancel", "--me")
    assert f"clusterbench run {on_cluster.run}" in on_cluster.finish(command, status=1)
    assert on_cluster.statuses() == {"missing": 6}
    assert not lab.queue()
    on_cluster.write("go", "")
    on_cluster.deploy(GATED)
    assert_each_was_measured_once(on_cluster)


def test_cancel_ends_every_round(on_cluster, lab):
    start_detached(on_cluster)
    assert on_cluster.status()["running"] == 2
    assert ": running (" in on_cluster.clusterbench("logs", on_cluster.run)
    on_cluster.clusterbench("cancel", on_cluster.run)
    assert not lab.queue()
    assert (on_cluster.status()["state"], on_cluster.status()["pending"]) == ("stopped", 6)


def signal_command(project, number):
    """The process that `start` returns is the lab's wrapper around the command."""
    (pid,) = [pid for pid in processes("clusterbench", str(project.run)) if "python" in os.readlink(f"/proc/{pid}/exe")]
    os.kill(pid, number)


def test_ctrl_c_leaves_the_jobs_and_two_commands_attach_to_them(on_cluster, lab):
    command = on_cluster.start_deploy(GATED)
    on_cluster.await_records("started", 2)
    signal_command(on_cluster, signal.SIGINT)
    assert "clusterbench cancel" in on_cluster.finish(command, status=130)
    command = on_cluster.start("--run-and-results-only", on_cluster.run)
    assert "Attached" in command.stdout.readline()
    on_cluster.write("go", "")
    assert "Submitted" not in on_cluster.finish(command)
    assert_each_was_measured_once(on_cluster)


def test_cancel_on_interrupt_answers_sigterm(on_cluster, lab):
    command = on_cluster.start_deploy(GATED, "--cancel-on-interrupt")
    on_cluster.await_records("started")
    signal_command(on_cluster, signal.SIGTERM)
    on_cluster.finish(command, status=130)
    assert not lab.queue()


def test_commands_started_at_once_submit_once(on_cluster):
    on_cluster.write("go", "")
    on_cluster.write("bench.yaml", GATED)
    commands = [on_cluster.start_deploy(None) for _ in range(3)]
    assert sum("Submitted" in on_cluster.finish(command) for command in commands) == 1
    assert_each_was_measured_once(on_cluster)


@pytest.mark.parametrize("moment", ["deploy", "before sbatch", "after sbatch", "waiting"])
def test_a_command_that_is_killed_can_be_repeated(on_cluster, moment):
    real = '/usr/bin/sbatch "$@"'
    action = {"before sbatch": "kill -9 $PPID", "after sbatch": f"{real}; kill -9 $PPID"}.get(moment, real)
    on_cluster.write(
        "bin/sbatch", f'#!/bin/sh\ncase "$SLURMD_NODENAME$*" in node*|*--test-only*) {real};; *) {action};; esac', True
    )
    config = GATED + "task_size: 1\nfiles: [big]"
    with (on_cluster.folder / "big").open("wb") as big:
        big.truncate(50_000_000 if moment == "deploy" else 1)
    command = on_cluster.start_deploy(config, env={"PATH": f"{on_cluster.folder}/bin:/usr/bin:/bin"})
    if "sbatch" not in moment:
        wait_until(on_cluster.run.exists if moment == "deploy" else on_cluster.records)
        signal_command(on_cluster, signal.SIGKILL)
    on_cluster.finish(command, status=None)
    assert command.returncode in (-9, 137)
    on_cluster.write("go", "")
    on_cluster.deploy()
    on_cluster.lab.drain_queue()
    assert_each_was_measured_once(on_cluster)


def test_where_nodes_may_not_submit_the_command_starts_the_next_round(on_cluster):
    forbid = 'test -z "$SLURMD_NODENAME" || { echo not from here >&2; exit 1; }'
    on_cluster.write("bin/sbatch", f'#!/bin/sh\n{forbid}\nexec /usr/bin/sbatch "$@"', executable=True)
    command = on_cluster.start_deploy(GATED, env={"PATH": f"{on_cluster.folder}/bin:/usr/bin:/bin"})
    on_cluster.await_records("started", 2)
    kill_a_worker(on_cluster)
    on_cluster.write("go", "")
    assert on_cluster.finish(command).count("Submitted") == 2
    assert_each_was_measured_once(on_cluster)


@pytest.mark.parametrize("request_", ["mpi: {nodes: 9}", "slurm: {gpus: 3}", "slots: 64"])
def test_a_request_that_can_never_start_is_reported_and_not_waited_for(on_cluster, lab, request_):
    assert "Requested node configuration is not available" in on_cluster.deploy(f"command: x\n{request_}", status=1)
    assert on_cluster.statuses() == {"missing": 1}
    assert not lab.queue()


@pytest.mark.waits
def test_a_queued_job_that_can_no_longer_start_is_reported(on_cluster, lab):
    command = on_cluster.start_deploy("command: x\nslurm: {time: 1h, options: [--hold]}")
    (job,) = wait_until(lab.queue)
    lab.run("scontrol", "update", "PartitionName=main", "MaxTime=10", root=True)
    try:
        lab.run("scontrol", "release", job)
        assert "lower slurm.time" in on_cluster.finish(command, status=1)
    finally:
        lab.run("scontrol", "update", "PartitionName=main", "MaxTime=INFINITE", root=True)
    assert not lab.queue()


def test_a_requeued_job_that_can_no_longer_start_gives_way_to_the_next_round(on_cluster, lab):
    command = on_cluster.start_deploy(GATED + "slurm: {time: 5m, options: [--requeue]}", "--set=workers=1")
    on_cluster.await_records("started")
    wait_until(lambda: "Dependency" in lab.queue("%r"))
    (job,) = lab.queue("%i", "--states=RUNNING")
    lab.scontrol("update", "PartitionName=main", "MaxTime=10")
    try:
        lab.run("scontrol", "requeue", job)
        wait_until(lambda: lab.queue("%T", f"--jobs={job}") == ["PENDING"])
        lab.scontrol("update", f"JobId={job}", "TimeLimit=60", "StartTime=now")
        on_cluster.write("go", "")
        on_cluster.finish(command)
    finally:
        lab.scontrol("update", "PartitionName=main", "MaxTime=INFINITE")
    assert_each_was_measured_once(on_cluster)
    assert on_cluster.records("ok")[0]["job"] != on_cluster.records("interrupted")[0]["job"]


def test_a_run_that_the_nodes_cannot_see_is_reported(on_cluster, lab):
    on_cluster.write("bench.yaml", "command: 'true'")
    output = on_cluster.clusterbench("deploy", "bench.yaml", f"/tmp/{on_cluster.folder.name}", status=1)
    assert "cannot see or write the run directory" in output
    assert not lab.queue()


def test_a_node_on_which_every_command_fails_is_named_and_does_not_swallow_the_queue(on_cluster):
    output = on_cluster.deploy("command: test $CLUSTERBENCH_NODE != node2; sleep 0.3\nrepeats: 60")
    assert on_cluster.statuses() == {"ok": 60}
    assert "node2" in output and "node2" not in on_cluster.column("node")
    assert 0 < len(on_cluster.records("failed")) < 20


def test_a_lone_worker_retries_on_another_node(on_cluster):
    output = on_cluster.deploy("command: test $CLUSTERBENCH_NODE != node1\nworkers: 1\nrepeats: 2")
    assert "node1" in output and "node1" not in on_cluster.column("node")


def test_a_command_that_fails_everywhere_blames_no_node(on_cluster):
    on_cluster.deploy("command: 'false'\nrepeats: 40", status=1)
    assert on_cluster.statuses() == {"failed": 40}
    assert len(on_cluster.records("failed")) == 80
    assert not on_cluster.status()["faults"]


def test_a_node_whose_runtime_will_not_start_is_named(on_cluster, busybox):
    sabotage = 'test "$SLURMD_NODENAME" != node1 || export DOCKER_HOST=unix:///none'
    on_cluster.write("bin/docker", f'#!/bin/sh\n{sabotage}\nexec /usr/bin/docker "$@"', executable=True)
    config = "command: sleep 0.2\nrepeats: 8\nretries: 0\nruntime: docker\nsetup: ['PATH=@HERE@/bin:$PATH']\n"
    config += f"image: {busybox}"
    assert "node1" in on_cluster.deploy(config)
    assert on_cluster.statuses() == {"ok": 8}


def test_a_damaged_archive_is_named_and_the_next_deploy_replaces_it(on_cluster, lab, busybox):
    on_cluster.write("image/Dockerfile", f"FROM {busybox}\nENV UNIQUE={on_cluster.folder.name}")
    on_cluster.deploy("command: 'true'\nimage: {build: image}\nrepeats: 2", "--deploy-only")
    (archive,) = on_cluster.run.glob("Image/*.tar.gz")
    archive.write_bytes(archive.read_bytes()[:-1000])
    assert "is damaged" in on_cluster.clusterbench("--run-and-results-only", on_cluster.run, status=1)
    assert on_cluster.statuses() == {"missing": 2}
    on_cluster.deploy()


@pytest.mark.parametrize("workers", [1, 4])
def test_a_slot_that_is_broken_on_every_node_costs_no_measurement(on_cluster, workers):
    output = on_cluster.deploy(
        f"command: test $CLUSTERBENCH_SLOT != 0; sleep 0.3\nslots: 2\nrepeats: 24\nworkers: {workers}"
    )
    assert on_cluster.statuses() == {"ok": 24}
    assert "slot 0" in output and "--exclude" not in output


@pytest.mark.waits
def test_jobs_that_were_ending_before_the_command_began_do_not_stop_it(on_cluster, lab):
    node = start_detached(on_cluster)[0]["node"]
    lab.control("stop-node", node)
    try:
        lab.run("scancel", "--me")
        wait_until(lambda: set(lab.queue("%T")) == {"COMPLETING"})
        on_cluster.write("go", "")
        assert "Submitted" in on_cluster.clusterbench("--run-and-results-only", on_cluster.run)
    finally:
        lab.control("start-node", node)
    assert on_cluster.statuses() == {"ok": 6}


def test_another_worker_queues_the_next_round_if_the_first_dies_before_it_does(on_cluster, lab):
    fatal = 'case "$SLURMD_NODENAME$*" in node*--dependency*) ! mkdir @HERE@/once || { kill -9 $PPID; exit 1; };; esac'
    on_cluster.write("bin/sbatch", f'#!/bin/sh\n{fatal}\nexec /usr/bin/sbatch "$@"', executable=True)
    on_cluster.deploy(GATED, "--detach", env={"PATH": f"{on_cluster.folder}/bin:/usr/bin:/bin"})
    on_cluster.await_records("started")
    wait_until(lambda: (on_cluster.folder / "once").exists() and len(lab.queue()) == 1)
    # A claim without a live owner, as a second death would leave it, can be finished only by a next round.
    unclaimed = {f"task_000{n}.1" for n in range(6)} - set(os.listdir(on_cluster.run / "Rounds/slots1/0001"))
    on_cluster.write(f"run/Rounds/slots1/0001/{min(unclaimed)}", "a dead worker")
    assert_completes_unattended(on_cluster)


def test_cancel_finds_the_jobs_of_a_run_that_was_moved(on_cluster, lab):
    start_detached(on_cluster)
    on_cluster.run = on_cluster.run.rename(on_cluster.folder / "moved")
    assert "Cancelled" in on_cluster.clusterbench("cancel", on_cluster.run)
    assert not lab.queue()


def test_a_change_of_login_shell_measures_anew_and_says_why(on_cluster):
    on_cluster.deploy("command: 'true'")
    output = on_cluster.deploy(None, "--set=slurm.login_shell=true")
    assert "Reusing" not in output and "because of a change in slurm.login_shell" in output


def test_an_each_node_suite_with_mpi_counts_its_nodes_once(on_cluster):
    output = on_cluster.deploy("each_node: true\ncommand: x\nbenchmarks: {a: {}, b: {mpi: {nodes: 1}}}", "--dry-run")
    assert output.count("a job on each of 4 nodes") == 2


def test_doctor_says_so_when_dockers_daemon_is_down(on_cluster):
    on_cluster.write(
        "bin/docker", '#!/bin/sh\nDOCKER_HOST=unix://@HERE@/none exec /usr/bin/docker "$@"', executable=True
    )
    output = on_cluster.clusterbench("doctor", on_cluster.run, f"--set=setup=PATH={on_cluster.folder}/bin:$PATH")
    assert "docker: the Docker daemon does not answer" in output and "template" not in output
