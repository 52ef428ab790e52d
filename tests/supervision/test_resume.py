"""Every command is safe to repeat, and does only what is missing."""

import json
import os
import shutil
import signal
import subprocess

import pytest

import clusterbench
from clusterbench.hosts import operations
from tests.lab import wait_until
from tests.project import Project, processes, slots_of

COUNTING = "command: echo {{ n }} >>@HERE@/count\nparams: {n: [%s]}\n"
GATED = "command: echo x >>@HERE@/count; until test -e @HERE@/go; do sleep 0.05; done\nrepeats: 3\n"


def measure(project, text, **options):
    """Deploy and run, without the cost of a report. Returns how many measurements were reused."""
    deployment = clusterbench.deploy(
        clusterbench.load_config(project.write("bench.yaml", text)), project.run, backend="local", **options
    )
    status = clusterbench.run(project.run)
    assert status.ok == status.total
    return deployment.reused


def test_an_edited_config_measures_only_what_is_new(project):
    project.deploy(COUNTING % "1, 2" + "task_size: 5")
    output = project.deploy(COUNTING % "2, 3" + "timeout: 1m\ntask_size: 1\nmetrics: {seconds: {max: 60}}")
    assert "Reusing 1 earlier" in output
    assert "--fresh" in output
    assert "1 point of the last deploy" in output
    assert project.column("n") == ["2", "3"]
    assert measure(project, COUNTING % "1, 2, 3") == 3
    assert sorted(project.lines("count")) == ["1", "2", "3"]


@pytest.mark.parametrize(
    "change",
    [
        "env: {A: 1}",
        "before: 'true'",
        "prepare: 'true'",
        "files: [bench.yaml]",
        "setup: ['true']",
        "slots: 2",
        "workers: 2",  # locally they divide the machine
        "name: other",
    ],
)
def test_whatever_can_change_a_value_measures_it_anew(project, change):
    measure(project, COUNTING % 1)
    assert measure(project, COUNTING % 1 + change) == 0
    assert project.lines("count") == ["1", "1"]


def test_a_renamed_config_is_told_how_to_reuse_its_results(project):
    measure(project, COUNTING % 1)
    project.write("copy.yaml", COUNTING % 1)
    assert "add `name: bench`" in project.deploy("copy.yaml", "--dry-run")
    assert "Reusing 1" in project.deploy("copy.yaml", "--dry-run", "--set=name=bench")


def test_a_changed_input_file_measures_anew_and_a_touched_one_does_not(project):
    for content, reused in [("a", 0), ("a", 1), ("b", 0)]:
        project.write("input", content)
        assert measure(project, "command: cat input\nfiles: [input]") == reused


def test_a_pattern_does_not_match_inside_the_run(project):
    project.write("tool.py", "")
    assert [measure(project, "command: ls tool.py\nfiles: ['**/*.py']") for _ in range(2)] == [0, 1]


def test_a_compared_group_is_reused_only_whole(project):
    config = "command: 'true'\nparams: {v: [%s], n: [%s]}\ncompare: {v: a}\nrepeats: 1"
    measure(project, config % ("a, b", "1"))
    assert measure(project, config % ("a, b", "1, 2")) == 2
    assert measure(project, config % ("a, c", "1, 2")) == 0


def test_fresh_keeps_the_old_results_as_a_run_of_their_own(project):
    measure(project, COUNTING % 1)
    assert measure(project, COUNTING % 1, fresh=True) == 0
    assert project.lines("count") == ["1", "1"]
    old = Project(project.run, run="Previous/0001")
    assert clusterbench.results(old.run).exit_status == 0
    assert old.records("ok")[0]["started"] < project.records("ok")[0]["started"]


def test_failures_are_tried_again_only_when_asked(project):
    config = "command: echo {{ n }} >>@HERE@/count; test {{ n }} = 1 || cat @HERE@/fix\nparams: {n: [1, 2]}\nexpect: ^"
    project.deploy(config, status=1)
    project.write("fix", "")
    project.clusterbench("run", project.run, status=1)
    assert sorted(project.lines("count")) == ["1", "2", "2"]
    project.clusterbench("run", project.run, "--retry-failed")
    assert sorted(project.lines("count")) == ["1", "2", "2", "2"]
    assert clusterbench.results(project.run).exit_status == 0


def test_retry_failed_includes_wrong_answers(project):
    project.write("answer", "wrong")
    project.deploy("command: cat @HERE@/answer\nexpect: right", status=1)
    project.write("answer", "right")
    project.deploy(None, "--retry-failed")


def test_a_failure_whose_cause_was_mended_accuses_no_node(project):
    project.deploy("command: cat @HERE@/input\nretries: 0", status=1)
    for path in project.run.glob("Results/*/*.jsonl"):  # as if it had failed on another node than this one
        records = [json.loads(line) | {"node": "healthy"} for line in path.read_text().splitlines()]
        path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    project.write("input", "mended")
    output = project.deploy(None, "--retry-failed")
    assert "1 failed on healthy" in output and "--exclude" not in output


def test_a_deploy_killed_at_any_write_can_be_repeated(tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def dying(function):
        def call(*arguments):
            if not (budget := countdown.pop()):
                raise Killed
            countdown.append(budget - 1)
            return function(*arguments)

        return call

    start = Project(tmp_path / "start")
    measure(start, COUNTING % "1, 2")
    config = clusterbench.load_config(start.write("bench.yaml", COUNTING % "2, 3"))
    monkeypatch.setattr(os, "fsync", lambda _: None)
    for step in range(1000):
        project, countdown = Project(tmp_path / str(step)), [step]
        shutil.copytree(start.run, project.run)
        with monkeypatch.context() as patch:
            for name in ("replace", "rename", "link"):
                patch.setattr(operations.os, name, dying(getattr(os, name)))
            try:
                clusterbench.deploy(config, project.run, backend="local", fresh=True)
                break
            except Killed:
                pass
        assert clusterbench.deploy(config, project.run, backend="local", fresh=True).reused == 0
        assert clusterbench.run(project.run).ok == 2
        assert len(Project(project.run, run="Previous/0001").records("ok")) == 2
    assert step > 8


def test_a_torn_record_is_measured_again(project):
    measure(project, COUNTING % "1, 2" + "task_size: 2")
    (records,) = project.run.glob("Results/*/*.jsonl")
    records.write_bytes(records.read_bytes()[:-20])
    project.clusterbench("results", project.run, status=1)
    assert project.statuses() == {"ok": 1, "missing": 1}
    assert clusterbench.run(project.run).ok == 2
    assert len(project.lines("count")) == 3


def test_a_lost_log_is_never_a_pass(project):
    measure(project, "command: echo fine\nreject: bad")
    next(project.run.glob("Results/*/*.log")).write_text("")
    assert "cut short" in project.clusterbench("results", project.run, status=1)


def test_a_detached_run_can_be_watched_merged_in_part_and_joined(project):
    project.deploy(GATED, "--detach")
    project.await_records("started")
    status = project.status()
    assert [status[key] for key in ("total", "ok", "failed", "running", "pending")] == [3, 0, 0, 1, 2]
    assert "partial" in project.clusterbench("results", project.run, status=1).lower()
    assert "still queued or running" in project.deploy(GATED + "env: {A: 1}", status=1)
    attached, following = project.start("run", project.run), project.start("logs", project.run, "--follow")
    assert "Attached" in attached.stdout.readline()
    assert following.stdout.readline()
    project.write("go", "")
    project.finish(attached)
    assert project.finish(following).count("repeat") == 3
    assert len(project.lines("count")) == 3


def test_ctrl_c_stops_local_workers(project):
    command = project.start_deploy(GATED)
    project.await_records("started")
    command.send_signal(signal.SIGINT)
    assert "To resume" in project.finish(command, status=130)
    assert not slots_of(project)
    project.write("go", "")
    assert clusterbench.run(project.run).ok == 3


def test_cancel_stops_an_attached_command_too(project):
    command = project.start_deploy(GATED)
    project.await_records("started")
    project.clusterbench("cancel", project.run)
    assert "cancelled" in project.finish(command, status=1)
    assert project.statuses() == {"missing": 3}


def test_no_process_outlives_a_killed_worker(project):
    nap = f"{os.getpid()}.25"
    project.deploy(f"command: trap '' TERM; setsid sleep {nap} & env -i sleep {nap}", "--detach")
    wait_until(lambda: len(processes("sleep", nap)) == 2)
    os.kill(*slots_of(project), signal.SIGKILL)
    wait_until(lambda: not processes("sleep", nap), 10)


def test_a_measurement_that_keeps_killing_its_worker_fails_with_that_reason(project):
    output = project.deploy("command: test {{ n }} = 1 || kill -9 $PPID\nparams: {n: [1, 2]}", status=1)
    assert project.column("status") == ["ok", "failed"]
    assert "died under it 3 times" in output


def test_a_fault_in_the_middle_of_a_measurement_does_not_loop(project):
    project.write("input", "")
    project.deploy("command: 'true'\nfiles: [input]", "--deploy-only")
    next(project.run.glob("Files/*.tar")).write_text("damaged")
    assert "is damaged" in project.clusterbench("run", project.run, status=1)
    project.deploy()


def test_a_suspended_measurement_is_made_again(project):
    measure(project, "command: '! mkdir @HERE@/once || kill -CONT $PPID'")
    assert [record["status"] for record in project.records() if record["status"] != "started"] == ["interrupted", "ok"]


def test_the_job_script_works_by_hand_after_the_run_has_moved(project):
    project.deploy(COUNTING % "1, 2" + "workers: 2", "--deploy-only")
    project.run = project.run.rename(project.folder / "moved")
    subprocess.run(["bash", project.run / "runBenchmark.sh"], check=True)
    assert clusterbench.results(project.run).exit_status == 0
    assert sorted(project.lines("count")) == ["1", "2"]


def test_a_newer_format_is_refused(project):
    measure(project, COUNTING % 1)
    manifest = project.run / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    for output in (project.clusterbench("results", project.run, status=2), project.deploy(status=2)):
        assert "format version 99" in output
        assert "upgrade" in output
