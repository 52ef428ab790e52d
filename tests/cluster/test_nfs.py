"""Runs on the kernel's NFS client and server: scripts/guest pytest tests/cluster/test_nfs.py"""

from collections import Counter

import pytest

from tests.lab import MPICH_ENV, NfsLab, wait_until
from tests.project import Project

pytestmark = pytest.mark.cluster
NODES = ["node1", "node2", "node3"]
# Each node has a ledger of its own, since NFS cannot append to one file from several clients.
NOTE = "echo {{ point }} $CLUSTERBENCH_REPEAT >>@HERE@/ledger.$CLUSTERBENCH_NODE"
MPI_SUM = """
#include <mpi.h>
#include <stdio.h>

int main(void) {
    int one = 1, sum;
    MPI_Init(NULL, NULL);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("seen: %d\\n", sum);
    return MPI_Finalize();
}
"""


@pytest.fixture(scope="module", params=["4.2", "3"])
def nfs(request):
    with NfsLab(request.param) as lab:
        yield lab


@pytest.fixture
def on_nfs(nfs):
    yield Project(nfs.folder(), nfs)
    nfs.drain_queue()


def assert_each_ran_once(project, points, repeats):
    expected = Counter((point, repeat) for point in range(1, points + 1) for repeat in range(repeats))
    ran = Counter(tuple(map(int, line.split())) for node in NODES for line in project.lines(f"ledger.{node}"))
    assert ran == expected
    assert Counter((int(row["point"]), int(row["repeat"])) for row in project.table()) == expected
    assert set(project.statuses()) == {"ok"}


def test_the_hosts_are_clients_of_a_server_that_squashes_root(nfs):
    assert f"vers={nfs.version}," in nfs.run("findmnt", "--types=nfs,nfs4", "--output=OPTIONS", host="node1")
    assert "Permission denied" in nfs.run("touch", nfs.shared / "by-root", root=True, status=1)


def test_three_clients_neither_lose_nor_double_a_short_command(on_nfs):
    # No node gets past its first command until all three have joined.
    on_nfs.deploy(f"""
        command: {NOTE}; until set -- @HERE@/ledger.*; test $# = 3; do sleep 1; done
        params: {{point: {{from: 1, to: 20}}}}
        repeats: 3
    """)
    assert_each_ran_once(on_nfs, points=20, repeats=3)
    assert sorted(set(on_nfs.column("node"))) == NODES


def test_a_steered_run_gets_its_later_batches_in_the_same_round(on_nfs):
    on_nfs.deploy(f"""
        command: {NOTE}; echo took $((100 + CLUSTERBENCH_REPEAT))
        params: {{point: [1, 2]}}
        metrics: {{took: {{regex: 'took (\\d+)', better: lower}}}}
        repeats: {{max: 14}}
        workers: 2
    """)
    assert_each_ran_once(on_nfs, points=2, repeats=14)
    assert (on_nfs.run / "Batches/000002.json").exists()
    assert len(list(on_nfs.run.glob("Rounds/*/*.started.json"))) == 1


def test_mpi_ranks_on_two_clients_run_what_one_of_them_built(on_nfs):
    on_nfs.write("sum.c", MPI_SUM)
    config = """
        mpi: {nodes: 2, options: [--mpi=pmi2]}
        files: [sum.c]
        build: mpicc -o sum sum.c; echo built >>@HERE@/builds
        command: ./sum
        retries: 0
    """
    on_nfs.deploy(config, env=MPICH_ENV)
    assert on_nfs.printed() == ["2", "2"]
    assert on_nfs.lines("builds") == ["built"]


def test_a_run_outlasts_a_restart_of_the_server(on_nfs, nfs):
    process = on_nfs.start_deploy(f"""
        command: {NOTE}; until ls @HERE@ | grep -q resume; do sleep 1; done
        params: {{point: {{from: 1, to: 6}}}}
        repeats: 3
        workers: 2
    """)
    wait_until(lambda: list(on_nfs.folder.glob("ledger.*")))
    with nfs.server_away():
        nfs.run("timeout", 2, "stat", "--file-system", nfs.shared, host="node3", status=124)
        nfs.restart_nfsd()
        (on_nfs.folder / "resume").touch()
        assert process.poll() is None
    on_nfs.finish(process)
    assert_each_ran_once(on_nfs, points=6, repeats=3)
