"""Ordinary runs, as an unprivileged user on the test cluster."""

import subprocess
from collections import Counter

import pytest

from tests.lab import wait_until
from tests.project import UNJUDGED, Project

pytestmark = pytest.mark.cluster
NODES = {"node1", "node2", "node3", "node4"}


def test_the_gemm_sweep_runs_on_the_nodes_and_leaves_nothing_queued(lab):
    project = Project(lab.folder(), lab, run="a run, 100%j #1")
    output = project.deploy(str(lab.shared / "source/configs/gemm.yaml"), "--set", "repeats=2")
    assert "Backend: slurm" in output
    assert project.statuses() == {"ok": 12}
    assert all(float(rate) > 0 for rate in project.column("gflops"))
    assert len(set(project.column("node"))) > 1 and set(project.column("node")) <= NODES
    assert list(project.run.glob("Logs/slurm-*.out"))
    assert not lab.queue()


def test_the_request_is_what_the_config_says(on_cluster, lab):
    config = """
        command: 'echo seen: $(squeue -h -j $SLURM_JOB_ID -o "%l|%k|%P" | head -1) $(nproc)'
        repeats: 4
        slurm: {time: 1:30:00, nodelist: 'node[2-3]', partition: main, options: ['--comment=it''s "#1"']}
    """
    hostile = {
        "SQUEUE_PARTITION": "none",
        "SBATCH_ARRAY_INX": "0-99",
        "SBATCH_WAIT": "1",
        "SLURM_MEM_PER_CPU": "999999",
    }
    on_cluster.deploy(config, env=hostile | {"SQUEUE_FORMAT": "%u", "SCANCEL_STATE": "RUNNING", "SLURM_NTASKS": "77"})
    assert set(on_cluster.printed()) == {'1:30:00|it\'s "#1"|main 2'}
    assert set(on_cluster.column("node")) <= {"node2", "node3"}
    assert not lab.queue()


def test_slots_never_share_a_cpu_or_a_gpu(on_cluster):
    config = """
        command: |
          echo seen: $CLUSTERBENCH_NODE $CUDA_VISIBLE_DEVICES $ROCR_VISIBLE_DEVICES $(taskset -cp $$ | cut -d: -f2)
        each_node: true
        slots: 2
        slurm: {gpus: 2, nodelist: 'node[1-2]'}
    """
    on_cluster.deploy(config, UNJUDGED)
    assert sorted(on_cluster.printed()) == [f"{node} {n} {n} {n}" for node in ("node1", "node2") for n in (0, 1)]


def test_workers_that_are_still_queued_at_the_end_are_cancelled_without_the_command(on_cluster, lab):
    lab.run(
        "sbatch", "--job-name=other", "--exclusive", "--nodelist=node[2-4]", "--output=/dev/null", "--wrap=sleep 300"
    )
    wait_until(lambda: lab.queue("%T") == ["RUNNING"])
    on_cluster.deploy("command: 'true'\nrepeats: 8\nworkers: 4", "--detach")
    wait_until(lambda: lab.queue("%j") == ["other"])
    on_cluster.clusterbench("results", on_cluster.run)
    assert on_cluster.column("node") == ["node1"] * 8


@pytest.mark.parametrize(
    ("program", "suite"),
    [("bash", ""), ("sbatch", "max_node_hours: 1"), ("bash", "benchmarks: {a: {}, b: {slots: 2}}")],
)
def test_the_job_script_works_by_hand_and_is_clean(on_cluster, lab, program, suite):
    config = f"command: echo x >>@HERE@/count\nrepeats: 6\nsetup: [export A=1]\npython: python3\n{suite}"
    on_cluster.deploy(config, "--deploy-only")
    subprocess.run(["shellcheck", *on_cluster.run.glob("*.sh")], check=True)
    lab.run(program, on_cluster.run / "runBenchmark.sh")
    wait_until(lambda: not lab.queue())
    on_cluster.clusterbench("results", on_cluster.run)
    assert len(on_cluster.lines("count")) == (12 if "benchmarks" in suite else 6)


def test_a_site_wrapper_that_chatters_does_no_harm(on_cluster, lab):
    on_cluster.write("bin/sbatch", '#!/bin/sh\necho 2026; echo "quota: 17"\nexec /usr/bin/sbatch "$@"', executable=True)
    config = "command: echo x >>@HERE@/count\nrepeats: 4"
    on_cluster.deploy(config, env={"PATH": f"{on_cluster.folder}/bin:/usr/bin:/bin"})
    assert len(on_cluster.lines("count")) == 4
    assert not lab.queue()


def test_the_worker_runs_under_python_3_9(on_cluster):
    on_cluster.write("input", "{{ n }}")
    on_cluster.deploy("""
        python: python3.9
        prepare: 'true'
        templates: [input]
        params: {n: [1, 2]}
        command: 'echo seen: $(/proc/$PPID/exe --version | cut -d. -f-2); cat $SM_INPUT_DIR/data/elizabeth_0 >copy'
        dataset: {dimension: 4, records: 2}
        artifacts: [copy]
    """)
    assert on_cluster.printed() == ["Python 3.9"] * 2


def test_an_unknown_partition_is_refused_before_anything_is_written(on_cluster):
    output = on_cluster.deploy("command: x\nslurm: {partition: mian}", status=2)
    assert "bench.yaml:2: there is no partition 'mian'; did you mean 'main'?" in output
    assert not on_cluster.run.exists()


def test_nodes_that_are_down_or_busy_are_untested_and_a_later_run_tests_just_those(on_cluster, lab):
    lab.run("sbatch", "--job-name=other", "--exclusive", "--nodelist=node3", "--output=/dev/null", "--wrap=sleep 300")
    lab.run("scontrol", "update", "NodeName=node4", "State=DRAIN", "Reason=test", root=True)
    config = """
        each_node: true
        node_wait: 6s
        command: echo $CLUSTERBENCH_NODE >>@HERE@/count; echo rate 100
        metrics: {rate: {regex: 'rate (\\d+)', better: higher}}
        benchmarks: {whole: {}, halves: {slots: 2}}
    """
    try:
        on_cluster.deploy(config, status=1)
    finally:
        lab.run("scontrol", "update", "NodeName=node4", "State=RESUME", root=True)
    verdicts = {row["node"]: row["verdict"] for row in on_cluster.table("nodes")}
    assert verdicts == {"node1": "ok", "node2": "ok", "node3": "untested", "node4": "untested"}
    assert lab.queue("%j") == ["other"]
    lab.drain_queue()
    wait_until(lambda: lab.run("sinfo", "-h", "-o%T") == "idle\n")
    on_cluster.clusterbench("--run-and-results-only", on_cluster.run)
    assert Counter(on_cluster.lines("count")) == dict.fromkeys(NODES, 3)


def test_the_doctor_checks_a_node_and_leaves_nothing(on_cluster):
    output = on_cluster.clusterbench("doctor", "run", "--set", "slurm.gpus=1")
    for finding in ("Slurm: version", "MaxArraySize", "can see and write", "Python: /", "docker: 2", "given GPU 0"):
        assert finding in output
    assert not list(on_cluster.folder.iterdir())
    assert "cannot see /tmp/private" in on_cluster.clusterbench("doctor", "/tmp/private", status=1)


def test_the_doctor_claims_a_task_as_a_worker_would(on_cluster):
    on_cluster.write("refuse.c", "#include <errno.h>\nint link() { errno = EPERM; return -1; }")
    on_cluster.lab.run("gcc", "-shared", "-fPIC", "-o", "refuse.so", "refuse.c", cwd=on_cluster.folder)
    setup = f"--set=setup=export LD_PRELOAD={on_cluster.folder}/refuse.so"
    assert "cannot claim tasks" in on_cluster.clusterbench("doctor", "run", setup, status=1)
