"""A cluster like a real site: memory limits in cgroups, two partitions, unlike nodes, no task binding, two MPIs."""

import sys

import pytest

from tests.busybox import build_context
from tests.lab import MPICH_ENV, SITE, Lab, wait_until
from tests.project import UNJUDGED, Project

pytestmark = pytest.mark.cluster
NODES = "slurm: {nodelist: 'node[1-2]'%s}\n"


def hog(megabytes, seconds=0):
    return f"{sys.executable} -S -c 'import time; x = bytes([1]) * ({megabytes} << 20); time.sleep({seconds})'"


@pytest.fixture(scope="module")
def site_lab():
    with Lab(1, **SITE) as lab:
        yield lab


@pytest.fixture
def site(site_lab):
    yield Project(site_lab.folder(), site_lab)
    site_lab.drain_queue()


def test_running_out_of_memory_is_named_and_not_retried_and_the_key_cures_it(site):
    output = site.deploy(f"command: {hog(600)} | cat\n" + NODES % "", status=1)
    assert "default of 400 MB of node1's 4,000 MB" in output
    assert "command ran out of memory at the limit of 400 MB; raise slurm.memory" in output
    assert len(site.records("failed")) == 1 and "--exclude" not in output
    for memory in ("1G", "all"):
        assert "default of" not in site.deploy(None, f"--set=slurm.memory={memory}", "--fresh")


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_rank_that_runs_out_of_memory_is_named(site, launcher):
    config = f"mpi: {{nodes: 2, launcher: {launcher}}}\ncommand: test $CLUSTERBENCH_RANK = 0 || {hog(600)}\n"
    assert "rank 1 on node2 ran out of memory at the limit of 400 MB" in site.deploy(config + NODES % "", status=1)
    assert len(site.records("failed")) == 1


@pytest.mark.parametrize("runtime", ["docker", "podman", "apptainer"])
def test_running_out_of_memory_in_a_container_is_named(site, runtime):
    site.lab.run("docker", "build", "--tag=busy:site", build_context(site.lab.folder()))
    config = f"image: busy:site\nruntime: {runtime}\ncommand: dd if=/dev/zero of=/dev/null bs=1500M count=1\n"
    assert "ran out of memory at the limit of 600 MB" in site.deploy(config + NODES % ", memory: 600M", status=1)


@pytest.mark.parametrize("runtime", ["docker", "podman", "apptainer"])
def test_a_later_kill_in_a_container_is_not_blamed_on_memory(site, runtime):
    site.lab.run("docker", "build", "--tag=busy:site", build_context(site.lab.folder()))
    config = f"""\
image: busy:site
runtime: {runtime}
mounts: ['{site.folder}:/project']
command: if mkdir /project/first; then dd if=/dev/zero of=/dev/null bs=1500M count=1; else kill -9 $$; fi
repeats: 2
workers: 1
retries: 0
"""
    site.deploy(config + NODES % ", memory: 600M", status=1)
    first, second = sorted(site.records("failed"), key=lambda record: record["started"])
    assert "ran out of memory" in first["reason"]
    assert second["reason"] == "command exited with status 137 (SIGKILL)"


def test_a_measurement_that_is_killed_for_its_neighbours_memory_is_made_again_alone(site):
    output = site.deploy(f"command: {hog(250, 1)}\nslots: 2\nrepeats: 4\nworkers: 1\nretries: 0\n" + NODES % "")
    assert site.statuses() == {"ok": 4}
    assert "made alone" in output


def test_doctor_shows_what_a_job_gets(site):
    arguments = "doctor", "run", "--set=slurm.nodelist=node1"
    assert "with 2 CPUs and 400 MB of memory" in site.clusterbench(*arguments)
    assert "4,000 MB of memory" in site.clusterbench(*arguments, "--set=slurm.memory=all")


def test_a_dry_run_warns_of_what_the_partition_cannot_give(site):
    config = "command: x\nmpi: {nodes: 4}\nslurm: {partition: short, time: 10, memory: 10G, gpus: 'h100:1'}"
    output = site.deploy(config, "--dry-run")
    for warning in ("a job at most 2", "limit of 0-00:05:00", "largest node has 4,000 MB", "have gpu:a100:2"):
        assert warning in output
    assert "Requested node configuration" in site.deploy(
        "command: x\nmpi: {nodes: 4}\nslurm: {partition: short}", status=1
    )


def test_a_job_waits_for_drained_nodes(site):
    with site.lab.drained("node[1-2]"):
        command = site.start_deploy("command: 'true'\nslurm: {gpus: 1}")
        assert any("Pending" in line for line in command.stdout)
    site.finish(command)


@pytest.mark.parametrize("partitions", ["long,short", "short,long"])
def test_one_partitions_limit_does_not_stop_a_job_that_another_will_run(site, partitions):
    site.lab.run("sbatch", "--job-name=other", "--exclusive", "--nodes=4", "--output=/dev/null", "--wrap=sleep 300")
    command = site.start_deploy(f"command: 'true'\nslurm: {{partition: '{partitions}', time: 10}}")
    assert any("Pending" in line for line in command.stdout)
    site.lab.run("scancel", "--name=other")
    site.finish(command)


def test_nodes_in_a_maintenance_reservation_can_be_tested(site):
    with site.lab.maintenance():
        wait_until(lambda: "maint" in site.lab.run("sinfo", "--noheader", "--format=%T"))
        site.deploy("command: 'true'\neach_node: true\nslurm: {options: [--reservation=maintenance]}", UNJUDGED)
    assert site.statuses() == {"ok": 4}


@pytest.mark.waits
def test_a_job_that_outlasts_its_reservation_in_the_queue_is_given_up(site):
    site.lab.run("sbatch", "--exclusive", "--nodelist=node1", "--output=/dev/null", "--wrap=sleep 300")
    wait_until(lambda: site.lab.queue("%T") == ["RUNNING"])
    terms = "Nodes=node1", "StartTime=now", "Duration=60", "Users=labuser", "Flags=MAINT,IGNORE_JOBS"
    site.lab.scontrol("create", "reservation", "ReservationName=brief", *terms)
    command = site.start_deploy("command: 'true'\nworkers: 1\nslurm: {options: [--reservation=brief]}")
    wait_until(lambda: "PENDING" in site.lab.queue("%T"))
    site.lab.scontrol("update", "ReservationName=brief", "EndTime=now+5")
    wait_until(lambda: "RESV_DEL_HOLD" in site.lab.queue("%T"), 150)
    assert "can never start: its reservation has ended" in site.finish(command, status=1)


def test_slots_get_their_own_cores_and_gpus_where_the_site_binds_nothing(site):
    opens = "for n in 0 1; do cat /run/gpu$n 2>&1 | grep -q 'not permitted' || echo -n gpu$n; done"
    config = f"command: |\n  set +o pipefail; echo seen: $(nproc) $({opens})\neach_node: true\nslots: 2\n"
    output = site.deploy(config + NODES % ", gpus: 'a100:2', options: [--gres=nvme:10]", UNJUDGED)
    assert sorted(site.printed()) == ["1 gpu0", "1 gpu0", "1 gpu1", "1 gpu1"]
    assert {(record["slot"], record["cpus"]) for record in site.records("ok")} == {(0, "0"), (1, "1")}
    assert "shared a core" not in output


def test_slots_on_the_threads_of_one_core_are_pointed_out(site):
    assert "shared a core" in site.deploy("command: 'true'\nslots: 2\nslurm: {nodelist: node3}")


def test_ranks_see_all_of_their_nodes_gpus_unless_they_are_bound(site):
    config = "command: 'echo seen: $CUDA_VISIBLE_DEVICES'\nslurm: {gpus: 2}\nmpi: {ranks_per_node: 2, options: [%s]}"
    site.deploy(config % "")
    assert site.printed() == ["0,1", "0,1"]
    site.deploy(config % "--gpus-per-task=1", "--fresh")
    assert [mask.count(",") for mask in site.printed()] == [0, 0]


def test_ranks_fit_the_smallest_node_and_threads_are_theirs(site):
    command = "command: 'echo seen: $SLURM_CPUS_PER_TASK ${OMP_NUM_THREADS-unset}'\n"
    site.deploy(command + "mpi: {nodes: 2}\nslurm: {nodelist: 'node[1,4]'}")
    assert site.printed() == ["1 unset"] * 2
    site.deploy(command + "mpi: {nodes: 2, threads: 2}\nslurm: {exclusive: false}", "--fresh")
    assert site.printed() == ["2 2"] * 2


def pingpong(site, *flags, **options):
    return site.deploy(
        str(site.lab.shared / "source/configs/pingpong.yaml"),
        "--set=repeats=1",
        "--set=command=./pingpong 2",
        "--set=slurm.nodelist=node[1-2]",
        *flags,
        **options,
    )


def test_mpich_works_by_default_and_a_wrong_plugin_is_named(site):
    pingpong(site, env=MPICH_ENV)
    assert "set mpi.plugin" in pingpong(site, "--set=mpi.plugin=pmix", "--set=retries=0", env=MPICH_ENV, status=1)


def test_the_sites_default_plugin_is_respected(site):
    with site.lab.configured("MpiDefault=pmi2"):
        site.deploy("mpi: {nodes: 1}\ncommand: 'echo seen: ${PMI_FD:+pmi2} ${PMIX_RANK:+pmix}'")
    assert site.printed() == ["pmi2"]


def test_doctor_catches_ranks_that_each_believe_they_are_alone(site):
    site.write("c.yaml", "command: x\nmpi: {nodes: 2}")
    assert "found each other under srun --mpi=pmi2" in site.clusterbench("doctor", "c.yaml", "run", env=MPICH_ENV)
    assert "found each other under srun --mpi=pmix" in site.clusterbench("doctor", "c.yaml", "run")
    output = site.clusterbench("doctor", "c.yaml", "run", "--set=mpi.plugin=none", env=MPICH_ENV, status=1)
    assert "rank 0 of 1; set mpi.plugin" in output


def test_podman_without_subordinate_ids_gives_way_to_apptainer(site):
    site.lab.run("docker", "build", "--tag=busy:site", build_context(site.lab.folder()))
    site.write("bin/docker", "#!/bin/sh\nexit 1", executable=True)
    site.lab.run("sh", "-c", "for f in subuid subgid; do cp /etc/$f /tmp/$f; : >/etc/$f; done", host="node4", root=True)
    try:
        site.deploy(
            "image: busy:site\ncommand: 'true'\nsetup: ['PATH=@HERE@/bin:$PATH']\nslurm: {nodelist: node4, memory: all}"
        )
    finally:
        site.lab.run("sh", "-c", "for f in subuid subgid; do cat /tmp/$f >/etc/$f; done", host="node4", root=True)
    assert site.records("ok")[0]["runtime"].startswith("apptainer")


def test_too_little_space_for_an_image_is_named_and_the_sites_folder_is_used(site):
    site.lab.run("docker", "build", "--tag=busy:site", build_context(site.lab.folder()))
    site.lab.run(
        "sh",
        "-c",
        "mkdir -p /tmp/small && mount -t tmpfs -o size=1m,mode=1777 tmpfs /tmp/small",
        host="node2",
        root=True,
    )
    config = "image: busy:site\nruntime: apptainer\ncommand: 'true'\nslurm: {nodelist: node2, memory: all}\nsetup: "
    assert "/tmp/small has 1 MB free" in site.deploy(config + "[export APPTAINER_TMPDIR=/tmp/small]", status=1)
    site.deploy(config + "[export TMPDIR=/tmp/small APPTAINER_TMPDIR=/tmp]")


def test_podmans_store_follows_a_local_tmpdir(site):
    site.lab.run("docker", "build", "--tag=busy:site", build_context(site.lab.folder()))
    setup = "setup: ['mkdir -p /dev/shm/big', export TMPDIR=/dev/shm/big]"
    site.deploy(f"image: busy:site\nruntime: podman\ncommand: 'true'\nslurm: {{nodelist: node1, memory: all}}\n{setup}")
    assert site.lab.run("ls", "/dev/shm/big/clusterbench-4242", host="node1") == "podman\n"
    assert not list(site.lab.shared.glob("home/.local/share/containers/cache/*"))  # nodes would corrupt it


def test_doctor_names_a_tmp_that_dockers_daemon_cannot_see(site):
    """The job's private /tmp is imitated by a docker that names another folder in the mount."""
    rewrite = 'for a; do shift; set -- "$@" "$(echo "$a" | sed s,source=/tmp/,source=/tmp/private/,)"; done'
    site.write("bin/docker", f'#!/bin/sh\n{rewrite}\nexec /usr/bin/docker "$@"', executable=True)
    output = site.clusterbench("doctor", "run", f"--set=setup=PATH={site.folder}/bin:$PATH")
    assert "cannot see this job's private /tmp" in output


def test_containerised_ranks_get_their_launchers_variables(site):
    site.lab.run("docker", "build", "--tag=busy:site", build_context(site.lab.folder()))
    site.deploy("""
        image: busy:site
        mpi: {nodes: 1}
        slurm: {memory: all}
        setup: [export SLINGSHOT_VNIS=1 PALS_RANKID=1 I_MPI_FABRICS=1 MPICH_OFI=1]
        command: 'echo seen: $SLINGSHOT_VNIS $PALS_RANKID $I_MPI_FABRICS $MPICH_OFI $CLUSTERBENCH_RANK'
    """)
    assert site.printed() == ["1 1 1 1 0"]


def test_jobs_are_looked_for_on_the_cluster_that_sbatch_would_choose(site):
    assert "#SBATCH --clusters=other" in site.deploy("command: x", "--dry-run", env={"SBATCH_CLUSTERS": "other"})


@pytest.mark.parametrize(
    ("keys", "drained", "is_stuck"),
    [
        ("slurm: {partition: 'long,short', time: 10}", "node[1-4]", False),
        ("slurm: {partition: short, time: 10}", "node1", True),
        ("mpi: {nodes: 4}", "node1", False),
    ],
)
def test_only_a_job_that_no_node_or_partition_could_ever_take_is_stuck(site, keys, drained, is_stuck):
    """Asked directly, as an attached command does only after a minute.

    Each job must stay pending: once one starts, Slurm lists only the partition that took it.
    """
    script = """if True:
        from clusterbench.rundir.address import open_run
        from clusterbench.rundir.tracker import Tracker
        with open_run("run") as directory:
            tracker = Tracker.current(directory, directory.plan())
            reason = "(PartitionNodeLimit)" if "mpi4" in tracker.plan.pools else "(PartitionTimeLimit)"
            assert all(job.is_pending for job in tracker.live_jobs)
            print(tracker.scheduler.is_stuck(tracker.plan, tracker.live_jobs[0]._replace(reason=reason)))
    """
    with site.lab.drained(drained):
        site.deploy(f"command: sleep 60\n{keys}", "--detach")
        assert site.lab.run(sys.executable, "-c", script, cwd=site.folder) == f"{is_stuck}\n"
