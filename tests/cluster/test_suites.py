"""One suite with unlike requests, expected failures, scaling, and what it all costs."""

import re

import pytest

from tests.lab import Lab, wait_until
from tests.project import UNJUDGED, Project

TUNING = "command: 'test {{ n }} = 1 || { echo cause {{ n }}; exit 1; }'\ninvalid: cause 2\nparams: {n: [%s]}"


def test_an_expected_failure_is_tried_once_and_is_no_fault(project):
    output = project.deploy(TUNING % "1, 2")
    assert "Incomplete" not in output and "0 of 1" not in output and re.search(r"Used 0\.0\d+ node-hours", output)
    assert project.column("status") == ["ok", "invalid"] and project.column("attempt_count") == ["1", "1"]
    assert [project.status()[name] for name in ("ok", "invalid", "failed", "pending")] == [1, 1, 0, 0]
    project.deploy(TUNING % "1, 2, 3", status=1)
    assert project.column("status")[2] == "failed" and project.column("attempt_count") == ["1", "1", "2"]
    assert "Nothing is valid" in project.deploy(TUNING % "2", status=1)


def test_a_dry_run_gives_the_most_that_it_can_cost(project):
    config = "command: echo {{ n }}\nparams: {n: [1, 2, 3]}\nrepeats: 2\n"
    assert "no upper bound" in project.deploy(config, "--dry-run")
    assert "At most 6 node-hours" in project.deploy(config + "timeout: 30m", "--dry-run")  # 6, each tried twice


def test_the_folder_of_kept_files_is_named(project):
    project.deploy("command: echo kept >out.txt; exit 1\nartifacts: [out.txt]\nretries: 0", status=1)
    (folder,) = project.column("artifact_folder")
    assert (project.run / folder / "out.txt").read_text() == "kept\n"
    assert folder in project.clusterbench("logs", project.run)


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("kind", "efficiency", "headline"),
    [("scaling: weak", 0.8, "kept 80% efficiency"), ("scaling: strong", 0.4, "40% efficiency"), ("", 0.4, None)],
)
def test_scaling_is_headlined_as_it_is_declared(on_cluster, kind, efficiency, headline):
    output = on_cluster.deploy(f"""
        command: echo took {{{{ 6 + 2 * nodes }}}}
        params: {{nodes: [1, 2]}}
        mpi: {{nodes: '{{{{ nodes }}}}', ranks_per_node: 1}}
        metrics: {{took: {{regex: 'took (\\d+)', reduce: max, better: lower}}}}
        {kind}
    """)
    rows = [row for row in on_cluster.table("scaling") if row["metric"] == "took"]
    assert [float(row["parallel_efficiency"]) for row in rows] == pytest.approx([1, efficiency])
    verdict = " ".join(output[output.index("All 2 measurements") :].split())
    assert headline in verdict if headline else "efficiency" not in verdict


@pytest.mark.cluster
def test_efficiency_counts_cores_and_not_ranks(on_cluster):
    on_cluster.deploy("""
        command: echo took 5
        params: {ranks: [1, 2]}
        mpi: {nodes: 1, ranks_per_node: '{{ ranks }}', threads: '{{ 2 // ranks }}'}
        metrics: {took: {regex: 'took (\\d+)', reduce: max, better: lower}}
    """)
    assert [float(row["parallel_efficiency"]) for row in on_cluster.table("scaling") if row["metric"] == "took"] == [
        1,
        1,
    ]


@pytest.mark.cluster
def test_each_benchmark_gets_its_own_partition_time_and_gpus():
    with Lab(1, partitions="long MaxTime=1-0; short MaxTime=5", docker=0) as lab:
        project = Project(lab.folder(), lab)
        config = """
            command: echo seen {{ kind }} $(squeue -h -j $SLURM_JOB_ID -o '%P %l') ${CUDA_VISIBLE_DEVICES:-none}
            slurm: {time: 30}
            benchmarks:
              cpu: {params: {kind: cpu}}
              gpu: {params: {kind: gpu}, slurm: {gpus: 2, partition: short, time: 4}}
              mpi: {params: {kind: mpi}, mpi: {nodes: 2, ranks_per_node: 1}, slurm: {time: 7}}
              each: {params: {kind: each}, each_node: true, slurm: {nodelist: 'node[3-4]'}}
        """
        project.deploy(config, UNJUDGED)
        seen = {tuple(line.split()[:3]) for line in project.printed("seen ")}
        assert seen == {
            ("cpu", "long", "30:00"),
            ("gpu", "short", "4:00"),
            ("mpi", "long", "7:00"),
            ("each", "long", "30:00"),
        }
        assert "gpu short 4:00 0,1" in project.printed("seen ")
        assert project.statuses() == {"ok": 5} and sorted(project.column("node", "nodes")) == ["node3", "node4"]


@pytest.mark.cluster
def test_status_shows_what_runs_where_and_the_report_what_it_cost(on_cluster):
    config = (
        "command: until test -e @HERE@/go; do sleep 0.1; done; sleep {{ n }}\nparams: {n: 2}\nslurm: {nodelist: node2}"
    )
    on_cluster.deploy(config, "--detach")
    wait_until(lambda: on_cluster.status()["measuring"])
    (job,) = on_cluster.lab.queue("%i", "--states=running")
    output = on_cluster.clusterbench("status", on_cluster.run)
    assert f"{job} on node2" in output and re.search("node2 slot 0: .*n=2", output)
    on_cluster.write("go", "")
    output = on_cluster.clusterbench("--run-and-results-only", on_cluster.run)
    assert float(re.search(r"Used (\S+) node-hours", output)[1]) * 3600 >= float(on_cluster.column("seconds")[0])
