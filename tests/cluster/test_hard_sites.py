"""Clusters with limits, accounting, preemption, a slow controller or a lagging file system."""

import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.lab import UID, Lab, wait_until
from tests.project import UNJUDGED, Project

pytestmark = pytest.mark.cluster
COUNTING = "command: echo {{ n }} >>@HERE@/count\nparams: {n: [1, 2, 3, 4, 5, 6, 7, 8]}\n"


def assert_each_was_measured_once(project):
    assert project.statuses() == {"ok": 8}
    assert sorted(project.lines("count")) == list("12345678")


@pytest.fixture
def site(request):
    """A project on a cluster of its own, with the settings of the test's parameter."""
    with Lab(1, docker=0, **request.param) as lab:
        yield Project(lab.folder(), lab)


def on_site(**settings):
    return pytest.mark.parametrize("site", [settings], indirect=True, ids=[""])


@on_site(max_array_size=2, max_submit_jobs=3)
def test_small_limits_with_accounting_only_slow_the_run(site):
    site.lab.run("sbatch", "--hold", "--array=0-1", "--wrap=true")
    site.lab.run("sbatch", "--hold", "--wrap=true")
    command = site.start_deploy(
        COUNTING + "workers: 4\nbenchmarks: {a: {params: {n: [1, 2, 3, 4]}}, b: {slots: 2, params: {n: [5, 6, 7, 8]}}}"
    )
    assert any("as many jobs as Slurm allows" in line for line in command.stdout)
    site.lab.run("scancel", "--me")
    site.finish(command)
    assert_each_was_measured_once(site)
    assert not site.lab.queue()


@on_site(max_submit_jobs=1)
def test_cancel_stops_a_command_that_is_waiting_for_room_in_the_queue(site):
    site.lab.run("sbatch", "--hold", "--wrap=true")
    command = site.start_deploy(COUNTING)
    assert any("as many jobs as Slurm allows" in line for line in command.stdout)
    site.clusterbench("cancel", site.run)
    site.lab.run("scancel", "--me")
    site.finish(command, status=1)
    assert site.statuses() == {"missing": 8}
    site.deploy()
    assert_each_was_measured_once(site)


@on_site(accounting=1)
def test_a_node_that_waits_for_the_runs_own_jobs_is_not_given_up(site):
    """One job runs at a time, so the last node's turn comes well after `node_wait`."""
    site.lab.run("sacctmgr", "-i", "modify", "user", "labuser", "set", "MaxJobs=1", root=True)
    site.deploy("command: sleep 3\neach_node: true\nnode_wait: 6s", UNJUDGED)
    assert site.statuses() == {"ok": 4}
    starts = [record["started"] for record in site.records("ok")]
    assert max(starts) - min(starts) >= 9


@on_site(modules=1, nodes=1)
def test_modules_load_in_setup_and_in_commands_although_only_login_shells_have_them(site):
    site.lab.add_module("compiler/1.0", 'setenv("COMPILER", "cc")')
    site.lab.add_module("library/2.0", 'prereq("compiler")\nsetenv("LIBRARY", "blas")')
    site.deploy("setup: [module load compiler]\ncommand: 'module load library; echo seen: $COMPILER $LIBRARY'")
    assert site.printed() == ["cc blas"]
    assert "setup failed" in site.deploy("setup: [module load absent]\ncommand: 'true'", status=1)


@on_site(max_array_size=0)
def test_a_site_without_arrays_gets_plain_jobs(site):
    assert site.deploy(COUNTING + "workers: 3").partition("Submitted job")[2].splitlines()[0].count(",") == 2
    assert_each_was_measured_once(site)


@on_site(slurm_conf="MessageTimeout=3")
def test_a_frozen_controller_neither_doubles_nor_ends_the_run(site):
    def controller(signal):
        site.lab.run("pkill", f"-{signal}", "-x", "slurmctld", root=True)

    # sbatch waits for the controller to freeze, so that it times out although its job will be queued.
    wait = "echo >>@HERE@/calls; until test -e @HERE@/frozen; do sleep 0.1; done"
    gate = f'case "$SLURMD_NODENAME$*" in node*|*--test-only*) ;; *) {wait};; esac'
    site.write("bin/sbatch", f'#!/bin/sh\n{gate}\n/usr/bin/sbatch "$@" || {{ touch @HERE@/timed-out; exit 1; }}', True)
    config = COUNTING + "before: until test -e @HERE@/go; do sleep 0.1; done"
    command = site.start_deploy(config, env={"PATH": f"{site.folder}/bin:/usr/bin:/bin"})
    wait_until(lambda: site.lines("calls"))
    controller("STOP")
    site.write("frozen", "")
    wait_until((site.folder / "timed-out").exists)
    controller("CONT")
    assert any("Submitted" in line for line in command.stdout)
    site.await_records("started")
    controller("STOP")
    assert any("Slurm does not answer" in line for line in command.stdout)
    controller("CONT")
    site.write("go", "")
    site.finish(command)
    assert len(site.lines("calls")) == 1
    assert_each_was_measured_once(site)


@on_site(
    nodes=2,
    slurm_conf="PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\nPartitionName=urgent Nodes=ALL PriorityTier=9",
)
def test_a_preempted_run_finishes_unattended(site):
    site.deploy(COUNTING + "before: until test -e @HERE@/go; do sleep 0.1; done", "--detach")
    site.await_records("started", 2)
    wait_until(lambda: "Dependency" in site.lab.queue("%r"))
    site.lab.run("srun", "--partition=urgent", "--nodes=2", "--exclusive", "touch", site.folder / "go")
    wait_until(lambda: not site.lab.queue())
    site.clusterbench("results", site.run)
    assert len(site.records("interrupted")) == 2
    assert_each_was_measured_once(site)


@on_site()
@pytest.mark.waits
def test_the_time_limit_costs_nothing_that_fits_and_fails_what_cannot(site):
    """Each would hold its node past the limit of one minute, so the two runs share the wait."""
    fitting, endless = site, Project(site.lab.folder(), site.lab)
    limit = "workers: 1\nslurm: {time: 1m}\n"
    fitting.deploy(
        COUNTING + limit + "before: test ! -e @HERE@/count || until test -e @HERE@/go; do sleep 0.2; done", "--detach"
    )
    endless.deploy("command: sleep 600\n" + limit, "--detach")
    wait_until(lambda: fitting.records("interrupted"), 150)
    fitting.write("go", "")
    wait_until(lambda: not site.lab.queue())
    fitting.clusterbench("results", fitting.run)
    assert_each_was_measured_once(fitting)
    assert "does not fit the job's time limit" in endless.clusterbench("results", endless.run, status=1)
    assert endless.statuses() == {"timeout": 1}


@on_site(stale_fs=4)
@pytest.mark.parametrize("host", ["login", "node4"])
def test_a_stale_file_system_loses_nothing(site, host):
    config = (
        "command: echo rate {{ n }}\nmetrics: {rate: 'rate (.*)'}\nslurm: {nodelist: 'node[1-3]'}\nparams: {n: [%s]}"
    )
    for count in (6, 12):
        site.write(f"{count}.yaml", config % ", ".join(map(str, range(count))))
    for count in (6, 12):
        site.deploy(f"{count}.yaml", host=host)
        assert [float(rate) for rate in site.column("rate")] == list(range(count))
    assert not site.lab.queue()


@pytest.fixture
def small_disk():
    """A cluster whose hosts share a file system of 12 MB. It is mounted before they boot, so that they inherit it."""
    disk = Path(tempfile.mkdtemp(dir="/tmp"))
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size=12m,uid={UID}", "tmpfs", disk], check=True)
    try:
        with Lab(1, docker=0, expose=disk) as lab:
            project = Project(lab.folder(), lab)
            project.run = disk / "run"
            yield project
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
        disk.rmdir()


def test_a_full_disk_is_named_and_loses_nothing(small_disk):
    project, ballast = small_disk, small_disk.run.with_name("ballast")
    fill = f"test $CLUSTERBENCH_REPEAT != 0 || ! mkdir @HERE@/once || cat /dev/zero >{ballast} || true"
    output = project.deploy(
        f"command: {fill}; seq 5000; echo rate 7\nmetrics: {{rate: rate (.)}}\nrepeats: 8\nworkers: 1", status=1
    )
    assert "free some space" in output
    ballast.unlink()
    project.lab.drain_queue()
    project.clusterbench("results", project.run, status=1)
    assert set(project.statuses()) <= {"ok", "missing"}
    project.clusterbench("--run-and-results-only", project.run)
    assert project.column("rate") == ["7.0"] * 8


@on_site(max_submit_jobs=1)
@pytest.mark.parametrize("is_all_busy", [False, True])
def test_under_a_submit_limit_idle_nodes_do_not_wait_for_a_busy_one(site, is_all_busy):
    def occupy(node):
        site.lab.run("sbatch", "--exclusive", f"-w{node}", f"-J{node}", "-o/dev/null", "--wrap=sleep 300", root=True)
        wait_until(lambda: node in site.lab.queue("%N"))

    for node in ["node1", "node2"] if is_all_busy else ["node1"]:
        occupy(node)
    command = site.start_deploy("command: 'true'\neach_node: true\nslurm: {nodelist: 'node[1-2]'}", UNJUDGED)
    if is_all_busy:
        wait_until(lambda: "PENDING" in site.lab.queue("%T"))
        site.lab.run("scancel", "--name=node2", root=True)
    assert site.await_records("ok")[0]["node"] == "node2"
    site.lab.run("scancel", "--name=node1", root=True)
    site.finish(command)
    assert site.statuses() == {"ok": 2}
