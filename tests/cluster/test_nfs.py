"""Runs on the kernel's NFS client and server: scripts/guest pytest tests/cluster/test_nfs.py"""

import subprocess
import sys
import time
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


on_one_version = pytest.mark.parametrize("nfs", ["4.2"], indirect=True)  # the guest is slow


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


@on_one_version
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


def test_a_node_follows_a_run_whose_folders_have_been_moved(on_nfs, nfs):
    """Each deploy comes while the node still has the last one's folders in its cache."""
    config = "command: echo seen %s\nrepeats: 2\nslurm: {nodelist: node1}"
    on_nfs.deploy(config % "first")
    on_nfs.deploy(config % "second", "--fresh")
    assert on_nfs.printed("seen ") == ["second"] * 2
    assert Project(on_nfs.folder, run="run/Previous/0001").printed("seen ") == ["first"] * 2
    nfs.run("mv", on_nfs.run, on_nfs.folder / "old")
    on_nfs.deploy(config % "third")
    assert on_nfs.printed("seen ") == ["third"] * 2
    assert Project(on_nfs.folder, run="old").printed("seen ") == ["second"] * 2
    assert len(list(on_nfs.folder.glob("*/Rounds/*/*.started.json"))) == 3  # no round was wasted


@on_one_version
def test_a_server_that_is_away_changes_no_time_and_stops_no_timeout(on_nfs, nfs):
    config = """
        command: |
          touch @HERE@/began.{{ n }}; until test -e /tmp/go; do sleep 0.2; done
          for _ in $(seq {{ n }}); do echo working; sleep 1; done
        benchmarks:
          ends: {params: {n: 3}, slurm: {nodelist: node1}}
          hangs: {params: {n: 99}, slurm: {nodelist: node2}}
        timeout: 20s
        retries: 0
    """
    process = on_nfs.start_deploy(config)
    wait_until(lambda: len(list(on_nfs.folder.glob("began.*"))) == 2, 120)
    with nfs.server_away():
        for node in NODES[:2]:
            (nfs.directory / f"hosts/{node}/tmp/go").touch()
        time.sleep(22)
    on_nfs.finish(process, status=1)
    ends, hangs = on_nfs.table()
    assert (ends["status"], hangs["status"]) == ("ok", "timeout") and float(ends["seconds"]) < 20
    assert on_nfs.records("timeout")[0]["seconds"] < 21.5


@on_one_version
def test_fresh_sets_a_build_aside_that_is_in_use(on_nfs, nfs):
    on_nfs.deploy("build: echo x >made\ncommand: cat made\nworkers: 1")
    (made,) = on_nfs.run.glob("Builds/*/**/made")
    with nfs.start("sh", "-c", f"exec 3<{made}; echo open; read -r line", stdin=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == "open\n"
        on_nfs.deploy(None, "--fresh", "--deploy-only")
    assert (on_nfs.run / "Previous/0001/manifest.json").exists() and not (on_nfs.run / "Builds").exists()


@on_one_version
def test_a_failing_setup_is_told_without_waiting_for_files(on_nfs):
    output = on_nfs.deploy("setup: 'false'\ncommand: 'true'\nworkers: 1\nfs_delay: 10m", status=1)
    assert "setup failed on" in output and "waiting for their files" not in output


LISTER = """
import sys
from {} import names
for line in sys.stdin:
    print(len(names(line.strip())), flush=True)
"""


@pytest.mark.parametrize("module", ["clusterbench.hosts.operations", "clusterbench.node.format.storage"])
def test_a_listing_between_two_changes_in_one_clock_tick_is_not_kept(nfs, module):
    folder = nfs.folder()
    with nfs.start(sys.executable, "-c", LISTER.format(module), stdin=subprocess.PIPE) as client:
        for count in range(1, 41):
            (folder / str(count)).touch()
            print(folder, file=client.stdin, flush=True)
            assert client.stdout.readline() == f"{count}\n"
