import os
import re
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.project import processes
from tests.python_image import python_context

pytestmark = pytest.mark.cluster
LIBRARIES = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"
RANKS = """
import ctypes, socket

mpi, rank, size = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL), ctypes.c_int(), ctypes.c_int()
world = ctypes.byref(ctypes.c_char.in_dll(mpi, "ompi_mpi_comm_world"))
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(world, ctypes.byref(rank))
mpi.MPI_Comm_size(world, ctypes.byref(size))
mpi.MPI_Barrier(world)
print(f"seen: {rank.value}/{size.value} {open('note').read().strip()} {socket.gethostname()}\\n", end="")
mpi.MPI_Finalize()
"""


def assert_two_ranks_on_two_hosts(project):
    ranks, _, hosts = zip(*sorted(map(str.split, project.printed())), strict=True)
    assert ranks == ("0/2", "1/2")
    assert len(set(hosts)) == 2


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_the_launcher_wraps_the_command_alone(on_cluster, launcher):
    on_cluster.write("ranks.py", RANKS)
    on_cluster.deploy(f"""
        mpi: {{nodes: 2, launcher: {launcher}, interface: eth0}}
        files: [ranks.py]
        env: {{NOTE: hello}}
        prepare: echo x >>@HERE@/count
        before: echo x >>@HERE@/count; echo $NOTE >note
        command: test $NOTE = hello; python3 ranks.py
    """)
    assert_two_ranks_on_two_hosts(on_cluster)
    assert on_cluster.lines("count") == ["x", "x"]
    assert not list(on_cluster.run.glob("Work/*"))


def test_one_failed_rank_fails_the_measurement_and_a_timeout_ends_them_all(on_cluster):
    on_cluster.deploy(
        """
        mpi: {nodes: 2}
        command: test $SLURM_PROCID{{ kind }} != 1fails; sleep 77.125
        params: {kind: [fails, hangs]}
        timeout: 4s
        retries: 0
        """,
        status=1,
    )
    assert on_cluster.column("status") == ["failed", "timeout"]
    assert not processes("sleep", "77.125")


def test_each_node_count_is_a_pool_and_the_report_shows_scaling(on_cluster):
    output = on_cluster.deploy("""
        mpi: {nodes: '{{ nodes }}', ranks_per_node: 2}
        params: {nodes: [1, 2]}
        command: test $SLURM_PROCID = 0 || exit 0; echo seen:" "$SLURM_JOB_NUM_NODES $SLURM_NTASKS; echo rate 1
        metrics: {rate: {regex: 'rate (.)', better: higher}}
    """)
    assert sorted(on_cluster.printed()) == ["1 2", "2 4"]
    assert "efficiency" in output.lower()


def test_a_broken_node_does_not_swallow_an_mpi_pool(on_cluster):
    output = on_cluster.deploy("mpi: {nodes: 2}\ncommand: test $SLURMD_NODENAME != node2\nrepeats: 30")
    assert on_cluster.statuses() == {"ok": 30}
    assert output.count("--exclude=node2\n") == 1


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_the_rank_that_failed_first_is_named_with_its_node_and_status(on_cluster, launcher):
    config = f"""
        mpi: {{nodes: 2, ranks_per_node: 2, launcher: {launcher}}}
        slurm: {{nodelist: 'node[3-4]'}}
        command: |
          echo seen: $CLUSTERBENCH_RANK $CLUSTERBENCH_NODE $CLUSTERBENCH_NODES
          sleep 1; test $CLUSTERBENCH_RANK != 3 || exit 7; sleep 60
        retries: 0
    """
    assert "1 failed on node4: command: rank 3 on node4 exited with status 7" in on_cluster.deploy(config, status=1)
    assert (on_cluster.column("node"), on_cluster.column("node_list")) == (["node4"], ["node3,node4"])
    assert sorted(on_cluster.printed()) == [f"{rank} node{3 + rank // 2} node3,node4" for rank in range(4)]


@pytest.mark.parametrize(("fails", "rank"), [("$CLUSTERBENCH_RANK = 3", "3"), ("$CLUSTERBENCH_NODE = node4", "[23]")])
def test_a_rank_whose_last_lines_are_lost_is_named_all_the_same(on_cluster, fails, rank):
    config = f"""
        mpi: {{nodes: 2, ranks_per_node: 2, options: [--error=/dev/null]}}
        slurm: {{nodelist: 'node[3-4]'}}
        command: if test {fails}; then exit 7; fi; sleep 60
        retries: 0
    """
    output = on_cluster.deploy(config, status=1)
    assert re.search(f"1 failed on node4: command: rank {rank} on node4 exited with status 7", output)


@pytest.mark.parametrize(
    ("launcher", "ranks"), [("", ["0/1"]), ("mpirun -n 2", ["0/2", "1/2"]), ("srun -n1 --mpi=pmix", ["0/1"])]
)
def test_without_the_mpi_key_a_command_may_use_mpi_on_its_node(on_cluster, launcher, ranks):
    on_cluster.write("ranks.py", RANKS)
    on_cluster.deploy(f"files: [ranks.py]\nbefore: echo hi >note\ncommand: {launcher} python3 ranks.py\ntimeout: 1m")
    assert sorted(line.split()[0] for line in on_cluster.printed()) == ranks


def test_locally_mpirun_starts_the_ranks(project):
    project.write("ranks.py", RANKS)
    project.deploy("mpi: {ranks_per_node: 2}\nfiles: [ranks.py]\nbefore: echo hi >note\ncommand: python3 ranks.py")
    assert sorted(line.split()[0] for line in project.printed()) == ["0/2", "1/2"]


def test_an_image_with_the_package_under_test_gives_two_ranks_on_two_hosts(on_cluster):
    folders = [f"{LIBRARIES}/openmpi", f"{LIBRARIES}/pmix2", "/usr/share/openmpi", "/etc/openmpi"]
    python_context(on_cluster.folder / "image", folders)
    with zipfile.ZipFile(on_cluster.folder / "ranks-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("ranks.py", RANKS)
        wheel.writestr("ranks-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: ranks\nVersion: 1\n")
        wheel.writestr("ranks-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("ranks-1.dist-info/RECORD", "")
    on_cluster.deploy("""
        image: {build: image, packages: [ranks-1-py3-none-any.whl]}
        mpi: {nodes: 2}
        before: echo hello >note
        command: python3 -m ranks
    """)
    assert_two_ranks_on_two_hosts(on_cluster)


SIZE = '#include <mpi.h>\n#include <stdio.h>\nint main() { int n; MPI_Init(0, 0); MPI_Comm_size(MPI_COMM_WORLD, &n); printf("seen: %d\\n", n); return MPI_Finalize(); }'  # noqa: E501
MPICH = Path(os.environ.get("CLUSTERBENCH_TEST_TOOLS", "/none/bin")).parents[1] / "mpich"
COMPILERS = {
    "openmpi": "/usr/bin/mpicc size.c",
    "mpich": f"cc size.c -I{MPICH}/include -L{MPICH}/lib -lmpi -Wl,-rpath,{MPICH}/lib",
}


@pytest.mark.parametrize(
    ("program", "launcher"),
    [
        ("openmpi", "{launcher: mpirun}\nactivate: export PATH=" + f"{MPICH}/bin:$PATH"),
        ("mpich", "{launcher: mpirun}"),
        ("mpich", "{plugin: none}"),
        ("openmpi", "{plugin: pmi2}"),
    ],
)
def test_ranks_that_would_each_run_alone_fail(on_cluster, program, launcher):
    on_cluster.write("size.c", SIZE)
    config = f"files: [size.c]\nbuild: {COMPILERS[program]}\ncommand: ./a.out\nretries: 0\nmpi: {launcher}"
    on_cluster.deploy(config, "--set", "mpi.nodes=2", status=1)
    assert "MPI could not start under this launcher" in on_cluster.column("reason")[0] and not on_cluster.printed()
