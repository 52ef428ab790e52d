"""`activate`, `build`, `service`, `secrets`, torch and `shell` on Slurm, on the host and in containers."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab import MPICH, Lab, wait_until
from tests.project import COMMAND, TOO_FEW_PAIRS, Project, processes, slots_of

pytestmark = pytest.mark.cluster
TOKEN = {"TOKEN": "hf_s3cr3t-value"}
PLACES = ["host", "docker", "podman", "apptainer"]
WHOLE = """
    secrets: [TOKEN]
    activate: export TOOL=tool PATH=/nowhere:$PATH
    build: echo $TOOL ${#TOKEN} $PWD >made; dd if=/dev/zero of=large bs=1M count=3
    service:
      command: echo $TOOL ${#TOKEN} >page; echo $TOKEN; exec busybox httpd -f -p 127.0.0.1:$CLUSTERBENCH_PORT
      ready: busybox wget -qO- 127.0.0.1:$CLUSTERBENCH_PORT/page
    command: |
      read tool length folder <made
      echo seen: $tool $length $(wc -c <$folder/large) $(wc -c <large) $(busybox wget -qO- 127.0.0.1:$CLUSTERBENCH_PORT/page) $TOKEN
"""  # noqa: E501
SEEN = "tool 15 3145728 3145728 tool 15"


def flags_for(place, image):
    return [] if place == "host" else [f"--set=runtime={place}", f"--set=image={image}"]


def secret_is_listed():
    listings = subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True, check=True).stdout
    return TOKEN["TOKEN"] in listings


def start_with_secret(project, *arguments):
    """The lab would put a variable on its command line."""
    project.write("token", TOKEN["TOKEN"])
    return project.lab.start("sh", "-c", 'TOKEN=$(cat token) exec "$@"', "sh", *COMMAND, *arguments, cwd=project.folder)


@pytest.mark.parametrize("place", PLACES)
def test_every_step_works_and_later_workers_and_the_shell_reuse_the_build(on_cluster, busybox, place):
    on_cluster.deploy(WHOLE, *flags_for(place, busybox), "--set=slurm.nodelist=node1", env=TOKEN)
    on_cluster.deploy(None, *flags_for(place, busybox), "--set=slurm.nodelist=node2", "--set=repeats=2", env=TOKEN)
    assert on_cluster.printed() == [f"{SEEN} ***************"] * 2 and on_cluster.column("node") == ["node1", "node2"]
    assert len(on_cluster.printed("==== build done")) == 1
    command = 'sh $CLUSTERBENCH_COMMAND | cut -d" " -f2-7 >profile; echo $CLUSTERBENCH_NODE >>profile'
    on_cluster.clusterbench("shell", on_cluster.run, "--output", "out", "--", command, env=TOKEN)
    assert on_cluster.lines("out/profile") == [SEEN, "node2"]
    assert not [path for path in on_cluster.run.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()]
    assert not processes("httpd")


@pytest.mark.parametrize("place", PLACES)
def test_a_service_dies_with_its_worker_and_the_next_round_has_the_secret_unlisted(on_cluster, busybox, place):
    hang = "[ -e @HERE@/go ] || sleep 605\n      read tool"
    on_cluster.write("bench.yaml", WHOLE.replace("read tool", hang) + "    mounts: [.]")
    on_cluster.finish(
        start_with_secret(on_cluster, "deploy", "bench.yaml", "run", "--detach", *flags_for(place, busybox))
    )
    wait_until(lambda: processes("sleep", "605"))
    (server,) = processes("httpd", "-f")
    assert not secret_is_listed()
    on_cluster.write("go", "")
    os.kill(min(slots_of(on_cluster)), signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{server}").exists(), 20)
    on_cluster.await_records("ok")
    assert on_cluster.printed() == [f"{SEEN} ***************"]


def test_workers_that_build_at_once_all_use_the_first_build_and_a_secret_travels_over_ssh(project, lab):
    remote = Project(lab.folder(), lab)
    config = f"""
        secrets: [TOKEN]
        build: |
          touch {remote.folder}/begun.$CLUSTERBENCH_NODE; echo $CLUSTERBENCH_NODE ${{#TOKEN}} >builder
          until [ $(ls {remote.folder}/begun.* | wc -l) = 3 ]; do sleep 0.1; done
        command: 'echo seen: $(cat builder)'
        repeats: 3
    """
    project.write("bench.yaml", config)
    project.clusterbench("deploy", "bench.yaml", f"login:{remote.run}", "--ssh-config", lab.ssh_config, env=TOKEN)
    (seen,) = set(remote.printed())
    assert seen.endswith(" 15") and len(set(remote.column("node"))) == 3
    assert len(list(remote.run.glob("Builds/*/*"))) == 1


def test_ranks_in_apptainer_get_the_build_the_activation_and_an_unlisted_secret(on_cluster, busybox):
    config = f"""
        image: {busybox}
        secrets: [TOKEN]
        activate: export HEADER="Bearer $TOKEN"
        build: dd if=/dev/zero of=large bs=1M count=3
        command: 'echo seen: $RANK ${{#TOKEN}} ${{#HEADER}} $(wc -c <large); sleep 3.01'
        mpi: {{nodes: 2, launcher: torch}}
    """
    on_cluster.write("bench.yaml", config)
    process = start_with_secret(on_cluster, "deploy", "bench.yaml", "run")
    wait_until(lambda: processes("sleep", "3.01") or process.poll() is not None)
    assert not secret_is_listed()
    on_cluster.finish(process)
    assert sorted(on_cluster.printed()) == ["0 15 22 3145728", "1 15 22 3145728"]


def test_pytorch_sums_across_two_nodes_and_the_shell_can_launch_it_again(on_cluster):
    script = """
        import os, torch, torch.distributed as ranks
        ranks.init_process_group("gloo")
        total = torch.tensor(ranks.get_rank() + 1)
        ranks.all_reduce(total)
        os.write(1, f"seen: {total} {os.environ['LOCAL_RANK']} {os.uname().nodename}\\n".encode())
        ranks.destroy_process_group()
    """
    on_cluster.write("sum.py", script)
    on_cluster.deploy(f"files: [sum.py]\ncommand: {sys.executable} sum.py\nmpi: {{nodes: 2, launcher: torch}}")
    assert sorted(on_cluster.printed()) == ["3 0 node1", "3 0 node2"]
    output = on_cluster.clusterbench("shell", on_cluster.run, "--", "$CLUSTERBENCH_COMMAND")
    assert "Launch line: srun --nodes=2" in output and output.count("seen: 3 0 node") == 2


def test_lmod_modules_choose_each_variants_mpi_and_they_are_paired_in_one_job():
    program = """
        #include <mpi.h>
        #include <stdio.h>
        int main(void) {
            int size, length;
            char version[MPI_MAX_LIBRARY_VERSION_STRING];
            MPI_Init(0, 0);
            MPI_Comm_size(MPI_COMM_WORLD, &size);
            MPI_Get_library_version(version, &length);
            printf("seen: %d %.4s\\n", size, version);
            return MPI_Finalize();
        }
    """
    config = """
        files: [ranks.c]
        activate: module purge; module load {{ stack }}
        build: mpicc -o ranks ranks.c
        command: ./ranks
        params: {stack: [openmpi, mpich]}
        compare: {stack: openmpi}
        env: {UCX_TLS: tcp}
        mpi: {nodes: 2}
        workers: 1
        repeats: 2
    """
    with Lab(1, modules=1, docker=0, nodes=2) as lab:
        lab.add_module("openmpi/4", 'setenv("STACK", "openmpi")')
        paths = f'prepend_path("PATH", "{MPICH}/bin")\nprepend_path("LD_LIBRARY_PATH", "{MPICH}/lib")'
        lab.add_module("mpich/4", f'{paths}\nsetenv("MPICH_CC", "gcc")')
        project = Project(lab.folder(), lab)
        project.write("ranks.c", program)
        project.deploy(config, status=TOO_FEW_PAIRS)
        assert sorted(project.printed()) == ["2 MPIC"] * 4 + ["2 Open"] * 4
        assert project.column("new_samples", "comparison") == ["2"] and len(project.printed("==== build done")) == 2
        assert "activate exited with status 1" in project.deploy(
            None, "--set", "params.stack=[openmpi, absent]", status=1
        )
