"""The test cluster's own options do what they say. These tests use plain Slurm commands, not clusterbench."""

import sys
from pathlib import Path

import pytest

from tests.lab import MPICH_ENV, SITE, Lab, wait_until

pytestmark = pytest.mark.cluster
FILL_300_MB = (sys.executable, "-c", "b'x' * (300 << 20)")
MPI_SIZE = """
#include <mpi.h>
#include <stdio.h>

int main(void) {
    int size, length;
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_library_version(library, &length);
    printf("%.5s %d\\n", library, size);
    return MPI_Finalize();
}
"""


def srun(lab, *arguments, **options):
    """Without --quiet, the output would depend on whether the job had to queue."""
    return lab.run("srun", "--quiet", *arguments, **options)


def allowed_cpus(lab, *options):
    """The CPUs that each task of a step may use."""
    program = "import os; os.write(1, b'%a\\n' % sorted(os.sched_getaffinity(0)))"
    return sorted(srun(lab, *options, sys.executable, "-c", program).splitlines())


def states(lab):
    return lab.run("sinfo", "--noheader", "--Node", "--partition=long", "--format=%T").split()


def test_cgroups_bind_tasks_by_default_survive_a_reboot_and_go_with_the_cluster():
    with Lab(1, docker=0, nodes=1, cgroups=1) as lab:
        groups = [Path(line) for line in (lab.directory / "cgroups").read_text().splitlines()]
        assert all(group.is_dir() for group in groups)
        lab.control("stop-node", "1")
        lab.control("start-node", "1")
        first, second = allowed_cpus(lab, "--ntasks=2")
        assert first != second
    assert not any(group.exists() for group in groups)


@pytest.fixture(scope="class")
def site():
    with Lab(1, docker=0, **SITE) as lab:
        yield lab


class TestSite:
    def test_the_nodes_differ(self, site):
        assert site.run("sinfo", "--noheader", "--Node", "--partition=long", "--format=%N %z %m %G").splitlines() == [
            "node1 1:2:1 4000 gpu:a100:2,nvme:100",
            "node2 1:2:1 4000 gpu:a100:2,nvme:100",
            "node3 1:1:2 4000 (null)",
            "node4 1:1:1 2000 (null)",
        ]
        assert site.run("cat", "/sys/devices/system/cpu/cpu1/topology/thread_siblings_list", host="node3") == "0-1\n"

    def test_a_job_is_killed_beyond_the_default_memory_and_may_ask_for_more(self, site):
        assert "Out Of Memory" in srun(site, "--nodelist=node1", *FILL_300_MB, status=None)
        srun(site, "--nodelist=node1", "--mem=500M", *FILL_300_MB)

    def test_a_job_cannot_open_a_gpu_that_it_was_not_given(self, site):
        assert srun(site, "--gres=gpu:a100:1,nvme:10", "sh", "-c", "cat /run/gpu? || true").splitlines() == [
            "cat: /run/gpu0: No such device or address",
            "cat: /run/gpu1: Operation not permitted",
        ]

    def test_tasks_are_not_bound(self, site):
        first, second = allowed_cpus(site, "--nodelist=node1", "--ntasks=2")
        assert first == second

    @pytest.mark.parametrize(
        ("option", "reason"), [("--time=6", "PartitionTimeLimit"), ("--nodes=3", "PartitionNodeLimit")]
    )
    def test_only_the_short_partition_holds_a_large_job_back(self, site, option, reason):
        srun(site, option, "true")
        site.run("sbatch", "--partition=short", option, "--wrap=true")
        wait_until(lambda: site.queue("%r") == [reason])
        site.drain_queue()

    def test_maintenance_admits_only_the_jobs_that_name_it(self, site):
        with site.maintenance():
            wait_until(lambda: states(site) == ["maint"] * 4)
            assert "Unable to allocate" in site.run("srun", "--immediate", "true", status=1)
            srun(site, "--reservation=maintenance", "true")
        wait_until(lambda: states(site) == ["idle"] * 4)

    def test_drained_nodes_come_back(self, site):
        with site.drained("node[1-2]"):
            wait_until(lambda: states(site) == ["drained", "drained", "idle", "idle"])
        wait_until(lambda: states(site) == ["idle"] * 4)

    def test_mpich_ranks_find_each_other_through_the_default_plugin(self, site):
        folder = site.folder()
        (folder / "size.c").write_text(MPI_SIZE)
        site.run("mpicc", "-o", "size", "size.c", cwd=folder, env=MPICH_ENV)
        with site.configured("MpiDefault=pmi2"):
            assert srun(site, "--nodes=2", folder / "size", env=MPICH_ENV).splitlines() == ["MPICH 2"] * 2

    def test_only_a_login_shell_has_modules(self, site):
        site.add_module("tool/1.0", 'setenv("TOOL", "loaded")')
        assert srun(site, "bash", "--login", "-c", "module load tool; echo $TOOL") == "loaded\n"
        srun(site, "bash", "-c", "type module", status=1)
