"""Tensile configs through the real command, with the CPU stand-in in place of Tensile."""

import shutil

import pytest
import yaml

from tests.lab import ROOT

STAND_IN = f"sh {ROOT}/configs/tensile-cpu/run.sh"
CONFIG = """
BenchmarkProblems:
- - {OperationType: GEMM, DataType: d, TransposeA: false, TransposeB: false, Batched: true}
  - ForkParameters: [DepthU: [4, 8]]
    BenchmarkFinalParameters:
    - ProblemSizes: [%s]
LibraryLogic: {ScheduleName: cpu}
"""


def tune(project, sizes, *flags, command=STAND_IN, status=0):
    project.write("gemm.yaml", CONFIG % ", ".join(f"Exact: [{n}, {n}, 1, {n}]" for n in sizes))
    arguments = ["--cluster-backend=local", "--set=image=none", f"--set=command={command}", *flags]
    return project.clusterbench("gemm.yaml", project.run, *arguments, status=status)


def merged_sizes(project, final="Results/Final"):
    (path,) = (project.run / final).glob("*.yaml")
    return [size[0] for size, _ in yaml.safe_load(path.read_text())[7]]


def shards(project):
    return sorted(str(path.relative_to(project.run)) for path in project.run.glob("Tasks/*/*.yaml"))


def test_the_costliest_shard_goes_first_and_a_later_deploy_tunes_only_new_sizes(project):
    command = f"basename $CLUSTERBENCH_TASK_FILE >>{project.folder}/order; {STAND_IN}"
    tune(project, [4, 5, 9], "--benchmark-parameters", "BenchmarkTaskSize=2", command=command)
    assert "Reusing 2" in tune(project, [3, 4, 5, 9], command=command)
    assert project.lines("order") == ["gemm_0001.yaml", "gemm_0000.yaml", "gemm_0002.yaml"]
    assert merged_sizes(project) == [4, 5, 9, 3]
    assert "1 shard of the last deploy" in tune(project, [3, 9], command=command)
    assert merged_sizes(project) == [9, 3]


def test_another_task_size_leaves_no_stale_shards(project):
    for size in (1, 3):
        tune(project, [4, 5, 6], "--deploy-only", "--benchmark-parameters", f"BenchmarkTaskSize={size}")
    assert shards(project) == ["Tasks/gemm_0003/gemm_0003.yaml"]


def test_a_failed_a_silent_and_a_damaged_task_are_named_while_the_rest_is_merged(project):
    partial = "$CLUSTERBENCH_RESULT_DIR/3_LibraryLogic"
    faults = f"*0.yaml) exit 7;; *1.yaml) rm -r {partial};; *2.yaml) truncate -s 300 {partial}/*;;"
    command = f"{STAND_IN}; test -e {project.folder}/fixed || case $CLUSTERBENCH_TASK_FILE in {faults} esac"
    output = tune(project, [4, 5, 6, 7], "--set=task_size=1", command=command, status=1)
    for cause in ("gemm_0000", "status 7", "gemm_0001", "left no partial", "gemm_0002", "damaged partial"):
        assert cause in output
    assert merged_sizes(project) == [7]
    assert not (project.run / "Results/gemm_0000/3_LibraryLogic").exists()
    project.write("fixed", "")
    project.clusterbench("--run-and-results-only", project.run, "--retry-failed")
    assert merged_sizes(project) == [4, 5, 6, 7]


def test_a_shard_with_a_wrong_answer_is_not_merged(project):
    command = f"{STAND_IN}; echo $CLUSTERBENCH_TASK_FILE"
    tune(project, [4, 5], "--set=task_size=1", "--set=reject=0000.yaml", command=command, status=1)
    assert merged_sizes(project) == [5]


def test_folders_and_scripts_can_be_renamed(project):
    names = [f"BenchmarkFinalLogicDir='{project.run}/Logic'", "BenchmarkResultsDir=run/Out", "BenchmarkLogsDir=Text"]
    tune(project, [4], "--benchmark-parameters", *names, "SLURM.SCRIPTS.JobScriptName=go.sh", "FinalLogicTrim=False")
    assert merged_sizes(project, "Logic") == [4]
    assert {"Out", "Text", "go.sh"} <= {path.name for path in project.run.iterdir()}
    assert not (project.run / "Results").exists()


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ("BenchmarkTaskSize=print(6*7) or 5", "BenchmarkTaskSize: task_size: 'print(6*7) or 5' is not a whole number"),
        ("BenchmarkTaskSize=0", "cannot be zero"),
        ("BenchmarkTaskSise=5", "did you mean 'BenchmarkTaskSize'"),
        ("DockerImageTag=v1", "did you mean 'SLURM.DOCKER.DockerImageTag'"),
        ("BenchmarkLogsDir=/var/log", "does not lie inside the run directory"),
        ("FinalLogicTrim=maybe", "neither True nor False"),
    ],
)
def test_a_bad_parameter_is_refused_and_never_evaluated(project, parameter, message):
    output = tune(project, [4], "--benchmark-parameters", parameter, status=2)
    assert message in output
    assert not project.run.exists()


def test_a_folder_that_upstream_filled_is_merged_and_its_lost_task_named(project, test_data):
    shutil.copytree(
        test_data / "tensile/merge/bert-ties/Results", project.run / "Results", copy_function=shutil.copyfile
    )
    for folder in (project.run / "Results").glob("**"):
        folder.chmod(0o755)
    outputs = []
    for force in ("False", "True"):
        project.clusterbench("--results-only", project.run, "--benchmark-parameters", f"FinalLogicForceMerge={force}")
        outputs.append((project.run / "Results/Final/vega20_Cijk_Alik_Bljk_SB.yaml").read_text())
    assert outputs[0] != outputs[1]
    project.write("run/Tasks/task_0004/task_0004.yaml", CONFIG)
    assert "task_0004" in project.clusterbench("--results-only", project.run, status=1)


@pytest.mark.parametrize("retry", ["cancelled", "silent"])
def test_a_rejected_partial_is_not_merged_after_a_retry_that_leaves_none(project, retry):
    second_time = {"cancelled": "sleep 60", "silent": "true"}[retry]
    command = f"if mkdir {project.folder}/once; then {STAND_IN}; echo wrong; else {second_time}; fi"
    tune(project, [4], "--set=reject=wrong", command=command, status=1)
    project.clusterbench("run", project.run, "--retry-failed", "--detach")
    project.await_records(*{"cancelled": ("started", 2), "silent": ("ok", 2)}[retry])
    project.clusterbench("cancel", project.run)
    project.clusterbench("results", project.run, status=1)
    assert project.status()["ok"] == 0
    assert not list(project.run.glob("Results/Final/*.yaml"))


@pytest.mark.parametrize("pinned", [True, False])
def test_pinned_clocks_are_warned_of(project, pinned):
    project.write("gemm.yaml", f"GlobalParameters: {{PinClocks: {pinned}}}" + CONFIG % "Exact: [4, 4, 1, 4]")
    output = project.deploy("gemm.yaml", "--dry-run")
    assert ("gemm.yaml:1: PinClocks needs root" in output) == pinned
