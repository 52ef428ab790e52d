"""`activate`, `build`, `service`, `secrets` and `shell` on this machine. tests/cluster/ has them on Slurm."""

import os
import pty
import signal
import subprocess
from collections import Counter
from itertools import groupby
from pathlib import Path

import pytest

from clusterbench.node.system.secrets import Secrets
from tests.lab import ROOT, wait_until
from tests.project import COMMAND, TOO_FEW_PAIRS, processes, slots_of

TOKEN = {"TOKEN": "hf_s3cr3t-value"}
SERVER = """
    service:
      command: echo {{ model }} >>@HERE@/starts; echo {{ model }} >name; exec python3 -m http.server -b localhost $CLUSTERBENCH_PORT
    command: python3 -c "from urllib.request import *; print('seen:', urlopen('http://localhost:$CLUSTERBENCH_PORT/name').read().decode())"
    params: {model: [a, b], clients: [1, 2, 3]}
    repeats: 2
"""  # noqa: E501


def test_what_activate_sets_and_removes_holds_for_every_step_and_it_runs_once_for_each_setting(project):
    project.write("tools.sh", "export TOOL=$1 OMP_NUM_THREADS=9 CC=theirs FLAGS=$FLAGS:more; unset OLD")
    config = """
        files: [tools.sh]
        activate: echo >>@HERE@/activations; sleep 0.5; source tools.sh {{ tool }}
        env: {OMP_NUM_THREADS: '{{ threads }}', CC: mine, FLAGS: mine}
        build: echo $TOOL >built
        prepare: echo $TOOL >prepared
        before: echo $TOOL >before
        command: 'echo seen: $TOOL $(cat built prepared before) $OMP_NUM_THREADS $CC $FLAGS ${OLD-gone}'
        params: {tool: [x, y], threads: [1, 2]}
        compare: {tool: x}
        repeats: 1
    """
    project.deploy(config, env={"OLD": "here"}, status=TOO_FEW_PAIRS)
    assert sorted(project.printed()) == [f"{t} {t} {t} {t} {n} mine mine:more gone" for t in "xy" for n in (1, 2)]
    assert len(project.lines("activations")) == 4 and max(map(float, project.column("seconds"))) < 0.5


@pytest.mark.parametrize(
    ("key", "text", "reason"),
    [
        ("activate", "echo no such module; false", "activate exited with status 1"),
        ("activate", "exit", "activate ended its shell"),
        ("build", "echo >>@HERE@/tries; exit 2", "build exited with status 2"),
        ("service", "echo no GPU found; exit 7", "the service exited with status 7: no GPU found"),
        ("service", "sleep 600 &", "must stay in the foreground"),
        ("service", "{command: 'echo loading; sleep 600', timeout: 1s}", "was not ready after 1 s: loading"),
    ],
)
def test_a_step_that_fails_gives_the_reason(project, key, text, reason):
    project.deploy(f"command: 'true'\nrepeats: 3\n{key}: {text}", status=1)
    assert all(reason in each for each in project.column("reason"))
    assert len(project.lines("tries")) <= 1 and not list(project.run.glob("Builds/*.json"))
    assert not processes("sleep", "600")


def test_a_build_serves_later_deploys_and_only_its_small_files_are_copied(project):
    config = """
        build: |
          echo {{ flags }} >>@HERE@/builds
          echo $PWD >where; head -c 5000000 /dev/zero >large; mkdir many; touch many/{1..1500}
        command: |
          echo seen: $(wc -l <where) $(stat -c %F where large many | cut -c1-3) $(wc -c <$(cat where)/large)
          echo spoilt >>where
        params: {flags: [a, b], n: [1, 2]}
        slots: 2
    """
    project.deploy(config)
    project.deploy(None, "--set", "repeats=2")
    assert project.printed() == ["1 reg sym dir 5000000"] * 8 and sorted(project.lines("builds")) == ["a", "b"]
    project.deploy(None, "--set", "env.CC=other", "--where", "flags=a")
    project.deploy(None, "--fresh", "--where", "flags=a")
    assert sorted(project.lines("builds")) == ["a", "a", "a", "b"]


def test_a_builder_that_is_killed_holds_nobody_up_and_leaves_nothing(project):
    process = project.start_deploy("build: mkdir @HERE@/once && sleep 600; touch made\ncommand: test -e made")
    wait_until(lambda: processes("sleep", "600"))
    os.kill(slots_of(project)[0], signal.SIGKILL)
    project.finish(process)
    assert project.statuses() == {"ok": 1} and len(list(project.run.glob("Builds/*/*"))) == 1


@pytest.mark.parametrize(("restart", "starts"), [("never", 2), ("repeat", 4), ("measurement", 12)])
def test_a_service_starts_as_often_as_the_dry_run_says(project, restart, starts):
    flags = [] if restart == "repeat" else ["--set", f"service.restart={restart}"]
    assert f"started about {starts} time" in project.deploy(SERVER, *flags, "--dry-run")
    project.deploy(None, *flags)
    assert len(project.lines("starts")) == starts and sorted(project.printed()) == [*"aaaaaabbbbbb"]
    assert len({record["service"] for record in project.records("ok")}) == starts
    needed = "processes" if restart == "never" else "samples"
    assert set(project.column("interval_kind", "summary")) == {f"range; 6 {needed} needed"}
    assert not processes("http.server", "-b", "localhost")


def test_a_search_restarts_its_service_only_for_the_runs_that_it_reports(project):
    config = """
        service: {command: echo $$ >>@HERE@/starts; touch up; exec sleep 600, ready: test -e up}
        command: echo ms {{ x }}
        metrics: {ms: {regex: 'ms (\\d+)', better: lower}}
        params: {x: [1, 2, 3, 4, 5, 6]}
        tune: {metric: ms, budget: 6}
    """
    project.deploy(config)
    met = Counter(record["service"] for record in project.records("ok") if record["repeat"] >= 15)
    assert (len(project.lines("starts")), list(met.values())) == (4, [3, 3, 3])


def test_variants_with_different_services_take_turns_by_repeat_and_are_still_paired(project):
    planned = project.deploy(SERVER + "    compare: {model: a}", "--dry-run")
    project.deploy(None, "--set", "seed=1", status=TOO_FEW_PAIRS)
    assert "2 services, started about" in planned and len(project.lines("starts")) <= 4
    assert {len(list(run)) for _, run in groupby(project.printed())} <= {3, 6}
    assert project.column("new_samples", "comparison") == ["2"] * 3
    assert "Reusing 12 " in project.deploy(None, "--set", "params.clients=[1, 2, 3, 4]", status=TOO_FEW_PAIRS)


def test_automatic_repeats_switch_services_seldom_too(project):
    config = SERVER.replace("repeats: 2", "repeats: auto") + "    compare: {model: a}"
    project.deploy(config, "--set", "command=echo 5", "--set", r"metrics.t={regex: '(\d)', better: lower}")
    assert project.column("verdict", "comparison").count("same") >= 3 and len(project.table()) == 42
    assert len(project.lines("starts")) <= 14


def test_a_service_that_dies_under_a_measurement_fails_it_with_its_log_and_is_started_again(project):
    config = """
        service:
          command: touch up; until rm @HERE@/die; do sleep 0.1; done 2>/dev/null; echo out of memory; exit 9
          ready: test -e up
        command: '[ $CLUSTERBENCH_REPEAT = 0 ] || { touch @HERE@/die; sleep 1; }'
        repeats: 2
    """
    assert "out of memory" in project.deploy(config, status=1)
    assert project.column("reason") == ["", "the service exited with status 9: out of memory"]
    assert project.column("attempt_count") == ["1", "2"]


@pytest.mark.parametrize("victims", [slice(1), slice(2)], ids=["the slot", "its keeper too"])
def test_a_service_ends_with_its_worker(project, victims):
    config = "service: {command: 'trap \"\" TERM; setsid sleep 601 & sleep 602', ready: 'true'}\ncommand: sleep 603"
    project.deploy(config, "--detach")
    wait_until(lambda: processes("sleep", "603") and processes("sleep", "601"))
    for pid in sorted(slots_of(project))[victims]:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not any(processes("sleep", number) for number in ("601", "602", "603")), 20)


def test_a_secret_reaches_every_step_but_no_file_and_no_id(project):
    config = """
        secrets: [TOKEN]
        activate: export HEADER="Bearer $TOKEN"
        build: echo $TOKEN; echo ${#TOKEN} >length
        service: {command: 'echo $TOKEN; sleep 600', ready: 'test $TOKEN'}
        command: |
          echo seen: $(cat length) $HEADER | tee kept; printf ${TOKEN:0:5}; sleep 0.1; echo ${TOKEN:5}
        artifacts: [kept]
    """
    project.deploy(config, env=TOKEN)
    assert project.printed() == ["15 Bearer ***************"]
    assert not [path for path in project.run.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()]
    assert "Nothing to run" in project.deploy(None, "--set", "retries=2", env={"TOKEN": "another-token"})
    assert "build left a secret in rc" in project.deploy(None, "--set", "build=echo $TOKEN >rc", env=TOKEN, status=1)
    assert not list(project.run.glob("Builds/*/*/rc"))


def test_a_secret_is_hidden_wherever_the_stream_is_cut(monkeypatch):
    monkeypatch.setenv("A", "abab-abab")
    text = b"ababab-abab abab-aba"
    for size in range(1, len(text)):
        pieces = []
        masker = Secrets(["A"]).masking(pieces.append)
        for start in range(0, len(text), size):
            masker.write(text[start : start + size])
        masker.close()
        assert b"".join(pieces) == b"ab********* abab-aba"


def test_a_missing_secret_stops_the_deploy_and_the_run(project):
    assert "the secret TOKEN is not set" in project.deploy("command: 'true'\nsecrets: TOKEN", status=2)
    assert "is so short" in project.deploy(None, env={"TOKEN": "12345"}, status=2)
    project.deploy(None, "--deploy-only", env=TOKEN)
    assert "the secret TOKEN is not set" in project.clusterbench("run", project.run, status=2)
    assert "list it under `secrets`" in project.deploy("command: 'true'\nenv: {TOKEN: $TOKEN}", "--dry-run")


def test_torch_ranks_need_no_mpi_and_one_that_fails_ends_the_others(project):
    config = """
        command: |
          echo seen: $RANK $LOCAL_RANK $WORLD_SIZE $MASTER_ADDR ${MASTER_PORT:+port}
          [ {{ fail }} = no ] || { [ $RANK = 1 ] && sleep 0.3 && exit 4; sleep 600; }
        params: {fail: [no, yes]}
        mpi: {ranks_per_node: 2, launcher: torch}
    """
    project.deploy(config, status=1)
    assert set(project.printed()) == {"0 0 2 127.0.0.1 port", "1 1 2 127.0.0.1 port"}
    assert "rank 1 on" in project.column("reason")[1] and not processes("sleep", "600")


VISITED = """
    activate: export TOOL=tool{{ n }}
    build: echo built {{ n }} >made
    before: touch ready
    command: cat made; ls ready; echo $TOOL; exit {{ n }}
    params: {n: [0, 3]}
"""


def test_shell_reruns_a_failed_point_brings_its_folder_back_and_changes_no_result(project):
    project.deploy(VISITED, status=1)
    before = {path: path.read_bytes() for path in project.run.glob("Results/**/*") if path.is_file()}
    flags = "--where", "n=3", "--output", "out"
    output = project.clusterbench("shell", *flags, "--", "$CLUSTERBENCH_COMMAND >profile", status=3)
    assert "Command: cat made; ls ready; echo $TOOL; exit 3\nLaunch line: bash " in output
    assert project.lines("out/profile") == ["built 3", "ready", "tool3"]
    assert before == {path: path.read_bytes() for path in project.run.glob("Results/**/*") if path.is_file()}
    assert not list(project.run.glob("Work/*"))
    assert "is not empty" in project.clusterbench("shell", *flags, status=2)
    assert "2 points match" in project.clusterbench("shell", project.run, status=2)
    assert "no planned point matches" in project.clusterbench("shell", "-w", "n=4", status=2)
    assert "log in to far" in project.clusterbench("shell", "far:run", status=2)


def test_shell_is_interactive_and_survives_ctrl_c(project):
    project.deploy(VISITED, "--deploy-only")
    ours, theirs = pty.openpty()
    argv = ["setsid", "--ctty", "--wait", *COMMAND, "shell", project.run, "-w", "n=0"]
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(argv, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        os.write(ours, b"sleep 604\n")
        wait_until(lambda: processes("sleep", "604"))
        os.write(ours, b"\x03")
        wait_until(lambda: not processes("sleep", "604"))
        os.write(ours, f"cp made {project.folder}; exit 5\n".encode())
    assert process.returncode == 5 and Path(project.folder, "made").read_text() == "built 0\n"
