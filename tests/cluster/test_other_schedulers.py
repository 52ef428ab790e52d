"""`--cluster-backend allocation` where mpirun starts the workers: with a host file, and in a job of Grid Engine."""

import compileall
import os
from contextlib import suppress
from pathlib import Path

import pytest

from clusterbench.schedulers.allocation.mpirun import PULSE
from tests.gridengine import GridEngine
from tests.lab import MPICH_ENV, Lab, wait_until
from tests.project import COMMAND, Project, slots_of

pytestmark = pytest.mark.cluster

DEPLOY = ("deploy", "bench.yaml", "run", "--cluster-backend=allocation")


@pytest.fixture(scope="module")
def hosts():
    with Lab(1, nodes=2, docker=0) as lab:
        compileall.compile_dir(lab.shared / "source/clusterbench", quiet=1)  # the lab's user may not write there
        yield lab


@pytest.fixture(scope="module")
def grid(hosts):
    return GridEngine(hosts, ["node1", "node2"])


@pytest.fixture
def user(hosts):
    return Project(hosts.folder(), hosts)


def host_file(project, text, variable="CLUSTERBENCH_HOSTFILE"):
    """Gives the variable that names it."""
    (path := project.folder / "hosts").write_bytes(text.encode())
    return {variable: path}


def is_on_a_command_line(text):
    def read(path):
        try:
            return path.read_bytes()
        except OSError:
            return b""

    return any(text.encode() in read(path) for path in Path("/proc").glob("[0-9]*/cmdline"))


@pytest.mark.parametrize(
    ("variable", "mpi"),
    [("OMPI_MCA_orte_default_hostfile", {}), ("CLUSTERBENCH_HOSTFILE", MPICH_ENV)],
    ids=["ompi", "hydra"],
)
def test_workers_get_the_environment_and_another_host_sees_and_ends_them(user, variable, mpi):
    config = """
        secrets: [TOKEN]
        command: echo $(hostname) $(greet) $TOKEN $TEXT $OMPI_MCA_btl $CUDA_VISIBLE_DEVICES >>@HERE@/began; sleep 60
        after: sleep 2.5; echo done >>@HERE@/after
        repeats: 4
    """
    user.write("bench.yaml", config)
    env = {**mpi, **host_file(user, "\ufeff# ours\r\nnode1:4\r\nlocalhost slots=2 # this one\r\nlogin\r\n", variable)}
    secret = os.urandom(8).hex()
    own = {"BASH_FUNC_greet%%": "() { echo hello\n}", "TEXT": "a\nb", "OMPI_MCA_btl": "self", "CUDA_VISIBLE_DEVICES": 1}
    user.clusterbench(*DEPLOY, "--detach", env={**env, **own, "TOKEN": secret})
    wait_until(lambda: len(user.lines("began")) == 2)
    assert sorted(user.lines("began")) == [f"{host} hello {secret} a b self 1" for host in ("login", "node1")]
    assert not is_on_a_command_line(secret)
    assert "has jobs" in user.clusterbench("clean", "run", host="node2", status=1)
    user.clusterbench("cancel", "run", host="node2")
    assert user.lines("after") == ["done"] * 2 and len(user.records("interrupted")) == 2 and not slots_of(user)


def test_a_sweep_goes_on_without_an_unknown_host_and_doctor_names_that(user):
    user.write("bench.yaml", "command: 'sleep 0.3; echo seen: $CLUSTERBENCH_SLOT'\nslots: 2\nrepeats: 6")
    env = host_file(user, "node9\nnode2\n")
    user.clusterbench(*DEPLOY, env=env)
    assert user.column("node") == ["node2"] * 6 and set(user.printed()) == {"0", "1"}
    assert "starts nothing on node9;" in user.clusterbench("doctor", *DEPLOY[1:], env=env, status=1)


@pytest.mark.parametrize(
    ("keys", "text", "complaint"),
    [
        ("mpi: {nodes: 2}", "node1\nnode2", "`mpi` needs Slurm"),
        ("each_node: true", "node1\nnode1.example.org\nnode2", "has node[1-2]; `each_node` needs Slurm"),
        ("each_pair: all", "node[1-2]", "`each_pair` needs Slurm"),
        ("", "node1\nme@node2", "hosts:2: cannot read 'me@node2'"),
        ("", "node1 node2", "hosts:1: cannot read"),
    ],
)
def test_what_mpirun_cannot_do_is_refused_by_name(project, keys, text, complaint):
    project.write("bench.yaml", f"command: 'true'\n{keys}")
    assert complaint in " ".join(project.clusterbench(*DEPLOY, env=host_file(project, text), status=2).split())


def test_a_steered_comparison_that_qdel_ends_goes_on_in_the_next_job(user, grid):
    # In the first job, each node finishes one pair and then hangs.
    script = """
        echo m $1
        echo seen: $(hostname) $JOB_ID ${SSH_CONNECTION:+through ssh}
        echo >>@HERE@/began.$(hostname)
        if [ $JOB_ID = 1 ] && [ $(wc -l <@HERE@/began.$(hostname)) -gt 2 ]; then sleep 60; else sleep 0.3; fi
    """
    config = """
        command: sh @HERE@/measure.sh {{ v }}
        params: {v: [1, 2]}
        compare: {v: 2}
        metrics: {m: {regex: 'm (.)', better: lower}}
    """
    user.write("measure.sh", script)
    user.write("bench.yaml", config)
    job = grid.submit(user, 2, *COMMAND, *DEPLOY)
    wait_until(lambda: len(user.lines("began.node1")) == len(user.lines("began.node2")) == 3)
    assert user.status()["state"] == "running"  # from the login host
    user.lab.run("qdel", job)
    wait_until(lambda: not slots_of(user), 20)  # no worker may outlive its job
    for pulse in user.run.glob(f"Logs/*{PULSE}"):  # this spares the test the wait until killed workers count as dead
        with suppress(FileNotFoundError):
            os.utime(pulse, (0, 0))
    job = grid.submit(user, 2, *COMMAND, *DEPLOY)
    grid.await_end()
    output = " ".join(user.lines(f"job.{job}"))
    assert "Reusing 4 " in output and "v=1 is better than v=2" in output, output
    assert set(user.printed()) == {"node1 1", "node2 1", "node1 2", "node2 2"}
    assert user.statuses().keys() == {"ok"}
