"""`--cluster-backend allocation` under Slurm: inside salloc, and inside a shell that is itself a job step."""

import re
from collections import Counter
from contextlib import contextmanager
from itertools import pairwise

import pytest

from tests.lab import Lab, wait_until
from tests.project import COMMAND, COMPLETE, UNJUDGED, Project
from tests.supervision.test_needs import SUITE, WHOLE

pytestmark = pytest.mark.cluster

DEPLOY = ("deploy", "bench.yaml", "run", "--cluster-backend=allocation")
RANKS = """
    #include <mpi.h>
    #include <stdio.h>
    int main(void) {
        int size;
        MPI_Init(0, 0);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        printf("size %d\\n", size);
        return MPI_Finalize();
    }
"""


def start_inside(project, request, config, *flags):
    project.write("bench.yaml", config)
    return project.lab.start("salloc", "--quiet", *request.split(), *COMMAND, *DEPLOY, *flags, cwd=project.folder)


def inside(project, request, config, *flags, status=0):
    return project.finish(start_inside(project, request, config, *flags), status)


@contextmanager
def allocated(lab, request):
    """Gives the variables of a shell inside it."""
    job = re.search(r"allocation (\d+)", lab.run("salloc", "--no-shell", *request.split()))[1]
    try:
        yield {"SLURM_JOB_ID": job}
    finally:
        lab.run("scancel", job)


def test_slots_steering_and_containers_use_the_held_nodes_and_submit_nothing(on_cluster, lab, busybox):
    before = len(lab.queue("%i", "--states=all"))
    suite = f"""
        benchmarks:
          slots: {{command: 'sleep 0.3; echo seen: $(hostname) $(nproc)', slots: 2, repeats: 12}}
          steered:
            command: echo m {{{{ v }}}}
            params: {{v: [1, 2]}}
            compare: {{v: 2}}
            metrics: {{m: {{regex: 'm (.)', better: lower}}}}
          contained: {{command: test -e /bin/busybox, image: {busybox}}}
    """
    inside(on_cluster, "-w node[2-3] --exclusive", suite)
    assert set(on_cluster.printed()) == {"node2 1", "node3 1"} and on_cluster.statuses() == {"ok": 27}
    assert len(lab.queue("%i", "--states=all")) <= before + 1
    spans = sorted((each["node"], each["started"], each["ended"], each["job"]) for each in on_cluster.records("ok"))
    assert not any(a[0] == b[0] and a[3] != b[3] and b[1] < a[2] for a, b in pairwise(spans))


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_mpi_workers_each_keep_to_their_own_nodes(on_cluster, launcher):
    on_cluster.write("ranks.c", RANKS)
    config = f"""
        files: [ranks.c]
        build: mpicc ranks.c
        command: './a.out; sleep 0.5; echo seen: $CLUSTERBENCH_NODES $(hostname)'
        mpi: {{nodes: 2, ranks_per_node: 2, launcher: {launcher}}}
        env: {{OMPI_MCA_mpi_yield_when_idle: 1}}
        expect: size 4
        repeats: 6
    """
    inside(on_cluster, "-N4 --exclusive", config)
    assert set(on_cluster.printed()) == {
        "node1,node2 node1",
        "node1,node2 node2",
        "node3,node4 node3",
        "node3,node4 node4",
    }


def test_each_node_each_pair_and_needs_from_a_shell_that_holds_a_node(on_cluster):
    shell = "-N3 --exclusive srun -N1 -n1 --preserve-env"
    inside(on_cluster, shell, "command: 'true'\neach_node: true", UNJUDGED)
    assert sorted(on_cluster.column("node")) == ["node1", "node2", "node3"]
    inside(on_cluster, shell, "command: 'true'\neach_pair: all\nmpi: {launcher: torch}", UNJUDGED, status=COMPLETE)
    assert len(set(on_cluster.column("node_list"))) == 3
    inside(on_cluster, shell, SUITE)
    assert on_cluster.lines("order") == WHOLE


def test_the_same_command_goes_on_in_another_allocation(on_cluster, lab):
    config = "command: sleep 0.5\nrepeats: 12"
    process = start_inside(on_cluster, "-w node3 --exclusive", config)
    on_cluster.await_records("ok", 2)
    assert on_cluster.status()["state"] == "running"  # from outside the allocation
    lab.run("scancel", "--me")
    assert "repeat the command in another" in " ".join(on_cluster.finish(process, None).split())
    assert "Reusing " in inside(on_cluster, "-w node[3-4] --exclusive", config)
    assert on_cluster.statuses() == {"ok": 12} and len(on_cluster.records("ok")) == 12
    assert "change in the allocation's" in inside(on_cluster, "-n1", config, "--set=repeats=1")


def test_cancel_a_budget_and_a_shell_leave_the_allocation_alone(on_cluster, lab):
    on_cluster.write(
        "bench.yaml", "command: touch @HERE@/began; sleep 60\nafter: sleep 1; rm -f @HERE@/began\nrepeats: 4"
    )
    with allocated(lab, "-N2 --exclusive") as env:
        assert "job steps will start" in on_cluster.clusterbench("doctor", *DEPLOY[1:], env=env)
        on_cluster.clusterbench(*DEPLOY, "--detach", env=env)
        wait_until((on_cluster.folder / "began").exists)
        on_cluster.clusterbench("cancel", "run")
        assert not (on_cluster.folder / "began").exists() and on_cluster.records("interrupted")
        assert "is spent" in on_cluster.clusterbench(
            *DEPLOY, "--fresh", "--set=max_node_hours=0.001", env=env, status=1
        )
        assert "node1" in on_cluster.clusterbench("shell", "run", "--", "hostname", env=env)
        assert lab.queue("%T") == ["RUNNING"]


def test_a_plain_deploy_behind_the_users_own_allocation_names_the_flag(on_cluster, lab):
    with allocated(lab, "-N4 --exclusive") as env:
        process = on_cluster.start_deploy("command: 'true'", env=env)
        assert any("--cluster-backend allocation" in line for line in process.stdout)
    on_cluster.finish(process)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ("slurm: {gpus: 8}", "asks for 8"),
        ("slots: 2", "2 slots cannot share its 1 CPU"),
        ("slurm: {partition: big}", "not big"),
    ],
)
def test_what_the_allocation_lacks_is_refused(on_cluster, keys, complaint):
    assert complaint in " ".join(inside(on_cluster, "-n1", f"command: 'true'\n{keys}", status=2).split())


def test_outside_an_allocation_it_says_how_to_get_one(on_cluster):
    assert "holds no nodes" in on_cluster.deploy("command: 'true'", DEPLOY[-1], status=2)


def test_the_slots_divide_the_allocations_gpus():
    with Lab(1, nodes=1, gpus=4, cgroups=1, docker=0) as lab:
        project = Project(lab.folder(), lab)
        config = "command: 'sleep 0.5; echo seen: $CUDA_VISIBLE_DEVICES'\nslots: 2\nrepeats: 6"
        inside(project, "-n2 --gres=gpu:2", config)
        assert Counter(project.printed()).keys() == {"0", "1"}
