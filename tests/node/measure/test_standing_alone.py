"""A measurement sees what the config gives it, whole, and nothing that another has left behind."""

import os
import signal
import socket
import subprocess
import threading

import pytest

from clusterbench.node.format.journal import Journal
from clusterbench.node.format.seal import Sealer
from clusterbench.node.measure import output
from clusterbench.node.system.secrets import Secrets
from tests.lab import wait_until
from tests.project import Project, processes

FETCH = """python3 -c "from urllib.request import *; print('seen:', urlopen('%s').read().decode())" """


def test_a_folder_of_a_large_build_is_each_measurements_own(project):
    project.write("src/input.txt", "{{ n }}")
    config = """
        files: [src]
        templates: [src/input.txt]
        build: touch src/{1..1200}.h; mkdir out; ln -s $PWD/out link
        command: |
          sleep 0.1; echo seen: {{ n }} $(cat src/input.txt src/1199.h) $(ls out)
          echo spoilt >src/1199.h; touch link/left
        params: {n: [1, 2]}
        repeats: 3
        slots: 2
    """
    project.deploy(config)
    assert sorted(project.printed()) == ["1 1"] * 3 + ["2 2"] * 3


@pytest.mark.parametrize(
    ("step", "write", "name"),
    [
        ("build", "chmod u+w large; echo x >>large", "large"),
        ("build", "touch -r large t; chmod u+w large; echo x | dd of=large conv=notrunc; touch -r t large", "large"),
        ("build", "echo x >$(cat where)/cache", "cache"),
        ("prepare", "echo x >$(cat where)/cache", "cache"),
    ],
)
def test_a_write_to_what_is_shared_fails_its_measurement_and_no_other_sees_it(project, step, write, name):
    config = f"""
        {step}: echo >>@HERE@/made; echo $PWD >where; head -c 2000000 /dev/zero >large
        command: |
          echo seen: $(tr -d '\\0' <large) $(ls $(cat where))
          if [ {{{{ n }}}} = 1 ]; then {write}; fi
        params: {{n: [1, 2]}}
        repeats: 2
        retries: 0
    """
    project.deploy(config, status=1)
    assert project.column("status") == ["failed", "failed", "ok", "ok"]
    assert project.column("reason")[0].startswith(f"{name}, which all measurements share, was changed after `{step}`")
    project.deploy(None, "--set", "params.n=[2]", "--set", "repeats=3")
    assert project.printed() == ["large where"] * 5 and len(project.lines("made")) >= 3


def test_a_build_that_was_changed_between_two_deploys_is_made_again(project):
    project.deploy("build: head -c 2000000 /dev/zero >large\ncommand: 'echo seen: $(wc -c <large)'")
    (large,) = project.run.glob("Builds/*/*/large")
    large.chmod(0o644)
    large.write_text("x")
    project.deploy(None, "--set", "repeats=2")
    assert project.printed() == ["2000000"] * 2


@pytest.mark.parametrize("step", ["activate", "build", "prepare", "service"])
@pytest.mark.parametrize("setting", ["templates: [conf]", "env: {OMP_NUM_THREADS: '{{ t }}'}"])
def test_each_step_gets_the_templates_and_thread_settings_and_is_shared_only_where_they_agree(project, step, setting):
    project.write("conf", "{{ t }}")
    project.write("tool", "echo ${OMP_NUM_THREADS:-$(cat conf)} >>@HERE@/got")
    text = "{command: sh tool; touch up; sleep 600, ready: test -e up}" if step == "service" else "sh tool"
    config = f"files: [tool]\n{setting}\n{step}: {text}\ncommand: 'true'\nparams: {{t: [4, 16], other: [a, b, c]}}"
    assert ("2 builds" in project.deploy(config, "--dry-run")) == (step == "build")
    project.deploy()
    assert sorted(project.lines("got")) == ["16", "4"]


def test_what_a_step_has_made_of_a_template_stays(project):
    project.write("conf", "n={{ n }}")
    project.deploy(
        "templates: [conf]\nprepare: sed -i s/n/m/ conf\ncommand: 'echo seen: $(cat conf)'\nparams: {n: [1]}"
    )
    assert project.printed() == ["m=1"]


@pytest.mark.parametrize("run", ["run", "at/03:00"])
@pytest.mark.parametrize("step", ["build", "prepare", "before"])
def test_no_step_finds_the_repository_around_the_run(tmp_path, step, run):
    project = Project(tmp_path, run=run)
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    project.write("patch", "diff --git a/ms b/ms\n--- a/ms\n+++ b/ms\n@@ -1 +1 @@\n-130\n+50\n")
    project.write("ms", "130\n")
    (tmp_path / "tmp").mkdir()
    config = f"files: [ms, patch]\n{step}: git apply patch\ncommand: 'echo seen: $(cat ms)'"
    project.deploy(config, env={"TMPDIR": str(tmp_path / "tmp"), "GIT_DIR": str(tmp_path / ".git")})
    assert project.printed() == ["50"]


@pytest.mark.parametrize(
    ("service", "ready", "reason"),
    [
        ("serve --port %d", "'true'", "already listens on the service's port"),
        ("serve", "bash probe", "`ready` passes before the service has started"),
    ],
)
def test_a_stale_server_is_never_measured(project, service, ready, reason):
    with socket.create_server(("127.0.0.1", 0)) as stale:
        port = stale.getsockname()[1]
        project.write("probe", f": >/dev/tcp/127.0.0.1/{port}")
        config = f"""
            files: [probe]
            service: {{command: 'sleep 600; {service.replace("%d", str(port))}', ready: {ready}}}
            command: 'echo seen: localhost:{port}'
            retries: 0
        """
        project.deploy(config, status=1)
    assert reason in project.column("reason")[0] and not project.printed()


def test_two_slots_never_measure_each_others_server(project):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config = f"""
        service:
          command: echo {{{{ delay }}}} >name; sleep {{{{ delay }}}}; exec python3 -m http.server -b localhost {port}
          ready: ': >/dev/tcp/localhost/{port}'
        command: |
          {FETCH % f"http://localhost:{port}/name"} | sed 's/$/ {{{{ delay }}}}/;1!d'; sleep 1
        params: {{delay: [0.5, 3]}}
        slots: 2
    """
    project.deploy(config, status=None)
    assert project.printed() and set(project.printed()) <= {"0.5 0.5", "3 3"}


@pytest.mark.parametrize("status", [0, 1])
def test_a_service_that_is_no_longer_ready_spoils_the_measurement_and_is_started_again(project, status):
    config = f"""
        service: {{command: touch @HERE@/up; sleep 600, ready: test -e @HERE@/up}}
        command: |
          echo seen: $(ls @HERE@/up)
          if [ $CLUSTERBENCH_REPEAT = 1 ]; then rm @HERE@/up; exit {status}; fi
        repeats: 3
    """
    project.deploy(config, status=1)
    reason = "command exited with status 1" if status else "the service was no longer ready after the measurement"
    assert project.column("reason") == ["", reason, ""] and all(project.printed())


@pytest.mark.parametrize(
    ("keys", "value", "reason"),
    [
        ("files: [out.txt]\ncommand: 'true'", "", "the command did not write it"),
        ("build: echo rate 100 >out.txt\ncommand: 'true'", "", "the command did not write it"),
        ("files: [out.txt]\ncommand: echo rate 1 >>out.txt", "", "`before`"),
        ("files: [out.txt]\nbefore: rm out.txt\ncommand: printf 'rate 100\\nrate 1' >>out.txt", "100.0", ""),
        ("files: [out.txt]\ncommand: echo rate 100 >out.txt", "100.0", ""),
        ("files: [out.txt]\ncommand: echo rate 2 >out2.txt", "2.0", ""),
    ],
)
def test_only_a_file_that_the_measurement_wrote_is_a_result(project, keys, value, reason):
    project.write("out.txt", "rate 100\n")
    project.deploy(
        keys + "\nmetrics: {rate: {regex: 'rate (.+)', file: 'out*.txt', reduce: max}}", status=int(not value)
    )
    assert project.table()[0].get("rate", "") == value and reason in project.column("reason")[0]


def test_checks_and_metrics_see_the_middle_of_a_long_output(project):
    config = """
        command: head -c 10000000 /dev/zero; echo; echo step 900 {{ word }}; head -c 10000000 /dev/zero; echo step 1
        params: {word: [fine, FAILED]}
        reject: FAILED
        metrics: {worst: {regex: 'step (\\d+)', reduce: max}}
    """
    project.deploy(config, status=1)
    assert project.column("worst") == ["900.0", ""] and "matches reject" in project.column("reason")[1]


class StalledJournal(Journal):
    """On a file system that does not answer until it is told to."""

    def __init__(self, folder):
        super().__init__(folder, "attempt", Sealer("", []))
        self.stalled, self.answering = threading.Event(), threading.Event()

    def write(self, data):
        self.stalled.set()
        self.answering.wait()
        super().write(data)


def test_output_is_taken_while_the_shared_file_system_stalls(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cr3t-value")
    journal = StalledJournal(tmp_path)
    taken = output.Output(journal, Secrets(["TOKEN"]), tmp_path)
    taken.write(b"first s3cr3t-")
    assert journal.stalled.wait(30)
    taken.write(b"value " + b"x" * 30_000_000)
    assert journal.position == 0
    journal.answering.set()
    taken.close()
    assert journal.read(taken.span) == "first ************ " + "x" * 30_000_000 and not taken.dropped


@pytest.mark.parametrize("lines", [100_000, 100_001, 110_000, 500_000])
def test_output_past_the_limit_keeps_its_head_and_the_whole_lines_of_its_tail(tmp_path, monkeypatch, lines):
    monkeypatch.setattr(output, "WHOLE_BYTES", 1_000_000)
    monkeypatch.setattr(output, "KEPT_BYTES", 200_005)
    journal, text = Journal(tmp_path, "attempt", Sealer("", [])), "".join(f"{n:9}\n" for n in range(lines))
    taken = output.Output(journal, Secrets([]), tmp_path)
    for start in range(0, len(text), 4096):
        taken.write(text[start : start + 4096].encode())
    taken.close()
    head, notice, tail = journal.read(taken.span).partition(f"[... {taken.dropped} bytes of output dropped ...]\n")
    assert bool(notice) == (lines > 100_000) and len(head) + taken.dropped + len(tail) == len(text)
    assert text.startswith(head) and text.endswith(f"\n{tail}") and (not notice or len(tail) > 190_000)


def test_torch_ranks_that_end_together_pass(project):
    project.deploy("command: 'true'\nmpi: {ranks_per_node: 4, launcher: torch}\nrepeats: 60\nretries: 0")


@pytest.mark.parametrize("leak", ["touch $TOKEN", "ln -s /$TOKEN/x link", "mkdir a-$TOKEN"])
def test_a_secret_in_a_name_or_a_link_is_kept_nowhere(project, leak):
    env = {"TOKEN": "hf_s3cr3t-value"}
    kept = "secrets: TOKEN\ncommand: mkdir out; touch out/log-$TOKEN\nartifacts: [out]"
    project.deploy(kept, env=env)
    assert list(project.run.glob("Results/*/*/*/out/log-*"))
    output = project.deploy(None, "--set", f"build={leak}", env=env, status=1)
    assert "build left a secret in" in output and "s3cr3t" not in output
    for path in project.run.rglob("*"):
        content = os.readlink(path).encode() if path.is_symlink() else path.read_bytes() if path.is_file() else b""
        assert b"s3cr3t" not in content + bytes(path)


@pytest.mark.parametrize("step", ["activate", "build", "prepare"])
def test_a_step_that_hangs_is_named_times_out_once_and_can_be_retried(project, step):
    config = f"""
        {step}: echo >>@HERE@/tries; test -e @HERE@/mended || sleep 605
        build_timeout: 4s
        command: 'true'
        repeats: 5
    """
    process = project.start_deploy(config)
    wait_until(lambda: project.lines("tries"))
    assert [each["step"] for each in project.status()["measuring"]] == [step]
    project.finish(process, status=1)
    (reason,) = set(project.column("reason"))
    assert reason.startswith(f"{step} timed out after 4 s") and "raise build_timeout" in reason
    assert len(project.lines("tries")) == 1 and not processes("sleep", "605")
    project.write("mended", "")
    project.deploy(None, "--retry-failed")


def test_closing_the_terminal_ends_a_local_run_with_its_service(project):
    process = project.start_deploy("service: {command: sleep 606, ready: 'true'}\ncommand: sleep 607\nrepeats: auto")
    wait_until(lambda: processes("sleep", "607"))
    process.stdout.close()
    process.send_signal(signal.SIGHUP)
    assert process.wait() == 130 and not processes("sleep", "606") and not processes("sleep", "607")
