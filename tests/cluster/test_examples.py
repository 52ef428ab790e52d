"""Each shipped example, as `init` writes it, with the real program."""

import pytest

import clusterbench
from clusterbench.findings.run_outline import run_outline
from clusterbench.report.formats import html
from tests.project import COMPLETE, TOO_FEW_PAIRS, Project

pytestmark = pytest.mark.cluster
# The test cluster's nodes share real CPUs, so a rank must not spin while it waits.
YIELDING = "env.OMPI_MCA_mpi_yield_when_idle=1"


def run_example(project, name, *assignments, status=0, flags=()):
    project.clusterbench("init", name, "example")
    return project.deploy(f"example/{name}.yaml", *flags, *(f"--set={text}" for text in assignments), status=status)


def values(project, metric):
    return [row for row in project.table("metrics") if row["metric"] == metric and float(row["value"]) > 0]


def test_stream(on_cluster):
    run_example(on_cluster, "stream", "params.elements=100000", "repeats=1")
    assert len({(row["flags"], row["threads"], row["kernel"]) for row in values(on_cluster, "bandwidth")}) == 8


def test_hpcc_on_one_and_two_nodes(on_cluster):
    run_example(on_cluster, "hpcc", YIELDING, "params.n=256", "repeats=1")
    assert [row["nodes"] for row in values(on_cluster, "gflops")] == ["1", "2"]


@pytest.mark.parametrize("fault", ["residual", "grid"])
def test_hpcc_gives_no_result_when_it_is_wrong_though_it_exits_0(on_cluster, fault):
    before = ["before=sed -i 's/^16.0/1e-9/' hpccinf.txt"] * (fault == "residual")
    cases = f"cases=[{{nodes: 1, p: 1, q: {1 if fault == 'residual' else 4}}}]"
    assert "wrong answer" in run_example(on_cluster, "hpcc", cases, *before, "params.n=256", "repeats=1", status=1)
    assert [record["exit_status"] for record in on_cluster.records("ok")] == [0]
    assert on_cluster.statuses() == {"failed": 1} and not values(on_cluster, "gflops")


def test_pingpong_is_plotted_by_size(on_cluster):
    run_example(on_cluster, "pingpong", YIELDING, "repeats=2", "command=./pingpong 5")
    assert sorted({int(row["size"]) for row in values(on_cluster, "latency")}) == [4**power for power in range(10)]
    outline = run_outline(clusterbench.load(on_cluster.run).findings, html.CAPACITY)
    charts = [chart for section in outline.sections for chart in section.charts]
    assert any("size" in chart.x.title and "latency" in chart.y.title for chart in charts)


def test_fio(on_cluster):
    run_example(on_cluster, "fio", "repeats=1")
    for iops, bandwidth, kibibytes in zip(
        values(on_cluster, "iops"), values(on_cluster, "bandwidth"), (4, 64, 1024), strict=True
    ):
        assert float(iops["value"]) * kibibytes / 1024 == pytest.approx(float(bandwidth["value"]), rel=0.01)


def test_ab(on_cluster):
    run_example(on_cluster, "ab", "repeats=3", status=TOO_FEW_PAIRS)
    assert {(row["n"], row["verdict"]) for row in on_cluster.table("comparison")} == {
        (n, "inconclusive") for n in ("128", "512")
    }


def test_nodes(on_cluster):
    run_example(on_cluster, "nodes", "repeats=1", status=COMPLETE)
    assert on_cluster.statuses_before_retests() == {"ok": 8}
    assert sorted(on_cluster.column("node", "nodes")) == ["node1", "node2", "node3", "node4"]


def test_suite_with_each_site_file(on_cluster):
    flags = ["--site=example/sites/cluster.yaml"]
    run_example(on_cluster, "suite", "repeats=1", status=COMPLETE, flags=flags)
    assert on_cluster.statuses_before_retests() == {"ok": 10, "invalid": 1}
    assert [float(cores) for cores in on_cluster.column("relative_cores", "scaling")] == [1, 2]
    assert sorted(on_cluster.column("node", "nodes")) == ["node1", "node2", "node3", "node4"]
    flags = ["--site=example/sites/workstation.yaml", "--cluster-backend=local", "--tag=quick"]
    run_example(on_cluster, "suite", "repeats=1", flags=flags)
    assert set(on_cluster.column("benchmark")) == {"pack", "checksum"}


def test_image(on_cluster, busybox):
    run_example(on_cluster, "image", f"image.args.base_image={busybox}", "repeats=1")
    assert len({row["value"] for row in values(on_cluster, "compressed")}) == 2


def test_the_tensile_stand_in_with_upstreams_command_line(on_cluster, busybox):
    on_cluster.clusterbench("init", "tensile-cpu", "example")
    parameters = ["BenchmarkTaskSize=2", "SLURM.DOCKER.DockerBuildFile='example/Dockerfile'"]
    parameters += [f"SLURM.DOCKER.DockerBaseImage={busybox}", 'SLURM.DOCKER.DockerImageName="team/tuner"']
    flags = ["--cluster-backend", "SLURM", "--set", "slurm.gpus=2", "--benchmark-parameters", *parameters]
    assert "2 slots" in on_cluster.clusterbench("example/tensile-cpu.yaml", "run", *flags)
    final = on_cluster.run / "Results/Final"
    assert {path.name for path in final.glob("*.yaml")} == {"cpu_Cijk_Ailk_Bljk_DB.yaml", "cpu_Cijk_Alik_Bljk_DB.yaml"}
    assert len(on_cluster.table("logic")) == 8
    assert len(list(on_cluster.run.glob("Logs/tensile-cpu_*/runlog.log"))) == 3
    assert len(list(on_cluster.run.glob("Image/team-tuner*.tar.gz"))) == 1


def test_blocking_is_tuned(on_cluster):
    output = run_example(on_cluster, "blocking", "params.size=128", "tune.budget=8")
    # The times are real, so the default may win or lose.
    assert "The best of 8 tried" in output or "None of 8 tried for size=128 has beaten the default" in output, output
    (best,) = on_cluster.table("best")
    assert float(best["median"]) > 0 < float(best["default_median"]) and best["samples"] == "9"


def test_an_inference_server_has_a_capacity_for_each_batch_size(on_cluster, tmp_path):
    on_cluster.clusterbench("init", "inference", "example")
    fewer = "--set=params.clients=[1, 3, 128]", "--set=vars.requests={{ 2 * clients }}", "--set=workers=2"
    # Only this machine reaches the model's hub, so it deploys over SSH, as a laptop would.
    flags = *fewer, "--set=metrics.latency_p99.max=300ms", "--ssh-config", on_cluster.lab.ssh_config
    config = on_cluster.folder / "example/inference.yaml"
    Project(tmp_path).clusterbench("deploy", config, f"login:{on_cluster.run}", *flags)
    assert on_cluster.column("max_batch", "capacity") == ["1", "16"]
    for row in on_cluster.table("capacity"):
        assert float(row["latency_p99"]) <= 300 and float(row["service_peak_memory"]) > 23e6
        assert row["limited_by"] == ("range" if row["clients"] == "128" else "latency_p99")
    assert on_cluster.table("front")
