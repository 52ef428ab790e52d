import os
import pty
import subprocess
import sys

import pytest

from clusterbench import __version__
from tests.lab import ROOT
from tests.project import COMMAND


def test_the_step_flags_work_with_no_other_argument(project):
    project.deploy("command: 'true'", "--deploy-only")
    assert not project.records()
    assert str(project.run) in project.clusterbench("--run-only")
    assert not (project.run / "Results/Final").exists()
    project.clusterbench("--results-only")
    assert project.statuses() == {"ok": 1}
    assert "this folder" in project.clusterbench("--run-and-results-only", cwd=project.run)


def test_a_dry_run_prints_the_scripts_and_writes_nothing(project):
    project.write("bench.yaml", "command: run {{ n }}\nparams: {n: [5]}\nimage: no/such:image\nslurm: {time: 1:30:00}")
    output = project.clusterbench(
        "deploy", "bench.yaml", "run", "--dry-run", env={"XDG_STATE_HOME": str(project.folder)}
    )
    for expected in ("Backend: slurm", "run 5", "#SBATCH --time=0-01:30:00", "srun ", "==== runNode.sh"):
        assert expected in output
    assert os.listdir(project.folder) == ["bench.yaml"]


def test_a_bad_config_writes_nothing(project):
    assert (
        project.deploy("command: x\nrepeat: 2", status=2)
        == "bench.yaml:2: unknown key 'repeat'; did you mean 'repeats'?\n"
    )
    assert not project.run.exists()


def test_a_folder_with_someone_elses_files_is_refused(project):
    project.write("run/manifest.json", "{}")
    assert "not a clusterbench run's" in project.deploy("command: x", status=2)
    assert os.listdir(project.run) == ["manifest.json"]


def test_a_config_that_asks_for_slurm_never_falls_back(project):
    tools = project.folder / "bin"
    tools.mkdir()
    (tools / "bash").symlink_to("/bin/bash")
    project.write("bench.yaml", "command: 'true'\nslurm: {partition: gpu}")
    assert "--cluster-backend local" in project.clusterbench("bench.yaml", "run", status=1, env={"PATH": str(tools)})
    assert not project.records()
    project.write("bench.yaml", "command: 'true'")
    assert "Backend: local" in project.clusterbench("bench.yaml", "run", "--dry-run", env={"PATH": str(tools)})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("stauts", "did you mean 'status'"),
        ("deploy bench.yaml", "needs both CONFIG and RUN"),
        ("deploy missing.yaml run", "missing.yaml: cannot be read"),
        ("deploy bench.yaml bench.yaml", "is a file"),
        ("deploy bench.yaml run --run-only --results-only", "exclude each other"),
        ("deploy bench.yaml run --set repeats", "is not KEY=VALUE"),
        ("deploy bench.yaml run --set repeat=2", "--set repeat: unknown key"),
        ("deploy bench.yaml run --site none.yaml", "none.yaml: cannot be read"),
        ("deploy bench.yaml run --cluster-backend pbs", "slurm"),
        ("--run-only", "no RUN is given"),
        ("status .", "is not a run directory"),
        ("results .", "no manifest"),
        ("init gem", "did you mean 'gemm'"),
    ],
)
def test_bad_usage_says_what_to_do(project, arguments, message):
    project.write("bench.yaml", "command: x")
    assert message in project.clusterbench(*arguments.split(), status=2)


def test_version(project):
    assert project.clusterbench("--version") == f"clusterbench {__version__}\n"


def test_help_and_status_import_nothing_heavy(project):
    project.deploy("command: echo 1\nmetrics: {m: (.)}", "--deploy-only")
    for arguments in (["--help"], ["status", project.run]):
        output = project.clusterbench(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
        imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in output.splitlines()}
        assert "click" in imported
        assert not imported & {"numpy", "scipy", "plotly", "docker", "paramiko", "pydantic", "rich", "jinja2"}


def test_a_terminal_gets_a_bar_with_an_eta_and_a_log_plain_lines(project):
    assert "\x1b" not in project.deploy("command: sleep 0.2\nrepeats: 6")
    ours, theirs = pty.openpty()
    argv = [*COMMAND, "deploy", "bench.yaml", "run", "--fresh", "--cluster-backend", "local"]
    process = subprocess.Popen(
        argv, cwd=project.folder, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    os.close(theirs)
    screen = b""
    with pytest.raises(OSError):  # how a terminal reports its end
        while data := os.read(ours, 4096) or os.read(-1, 0):
            screen += data
    assert process.wait() == 0
    assert "━" in screen.decode()
    assert " left" in screen.decode()


def test_the_shell_completes_commands_and_examples(project):
    script = project.clusterbench("completion", "bash")
    tools = os.path.dirname(sys.executable)
    for words, expected in [("sta", "status"), ("init ge", "gemm")]:
        ask = f"COMP_WORDS=(clusterbench {words}); COMP_CWORD={len(words.split())}"
        shell = f'{script}\n{ask}; _clusterbench_completion {tools}/clusterbench; echo "${{COMPREPLY[@]}}"'
        assert subprocess.check_output(["bash", "-c", shell], text=True).split() == [expected]


def test_the_doctor_names_a_remedy_for_each_problem(project):
    project.write("bench.yaml", "command: x\npython: python2.1")
    output = project.clusterbench("doctor", "bench.yaml", "run", "--cluster-backend", "local", status=1)
    assert "no Python 3.9 or newer" in output
    assert not project.run.exists()


def test_without_tensorflow_the_extra_is_named_before_any_data_is_built(project):
    project.write("hidden/sitecustomize.py", "import sys; sys.modules['tensorflow'] = None")
    environment = {"PYTHONPATH": f"{project.folder}/hidden:{ROOT}"}
    output = project.deploy(str(ROOT / "configs/pipemode.yaml"), env=environment, status=2)
    assert 'pip install ".[tensorflow]"' in output
    assert not project.run.exists()
