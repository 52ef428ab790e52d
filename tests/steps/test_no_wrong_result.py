"""Ways in which a wrong result could pass, a setting be dropped, or damage be misread."""

import errno
import json
import os
import signal

import pytest

import clusterbench
from tests.lab import wait_until
from tests.project import Project, processes, slots_of

NO_LOCALE = {"LC_ALL": "", "LC_CTYPE": "", "LANG": ""}


def edit_records(project, change):
    for path in project.run.glob("Results/*/*.jsonl"):
        records = [json.loads(line) for line in path.read_text().splitlines()]
        path.write_text("".join(json.dumps(change(record) or record) + "\n" for record in records))


def test_run_status_and_a_later_deploy_all_count_a_wrong_answer_as_failed(project):
    config = clusterbench.load_config(project.write("c.yaml", "command: echo {{ n }}\nparams: {n: [1, 2]}\nreject: 2"))
    clusterbench.deploy(config, project.run, backend="local")
    for status in (clusterbench.run(project.run), clusterbench.status(project.run)):
        assert (status.ok, status.failed, status.pending) == (1, 1, 0)
    assert clusterbench.deploy(config, project.run, backend="local").reused_failures == 1


def test_status_applies_the_checks_while_the_run_goes_on(project):
    gate = "mkdir @HERE@/first || sleep 60"
    project.deploy(f"command: {gate}; echo bad\nrepeats: 2\nreject: bad", "--detach")
    project.await_records("started", 2)
    assert [project.status()[key] for key in ("ok", "failed", "running", "pending")] == [0, 1, 1, 0]


@pytest.mark.parametrize(("flags", "status"), [((), 0), (("--set=min_effect=5%",), 3)])
def test_compare_takes_each_benchmarks_own_minimum_effect(project, flags, status):
    config = """
        repeats: 6
        metrics: {rate: {regex: 'rate (.*)', better: higher}}
        benchmarks:
          noisy: {command: 'echo rate $((%d + CLUSTERBENCH_REPEAT))', min_effect: 30%%}
          steady: {command: 'echo rate 5'}
    """
    base = Project(project.folder, run="base")
    base.deploy(config % 1000)
    project.deploy(config % 900, *flags)
    project.clusterbench("compare", base.run, project.run, status=status)


@pytest.mark.parametrize("files", ["data", ".", "data/*", "'**/*.csv'"])
def test_a_report_among_the_inputs_hides_none_of_them_and_is_not_shipped(tmp_path, files):
    project = Project(tmp_path / "project", run="../run")
    project.write("data/input.csv", "")
    config = f"command: 'echo seen: $(ls -A data)'\nfiles: [{files}]"
    project.deploy(config, "--output=data")
    clusterbench.compare(project.run, project.run, str(project.folder / "data/comparison"))
    assert "Reusing 1" in project.deploy(None, "--deploy-only")
    assert project.printed() == ["input.csv"]


def test_a_run_directory_is_refused_as_an_input(project):
    project.deploy("command: 'true'", "--deploy-only")
    assert "is a run directory" in project.deploy("command: 'true'\nfiles: [run]", status=2)


def test_our_column_gives_way_to_a_users_of_the_same_name(project):
    project.deploy("""
        command: echo 7
        params: {attempt_count: [a], attempt_count_: [b], sample_min: [c]}
        metrics: {node_list: (7)}
    """)
    (row,) = project.table()
    assert [row[name] for name in ("attempt_count", "attempt_count_", "attempt_count__")] == ["a", "b", "1"]
    assert (row["node_list"], row["node_list_"]) == ("7.0", os.uname().nodename)
    assert [project.table("summary")[1][name] for name in ("sample_min", "sample_min_")] == ["c", "7.0"]


@pytest.mark.parametrize("locale", ["", "C", "C.UTF-8"])
def test_a_command_gets_the_users_locale_and_not_pythons(project, locale):
    project.deploy("command: 'echo seen: x$LC_CTYPE'", env=NO_LOCALE | {"LC_CTYPE": locale})
    assert project.printed() == [f"x{locale}"]


def test_a_driver_that_changed_during_the_run_is_reported(project):
    project.deploy("command: 'true'\nrepeats: 2")
    first = min(record["started"] for record in project.records("ok"))
    edit_records(project, lambda record: record | {"gpu_driver": "550.1" if record["started"] <= first else "535.2"})
    output = project.clusterbench("results", project.run)
    assert f"GPU driver of {os.uname().nodename} changed during the run: 550.1, then 535.2" in output


@pytest.mark.parametrize("keys", ["slots: 2", "workers: 2\nslurm: {gpus: 2}"])
def test_a_broken_slot_is_retired_and_named_and_its_work_passes_elsewhere(project, keys):
    command = "test ${CUDA_VISIBLE_DEVICES:-$CLUSTERBENCH_SLOT} != 0; sleep 0.3"
    output = project.deploy(f"command: {command}\nrepeats: 12\n{keys}", env={"CUDA_VISIBLE_DEVICES": ""})
    assert project.statuses() == {"ok": 12}
    assert len(project.records("failed")) < 6
    assert f"Could not measure in {os.uname().nodename} slot 0" in output
    assert "--exclude" not in output


def test_a_failure_of_the_very_last_task_is_retried_in_another_slot(project):
    project.deploy("command: sleep 1; test $CLUSTERBENCH_SLOT = 1\nrepeats: 2\nslots: 2")
    assert project.column("slot") == ["1", "1"]


def test_a_command_that_fails_in_every_slot_blames_none(project):
    assert "Could not measure" not in project.deploy("command: 'false'\nrepeats: 12\nslots: 2\nretries: 2", status=1)
    assert len(project.records("failed")) == 36


def test_a_worker_killed_while_suspended_leaves_no_process(project):
    nap = f"{os.getpid()}.75"
    project.deploy(f"command: sleep {nap}", "--detach")
    (command,) = wait_until(lambda: processes("sleep", nap))
    (slot,) = slots_of(project)
    (watchdog,) = [pid for pid in processes("watchdog") if os.readlink(f"/proc/{pid}/cwd") == str(project.run)]
    for pid in (slot, watchdog, command):
        os.kill(pid, signal.SIGSTOP)
    os.kill(slot, signal.SIGKILL)
    wait_until(lambda: watchdog not in processes("watchdog") and not processes("sleep", nap), 10)


def test_cancel_finds_the_jobs_of_a_moved_run_and_leaves_those_of_a_copied_one(project):
    project.deploy("command: sleep 60", "--detach")
    project.await_records("started")
    os.system(f"cp -r {project.run} {project.folder}/copy")
    assert not clusterbench.cancel(project.folder / "copy")
    project.run = project.run.rename(project.folder / "moved")
    assert slots_of(project)
    assert clusterbench.cancel(project.run)
    assert not slots_of(project)


def test_following_the_logs_keeps_to_the_filter(project):
    gate = "until test -e @HERE@/go; do sleep 0.05; done"
    project.deploy(
        f"command: echo n{{{{ n }}}}; {gate}; echo end{{{{ n }}}}\nparams: {{n: [1, 2, 3]}}\ntask_size: 3", "--detach"
    )
    first = project.await_records("started") and wait_until(lambda: project.printed("n"))[0]
    assert "no measurement matches" in project.clusterbench("logs", project.run, "-f", "--where=m=1", status=2)
    following = project.start("logs", project.run, "--follow", f"--where=n={first}")
    assert any(line == f"n{first}\n" for line in following.stdout)
    project.write("go", "")
    assert following.stdout.read().split() == [f"end{first}"]
    project.finish(following)


def test_the_api_takes_an_output_folder_as_text(project):
    project.deploy("command: 'true'")
    assert (clusterbench.results(str(project.run), output=f"{project.folder}/out").folder / "report.md").exists()


def test_a_corrected_regex_needs_no_input_and_reaches_points_that_have_left_the_config(project):
    config = """
        files: [input]
        metrics: {rate: '%s {{ n }} (\\d)'}
        benchmarks:
          a: {command: 'echo rate {{ n }} 5', cases: cases.csv}
          %s
    """
    inputs = [project.write("input", ""), project.write("cases.csv", "n\n1\n2")]
    project.deploy(config % ("speed", "b: {command: 'echo rate 3 6', params: {n: [3]}}"), status=1)
    for path in inputs:
        path.unlink()
    assert "other points than the run" in project.deploy(config % ("rate", ""), "--results-only")
    assert project.column("rate") == ["5.0", "5.0", "6.0"]
    assert "bad regex" in project.deploy(config % ("(", ""), "--results-only", status=2)


def test_no_report_holds_a_secret(project):
    output = project.deploy("command: echo using $HF_TOKEN; false\nenv: {HF_TOKEN: hf_abc123, N: 1}", status=1)
    assert "using (hidden)" in output
    assert not [path.name for path in project.run.glob("Results/Final/*") if "hf_abc123" in path.read_text()]


def test_a_server_that_before_started_is_not_killed_in_silence(project):
    assert "`before` left processes running" in project.deploy("before: sleep 60 &\ncommand: 'true'")
    assert "left processes" not in project.deploy("before: (true &); sleep 0.2\ncommand: 'true'")


def test_a_failed_setup_line_is_quoted_as_it_was_written(project):
    setup = """
        setup:
          - 'module() { status=1; return $status; }'
          - |
            if true; then
              module load gcc/99
            fi
    """
    assert "module load gcc/99" in project.deploy(f"{setup}    command: 'true'", status=1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record.pop("started") and None,
        lambda record: record.pop("log") and None,
        lambda record: record | {"status": "fine"},
        lambda record: record | {"status": ["ok"]},
        lambda record: record | {"seconds": "1"},
        lambda record: record | {"seconds": float("nan")},
        lambda record: record | {"point": "another"},
        lambda record: record | {"log": [9]},
    ],
)
def test_a_damaged_record_counts_as_never_written(project, damage):
    config = clusterbench.load_config(project.write("c.yaml", "command: 'true'\nrepeats: 2"))
    clusterbench.deploy(config, project.run, backend="local")
    clusterbench.run(project.run)
    edit_records(project, lambda record: damage(record) if (record["repeat"], record["status"]) == (1, "ok") else None)
    assert (clusterbench.status(project.run).ok, clusterbench.status(project.run).pending) == (1, 1)
    assert "1 of 2 measurements succeeded; 1 missing" in clusterbench.results(project.run).findings.verdict
    assert clusterbench.run(project.run).ok == 2


def test_what_macos_leaves_in_a_copy_and_damaged_notes_do_no_harm(project):
    project.deploy("command: 'true'\nrepeats: 2")
    for path in list(project.run.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(path.read_bytes() if path.suffix == ".jsonl" else b"\0\5\26\7")
    for note, text in zip(project.run.glob("Rounds/*/0*.json"), ["{}", "[1]", "3"], strict=False):
        note.write_text(text)
    assert "Reusing 2" in project.deploy("command: 'true'\nrepeats: 3")
    assert project.statuses() == {"ok": 3}


@pytest.mark.parametrize("damage", ["truncate -s 0", "rm"])
def test_a_lost_manifest_is_damage_and_its_copy_restores_the_run(project, damage):
    project.deploy("command: 'true'\nrepeats: 2")
    project.deploy("command: 'true'\nrepeats: 3")
    os.system(f"{damage} {project.run}/manifest.json")
    assert "no measurement is lost" in project.deploy(status=1)
    remedy = project.clusterbench("status", project.run, status=1).rpartition(": ")[2]
    os.system(f"cd {project.run} && {remedy}")
    assert "Reusing 3" in project.deploy(None, "--deploy-only")


def test_a_file_system_without_hard_links_is_named(project, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    config = clusterbench.load_config(project.write("c.yaml", "command: 'true'"))
    with pytest.raises(clusterbench.ClusterbenchError, match="has no hard links; put the run directory on another"):
        clusterbench.deploy(config, project.run, backend="local")
