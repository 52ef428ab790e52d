"""Steered runs through the command, on this machine. Each command appends to a ledger, which the results must match."""

import json
import re
import shutil
import signal
from collections import Counter

from tests.lab import wait_until
from tests.project import processes, slots_of

AUTO = """
    command: |
      echo {{ noise }} $CLUSTERBENCH_REPEAT >>@HERE@/ledger; sleep $PAUSE
      echo took $((10000 + CLUSTERBENCH_REPEAT * 37 % 101 * {{ noise }}))
    params: {noise: [0, 3, 90]}
    env: {PAUSE: 0}
    metrics: {took: {regex: 'took (\\d+)', better: lower}}
    repeats: {max: 20}
    slots: 2
"""
TUNE = """
    command: |
      echo {{ size }} {{ a }} {{ b }} $CLUSTERBENCH_REPEAT >>@HERE@/ledger
      [ {{ a }} != 2 ] || { echo out of registers; exit 1; }
      echo took $((100 + 10 * ({{ a }} - {{ size }}) ** 2 + $(cat offset)))
    templates: [offset]
    params: {size: [3, 6], a: {from: 1, to: 8}, b: {from: 0, to: 7}}
    vars: {area: '{{ a * b }}'}
    invalid: out of registers
    metrics: {took: {regex: 'took (\\d+)', better: lower}}
    tune: {metric: took, per: size, budget: 30, default: {a: 8, b: 0}}
    slots: 2
"""
SLOW = "--set", "env.PAUSE=0.15"


def repeats(project):
    return Counter(project.column("noise"))


def assert_each_was_measured_once(project):
    ledger = project.lines("ledger")
    assert len(set(ledger)) == len(ledger) == len(project.table())


def start_and_kill(project, *arguments):
    batches, process = len(list(project.run.glob("Batches/*.json"))), project.start(*arguments)
    wait_until(lambda: len(list(project.run.glob("Batches/*.json"))) > batches)
    process.send_signal(signal.SIGKILL)
    process.communicate()


def test_each_point_stops_when_it_is_settled_and_the_report_names_those_that_are_not(project):
    output = " ".join(project.deploy(AUTO).split())
    assert repeats(project) == {"0": 7, "3": 20, "90": 20}
    assert "1 point hit `max` unsettled: bench noise=90." in output
    assert_each_was_measured_once(project)
    assert "Nothing to run" in project.deploy(None, "--set", "retries=2")


def test_fixed_repeats_are_reused_and_a_larger_max_goes_on(project):
    project.deploy(AUTO, "--set", "repeats=5")
    assert "Reusing 15 " in project.deploy()
    project.deploy(None, "--set", "repeats.max=28")
    assert repeats(project) == {"0": 7, "3": 20, "90": 28}
    assert_each_was_measured_once(project)
    project.deploy(None, "--fresh")
    assert len(project.lines("ledger")) == 55 + 47
    project.clusterbench("results", project.run / "Previous/0001")
    assert len((project.run / "Previous/0001/Results/Final/results.csv").read_text().splitlines()) == 1 + 55


def test_a_comparison_stops_at_its_verdict(project):
    project.deploy(AUTO.replace("[0, 3, 90]}", "[0, 1, 90]}\n    compare: {noise: 0}"), status=3)
    assert {row["noise"]: row["verdict"] for row in project.table("comparison")} == {"1": "same", "90": "worse"}
    assert repeats(project) == {"0": 14, "1": 14, "90": 14}


def test_a_search_names_each_problems_winner_and_next_week_reuses_everything(project):
    project.write("offset", "{{ 20 * b }}")
    output = " ".join(project.deploy(TUNE).split())
    assert "The best of 30 tried for size=3 is a=3 b=0: took 100 (95% interval 100 to 100), better than the" in output
    wanted = "size", "a", "b", "metric", "median", "points_tried", "change", "verdict", "area"
    assert [[row[name] for name in wanted] for row in project.table("best")] == [
        ["3", "3", "0", "took", "100.0", "30", "-0.7142857143", "better", "0"],
        ["6", "6", "0", "took", "100.0", "30", "-0.2857142857", "better", "0"],
    ]
    project.deploy(None, "--where", "size=6")
    project.deploy(None, "--set", "tune.budget=99", "--set", "params.size=[3, 6, 7]")
    assert project.column("points_tried", "best") == ["64"] * 3 and project.column("a", "best") == ["3", "6", "7"]
    assert project.statuses().keys() == {"ok", "invalid"}
    assert_each_was_measured_once(project)


def test_a_search_is_steered_from_the_run_directory_alone(project):
    project.write("offset", "{{ 20 * b }}")
    project.write("rows.csv", "b\n0\n1\n2\n")
    project.deploy(TUNE.replace(", b: {from: 0, to: 7}}", "}\n    cases: rows.csv"), "--deploy-only")
    for name in ("offset", "rows.csv", "bench.yaml"):
        (project.folder / name).unlink()
    project.run = shutil.move(project.run, project.folder / "moved")
    project.clusterbench("--run-and-results-only", project.run)
    assert project.column("median", "best") == ["100.0", "100.0"]


def test_a_point_that_misses_another_metrics_limit_cannot_win(project):
    config = """
        command: echo {{ a }} error {{ 9 - a }}
        params: {a: {from: 1, to: 9}}
        metrics: {took: {regex: '^(\\d+)', better: lower}, error: {regex: 'error (\\d+)', max: 5}}
        tune: {metric: took, budget: 9}
    """
    project.deploy(config)
    assert project.column("a", "best") == ["4"]
    assert "No winner: none of 9 tried has passed" in project.deploy(None, "--set", "metrics.error.max=-1", status=1)


def test_a_failure_ranks_last_and_fails_the_run_until_a_retry_lets_it_win(project):
    config = """
        command: '[ {{ a }} != 1 -o -e @HERE@/mended ] && echo {{ a }}'
        params: {a: [1, 2, 3]}
        metrics: {took: {regex: '(\\d+)', better: lower}}
        tune: {metric: took, budget: 3, default: {a: 1}}
    """
    assert "since it failed" in " ".join(project.deploy(config, status=1).split())
    assert project.column("a", "best") == ["2"]
    project.write("mended", "")
    project.deploy(None, "--retry-failed")
    assert (project.column("a", "best"), project.column("verdict", "best")) == (["1"], ["same"])


def test_killing_the_steering_loses_nothing_and_two_at_once_count_nothing_twice(project):
    project.deploy(AUTO, *SLOW, "--deploy-only")
    start_and_kill(project, "run", project.run)
    wait_until(lambda: not (status := project.status())["pending"] + status["running"])
    assert "nothing more is planned unless `clusterbench run`" in project.clusterbench("status", project.run)
    project.clusterbench("results", project.run, status=1)
    start_and_kill(project, "run", project.run)
    for process in [project.start("run", project.run) for _ in range(2)]:
        project.finish(process)
    project.clusterbench("results", project.run)
    assert repeats(project) == {"0": 7, "3": 20, "90": 20}
    assert_each_was_measured_once(project)
    assert [path.name for path in project.run.glob("Rounds/*/*.started.json")] == ["0001.started.json"]


def test_a_detached_run_is_steered_to_its_end_and_the_same_deploy_attaches(project):
    gate = "[ $CLUSTERBENCH_REPEAT -lt 7 ] || until [ -e @HERE@/go ]; do sleep 0.1; done"
    project.deploy(AUTO.replace("sleep $PAUSE", gate), "--detach")
    wait_until(lambda: project.status()["ok"] == 21 and project.status()["total"] == 27)
    project.deploy(None, "--deploy-only")
    assert "still queued or running" in project.deploy(None, *SLOW, "--deploy-only", status=1)
    project.write("go", "")
    wait_until(lambda: not processes("--background", str(project.run)))
    assert "Finished: 47 ok" in next(project.run.glob("Logs/steering-*.log")).read_text()
    assert project.status()["state"] == "finished"


def test_the_same_deploy_attaches_to_a_search_that_has_a_default(project):
    project.write("offset", "0")
    project.deploy(TUNE.replace("echo took", "sleep 600; echo took"), "--detach")
    try:
        project.deploy(None, "--deploy-only")
    finally:
        project.clusterbench("cancel", project.run)


def test_steering_in_the_background_goes_on_if_the_command_that_started_it_is_gone(project):
    project.deploy(AUTO, "--deploy-only")
    process = project.start("run", project.run, "--background", "Logs/steering.log")
    process.stdout.close()
    assert process.wait() == 0 and "Finished: 47 ok" in (project.run / "Logs/steering.log").read_text()


def test_cancel_ends_the_steering_in_the_background_and_the_run_is_incomplete(project):
    pid = re.search(r"Process (\d+)", project.deploy(AUTO, "--set", "env.PAUSE=1", "--detach"))[1]
    assert processes("--background", str(project.run)) == [int(pid)]
    project.clusterbench("cancel", project.run)
    wait_until(lambda: not processes("--background", str(project.run)))
    assert not slots_of(project)
    assert "steering has not finished" in " ".join(project.clusterbench("results", project.run, status=1).split())


def test_a_suite_mixes_fixed_and_steered_benchmarks_in_several_pools(project):
    config = """
        command: echo {{ a }}
        params: {a: [1, 2]}
        metrics: {took: {regex: '(\\d+)', better: lower}}
        benchmarks:
          fixed: {repeats: 2}
          auto: {repeats: auto, slots: 2}
          search: {tune: {metric: took, budget: 2}}
    """
    assert "At most" in project.deploy(config, "--dry-run", "--set", "timeout=1m")
    project.deploy()
    assert Counter(project.column("benchmark")) == {"fixed": 4, "auto": 14, "search": 2 + 4 + 9}
    assert json.loads(sorted(project.run.glob("Batches/*.json"))[-1].read_text())["open_pools"] == []
