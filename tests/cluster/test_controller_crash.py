"""A controller that crashes forgets what it has not saved. Here it starts again from an earlier state."""

import contextlib
import shutil
from types import SimpleNamespace

import pytest

from clusterbench.hosts.local import LocalHost
from clusterbench.schedulers.slurm.scheduler import SlurmScheduler
from tests.lab import Lab, wait_until
from tests.project import Project

pytestmark = pytest.mark.cluster
WAITS = (
    "command: echo $SLURM_JOB_ID >>@HERE@/jobs; until test -e @HERE@/go; do sleep 0.2; done\nfs_delay: 1\nworkers: 1\n"
)


@pytest.fixture(scope="module")
def site():
    with Lab(1, nodes=2, docker=0, requeue_delay=5) as lab:
        yield lab


@pytest.fixture
def project(site):
    yield Project(site.folder(), site)
    site.drain_queue()


@contextlib.contextmanager
def forgotten(site):
    """All that the controller does within."""
    state, saved = site.directory / "hosts/login/spool", site.directory / "saved"
    site.control("stop-controller")
    shutil.copytree(state, saved, symlinks=True)
    site.control("start-controller")
    yield
    site.control("stop-controller")
    shutil.rmtree(state)
    saved.rename(state)
    site.control("start-controller")


def test_a_job_whose_end_was_forgotten_gives_way(project, site):
    project.deploy(WAITS, "--detach")
    wait_until(lambda: project.lines("jobs") and len(site.queue()) == 2)
    with forgotten(site):
        site.run("scancel", "--state=PENDING", "--me")
        site.run("scancel", "--me")
        wait_until(lambda: not site.queue())
    project.write("go", "")
    assert "RUNNING" in site.queue("%T")
    assert "had ended unnoticed" in project.clusterbench("--run-and-results-only", project.run)
    assert project.statuses() == {"ok": 1}


def test_a_finished_run_lets_go_of_a_job_whose_end_was_forgotten(project, site):
    project.deploy(WAITS, "--detach")
    wait_until(lambda: project.lines("jobs") and len(site.queue()) == 2)
    with forgotten(site):
        project.write("go", "")
        wait_until(lambda: not site.queue())
    assert "RUNNING" in site.queue("%T")
    assert "Nothing to run" in project.clusterbench("run", project.run)
    wait_until(lambda: not site.queue())


def test_a_queued_job_that_was_forgotten_is_not_taken_for_cancelled(project, site):
    project.write("go", "")
    with forgotten(site):
        site.scontrol("update", "NodeName=node[1-2]", "State=DRAIN", "Reason=test")
        process = project.start_deploy(WAITS)
        wait_until(lambda: list(project.run.glob("Rounds/*/*.queued.json")))
    project.finish(process)
    assert project.statuses() == {"ok": 1}


def test_a_job_without_its_script_is_a_ghost_only_after_a_restart(project, site, monkeypatch):
    """A second restart drops a ghost's steps. A job of salloc has none to begin with."""
    monkeypatch.setenv("SLURM_CONF", str(site.directory / "conf/slurm.conf"))
    site.run("salloc", "--no-shell", "--job-name=cb-t-ghost-1")
    site.run("sbatch", "--job-name=cb-t-alive-1", "--output=/dev/null", "--wrap=sleep 300")
    wait_until(lambda: site.queue("%T") == ["RUNNING"] * 2)
    scheduler, plan = SlurmScheduler(LocalHost(), "", ["t"]), SimpleNamespace(cluster=None)
    jobs = [job for job in scheduler.parse(site.run(*scheduler.listing(plan))) if job.is_live]
    assert not scheduler.ghosts(plan, jobs)
    site.control("stop-controller")
    site.control("start-controller")
    wait_until(lambda: [job.name.pool for job in scheduler.ghosts(plan, jobs)] == ["ghost"])
