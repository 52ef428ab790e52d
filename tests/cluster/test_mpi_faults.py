"""MPI measurements while a node or the controller fails."""

import pytest

from tests.lab import Lab, wait_until
from tests.project import COMPLETE, Project

pytestmark = pytest.mark.cluster
LEDGER = "@HERE@/rank$CLUSTERBENCH_RANK"
NAP = f"command: echo start >>{LEDGER}; sleep 1; echo end >>{LEDGER}\nretries: 0\n"
TWO_NODES = NAP + "mpi: {nodes: 2, plugin: none}\nworkers: 1\n"
PAIRS = NAP + "each_pair: all\nmpi: {plugin: none}\n"


@pytest.fixture(scope="module")
def site():
    with Lab(1, nodes=3, docker=0, slurm_conf="SlurmdTimeout=10\nMessageTimeout=3") as lab:
        yield lab


@pytest.fixture
def project(site):
    yield Project(site.folder(), site)
    site.drain_queue()


def signal_controller(site, name):
    site.run("sh", "-c", f"kill -{name} $(ps -C slurmctld -o pid=)", root=True)


def test_a_measurement_passes_only_if_every_rank_has_ended(project, site):
    config = PAIRS.replace("sleep 1", "test -e @HERE@/go || sleep 3") + "slurm: {nodelist: 'node[1-2]'}"
    process = project.start_deploy(config)
    wait_until(lambda: project.lines("rank1"))
    site.control("stop-node", "2")
    try:
        wait_until(lambda: project.records("interrupted") or project.records("ok") or project.records("failed"), 120)
        assert not (project.records("ok") or project.records("failed"))
    finally:
        project.write("go", "")
        site.control("start-node", "2")
    project.finish(process, status=None)
    project.deploy(status=0)
    assert "end" in project.lines("rank1")


def test_a_launcher_that_exits_with_0_without_its_ranks_is_no_pass(project):
    output = project.deploy(TWO_NODES.replace("plugin: none", "plugin: none, options: [--error=none]"), status=1)
    assert "2 of 2 ranks never reported their end" in output


@pytest.mark.waits
def test_the_wait_for_a_step_is_neither_timed_nor_a_timeout(project, site):
    process = project.start_deploy(TWO_NODES + "repeats: 3\ntimeout: 5s")
    wait_until(lambda: project.lines("rank1"))
    site.control("stop-controller")
    site.run("sleep", 8)
    site.control("start-controller")
    project.finish(process)
    assert project.statuses() == {"ok": 3} and project.lines("rank1").count("end") == 3
    assert all(1 <= float(seconds) < 4 for seconds in project.column("seconds"))


def test_a_step_whose_end_a_crashed_controller_has_missed_keeps_no_other_waiting(project, site):
    process = project.start_deploy(TWO_NODES.replace("sleep 1", "sleep 2") + "repeats: 6")
    wait_until(lambda: project.lines("rank1").count("start") == 4)  # by now the controller has saved some step
    signal_controller(site, "KILL")
    site.run("sleep", 3)
    site.control("start-controller")
    wait_until(lambda: len(project.records("ok")) == 6, 90)
    project.finish(process)


@pytest.mark.waits
def test_a_pause_of_the_controller_is_blamed_on_no_node(project, site):
    process = project.start_deploy(PAIRS)
    wait_until(lambda: project.lines("rank1"))
    signal_controller(site, "STOP")
    site.run("sleep", 25)
    signal_controller(site, "CONT")
    assert "Could not measure" not in project.finish(process, status=COMPLETE)
    assert not list(project.run.glob("Rounds/*/*.avoid.*")) and set(project.statuses()) == {"ok"}


@pytest.mark.waits
def test_a_job_for_pairs_lets_go_of_its_nodes_when_its_worker_dies_unattended(project, site):
    project.deploy(PAIRS.replace("sleep 1", "sleep 600"), "--deploy-only")
    site.run("bash", project.run / "runBenchmark.sh")
    wait_until(lambda: project.lines("rank1"))
    site.control("stop-node", "1")
    try:
        wait_until(lambda: "RUNNING" not in site.queue("%T"), 150)
    finally:
        site.control("start-node", "1")
    assert not project.records("ok")


def test_the_sentinel_of_a_job_for_pairs_ends_if_it_outlives_that_job(project, site):
    project.deploy(PAIRS, "--deploy-only")
    script = (project.run / "enqueueTask.sh").read_text().partition("--job-name=sentinel")[2].split("'")[1]
    job = site.run("sbatch", "--parsable", "--wait", "--output=/dev/null", "--wrap=true").strip()
    site.run("timeout", "20", "bash", "-c", script.replace("sleep 40", "sleep 0.1"), "node1", env={"SLURM_JOB_ID": job})


def test_nodes_that_have_yet_to_register_after_a_restart_are_not_dropped(project, site):
    process = project.start_deploy(PAIRS + "repeats: 3")
    wait_until(lambda: project.lines("rank1"))
    site.control("stop-controller")
    site.control("start-controller")
    project.finish(process, status=COMPLETE)
    assert not list(project.run.glob("Rounds/*/*.avoid.*")) and set(project.statuses()) == {"ok"}
