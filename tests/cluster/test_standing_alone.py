"""What only several nodes, a job's time limit or an unprivileged user can show of a measurement's independence."""

import pytest

from tests.lab import wait_until

pytestmark = pytest.mark.cluster


def test_a_program_that_is_replaced_under_several_nodes_is_never_pooled(on_cluster):
    solver = on_cluster.write("solver", "#!/bin/sh\nsleep 0.5; echo rate 100", executable=True)
    process = on_cluster.start_deploy("command: '@HERE@/solver'\nrepeats: 24\nmetrics: {rate: 'rate (.+)'}")
    on_cluster.await_records("ok", 2)
    on_cluster.write("next", "#!/bin/sh\necho rate 50", executable=True).rename(solver)
    assert "changed during the run" in on_cluster.finish(process)
    assert on_cluster.column("rate") == ["50.0"] * 24


def test_a_user_cannot_write_to_a_large_file_of_the_build(on_cluster):
    config = "build: head -c 2000000 /dev/zero >large\ncommand: 'echo x >>large || echo seen: $(wc -c <large)'"
    on_cluster.deploy(config, "--set", "repeats=4")
    assert on_cluster.printed() == ["2000000"] * 4


@pytest.mark.waits
def test_a_build_that_hangs_takes_one_job_and_is_named(on_cluster):
    config = "build: echo >>@HERE@/tries; sleep 9999\ncommand: 'true'\nrepeats: 20\nslurm: {time: 1, nodelist: node1}"
    on_cluster.deploy(config, status=1)
    assert all(reason.startswith("build timed out") for reason in on_cluster.column("reason"))
    assert len(on_cluster.lines("tries")) == 1


@pytest.mark.waits
def test_the_working_folder_of_a_dead_node_does_not_keep_a_secret(on_cluster, lab):
    config = """
        secrets: [TOKEN]
        command: echo $TOKEN >client.conf; mkdir @HERE@/once && sleep 600; true
        mpi: {nodes: 1, plugin: none}
        slurm: {nodelist: node1}
    """
    env = {"TOKEN": "hf_s3cr3t-value"}
    on_cluster.deploy(config, "--detach", env=env)
    wait_until((on_cluster.folder / "once").exists)
    lab.control("stop-node", "1")
    assert list(on_cluster.run.glob("Work/*/*/client.conf"))
    lab.control("start-node", "1")
    on_cluster.clusterbench("run", on_cluster.run, env=env)
    assert not list(on_cluster.run.glob("Work/*"))
