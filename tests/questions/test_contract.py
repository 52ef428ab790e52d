"""No pass without evidence: each question goes through each way of lacking it, and each way of asking.

A question that is added to the registry fails here until `ASKED` has it, and its answer has the checks.
"""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import clusterbench
from clusterbench.questions.registry import QUESTIONS
from tests.lab import wait_until
from tests.workloads.tensile.test_runs import CONFIG as PROBLEMS
from tests.workloads.tensile.test_runs import STAND_IN

BEHAVIOUR = """
    [ "${CLUSTERBENCH_RANK-0}" = 0 ] || exit 0
    case $(cat @HERE@/mode) in
      fails) exit 1 ;;
      invalid) echo unsupported; exit 1 ;;
      limit) error=99 ;;
      unfinished) mkdir @HERE@/first || sleep 60 ;;
    esac
    echo rate 100 error ${error-0}
"""
RULES = """
retries: 0
invalid: unsupported
metrics: {rate: {regex: 'rate (\\d+)', better: higher}, error: {regex: 'error (\\d+)', max: 1}}
"""
ASKED = {
    "sweep": "params: {n: [1, 2]}\nrepeats: 4",
    "ab": "params: {n: [1, 2]}\ncompare: {n: 1}",
    "tune": "params: {n: [1, 2]}\ntune: {metric: rate, budget: 2}",
    "capacity": "params: {n: [1, 2]}\ncapacity: n",
    "nodes": "params: {n: [1, 2]}\nrepeats: 4\neach_node: true",
    "fabric": "each_pair: all\nrepeats: 2\nslurm: {nodelist: 'node[1-3]'}",
    "bisect": "files: [{git: repository}]",
    "tensile": "task_size: 1\nimage: none",
}

# The exit status of `results`, of `compare` with a sound run, and of `history` after that run.
USUAL = {"sound": (0, 0, 0), "fails": (1, 1, 1), "unfinished": (1, 1, 1), "invalid": (1, 1, 1), "limit": (3, 0, 0)}
EXCEPTIONS = {
    ("tune", "limit"): (1, 1, 1),  # no point can win
    ("capacity", "limit"): (3, 3, 0),  # it has fallen to nothing; but one run is no history
    ("bisect", "sound"): (0, 1, 1),  # no series stands for it, and it never gives 3
    ("bisect", "limit"): (0, 1, 1),
    ("tensile", "sound"): (0, 1, 0),  # a shard is timed once, which is too little to compare
    ("tensile", "limit"): (3, 1, 0),
}


def command_for(project, name):
    behaviour = f"sh {project.write('behave', BEHAVIOUR)}"
    flags = [] if project.lab else ["--cluster-backend=local"]
    if name == "tensile":
        project.write("bench.yaml", PROBLEMS % "Exact: [4, 4, 1, 4], Exact: [5, 5, 1, 5]")
        site = project.write("site.yaml", f"command: {behaviour} && {STAND_IN}\n{ASKED[name]}{RULES}")
        return "deploy", "bench.yaml", project.run, "--site", site, *flags
    project.write("bench.yaml", f"command: {behaviour}\n{ASKED[name]}{RULES}")
    if name != "bisect":
        return "deploy", "bench.yaml", project.run, *flags
    git = "git -C repository -c user.name=test -c user.email=test@example.org"
    commits = f"for n in 1 2; do echo $n >repository/n; {git} add n; {git} commit -qm $n; done"
    subprocess.run(f"git init -q repository; {commits}", shell=True, cwd=project.folder, check=True)
    return "bisect", "bench.yaml", project.run, "HEAD~..HEAD", *flags


def run_in_mode(project, command, mode):
    project.write("mode", mode)
    if mode != "unfinished":
        project.clusterbench(*command, "--fresh", status=None)
        return
    process = project.start(*command, "--fresh")
    wait_until((project.folder / "first").exists)
    project.await_records("ok")
    project.clusterbench("cancel", project.run)
    project.finish(process, status=1)


def has_red_case(path):
    return any(each.tag in ("failure", "error") for each in ElementTree.parse(path).iter())


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.cluster] * (name == "fabric")) for name in [*QUESTIONS, "tensile"]]
)
def test_a_pass_is_earned(name, request, tmp_path):
    project = request.getfixturevalue("on_cluster" if name == "fabric" else "project")
    command, found = command_for(project, name), {}
    for mode in USUAL:
        run_in_mode(project, command, mode)
        project.clusterbench("results", project.run, status=None)
        report = shutil.copytree(project.run / "Results/Final", tmp_path / "reports" / mode)
        loaded, sound = clusterbench.load(report).findings, tmp_path / "reports/sound"
        assert {each.question or "tensile" for each in loaded.collected.benchmarks} == {name}
        assert has_red_case(report / "junit.xml") == (loaded.exit_status != 0), mode
        history = clusterbench.history([sound, report])
        found[mode] = loaded.exit_status, clusterbench.compare(sound, report).exit_status, history.exit_status
    assert found == {mode: EXCEPTIONS.get((name, mode), usual) for mode, usual in USUAL.items()}
