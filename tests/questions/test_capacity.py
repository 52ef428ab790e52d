"""`capacity`, on simulated servers and on real ones."""

import shutil
from itertools import count

import numpy as np
import pytest

import clusterbench
from clusterbench.findings.run import analyse
from clusterbench.findings.two_runs import contrast
from clusterbench.run_results.model import RunResults
from tests.questions.capacities import CURVES, benchmark_of, by_clusterbench, searched, server

BENCHMARK = benchmark_of()
LINE = """
    command: echo p99 $(( {{ clients }} * 100 / {{ speed }} )) rate $(( {{ clients }} * 7 ))
    params: {speed: [20, 40], clients: {from: 1, to: 200}}
    capacity: clients
    metrics:
      p99: {regex: 'p99 (\\d+)', unit: ms, better: lower, max: 0.12s}
      rate: {regex: 'rate (\\d+)', better: higher}
"""
ONE = "params: {clients: {from: 1, to: 64}}\ncapacity: clients\nmetrics: {p99: {regex: 'p99 (\\d+)', max: 120}}\n"
# Once it has had more than 12 clients, it still answers, but slowly for ever.
FRAGILE = """
    import socket, sys
    listener, is_broken = socket.create_server(("127.0.0.1", int(sys.argv[1]))), False
    while True:
        with listener.accept()[0] as client:
            if asked := client.recv(9):
                is_broken = is_broken or int(asked) > 12
                client.sendall(b"p99 500" if is_broken else b"p99 50")
"""
ASK = "command: exec 3<>/dev/tcp/127.0.0.1/$CLUSTERBENCH_PORT; echo {{ clients }} >&3; cat <&3\n"


def found(project, *columns):
    return [tuple(row[name] for name in columns) for row in project.table("capacity")]


@pytest.mark.parametrize("curve", CURVES)
def test_the_load_holds_and_is_near_the_highest_in_few_runs(curve):
    random, misses, far, runs = np.random.default_rng(31), 0, 0, []
    for _ in range(100):
        capacity, latency = server(random, curve)
        findings, rows = searched(BENCHMARK, latency)
        load = float(findings.answers["capacity"].result[0].load)
        misses, far = misses + (load > capacity), far + (load < 0.9 * int(capacity))
        runs.append(len(rows))
        assert max(float(row.parameters["load"]) for row in rows) <= 2.5 * capacity
    assert misses <= 1 and far <= 5 and np.mean(runs) <= (35 if curve == "line" else 32)


@pytest.mark.parametrize(
    "slow_runs", [(0, 1), (3, 4), (7, 8)], ids=["cold at first", "while doubling", "while halving"]
)
def test_a_slow_spell_does_not_lower_the_answer(slow_runs):
    runs = count()
    assert 292 <= by_clusterbench(BENCHMARK, lambda load: 9 if next(runs) in slow_runs else load / 300) <= 300


def test_a_search_that_is_cut_short_names_no_load_and_goes_on_alike():
    whole, rows = searched(BENCHMARK, lambda load: load / 77)
    for done in range(1, len(rows)):
        cut = analyse(RunResults("run", [BENCHMARK], rows[:done]))
        assert cut.exit_status == 1 and not cut.evidence.series
        assert searched(BENCHMARK, lambda load: load / 77, rows[:done])[0].verdict == whole.verdict


def test_loads_may_be_fractions_in_any_order_or_a_million():
    assert by_clusterbench(benchmark_of("[4, 0, 0.5, 1.5, 1e1, 0.25]"), lambda load: load / 2) == 1.5
    assert by_clusterbench(benchmark_of("{from: 5, to: 1000000, step: 5}"), lambda load: load / 654321) >= 0.97 * 654321


def test_each_problem_has_its_load_its_limit_and_its_medians(project):
    output = project.deploy(LINE)
    assert found(project, "speed", "clients", "p99", "rate", "limited_by") == [
        ("20", "24", "120.0", "168.0", "p99"),
        ("40", "48", "120.0", "336.0", "p99"),
    ]
    assert "speed=40 takes the highest load, clients=48." in output
    assert "Capacity of speed=20: up to clients=24; at clients=25, p99 of 125 is above the maximum of 120 ms." in output
    assert "Incomplete" not in output and "limits missed" not in output


def test_another_limit_reuses_the_runs_and_is_no_answer_until_it_is_confirmed(project):
    project.deploy(LINE)
    project.write("bench.yaml", LINE.replace("0.12s", "0.2s"))
    assert "its search has not finished" in project.deploy(None, "--results-only", status=1)
    assert "Reusing " in project.deploy()
    assert found(project, "clients") == [("40",), ("80",)]


def test_the_ends_of_the_range(project):
    assert "no load holds; even at clients=1" in project.deploy(ONE + "command: echo p99 121", status=3)
    assert found(project, "clients", "limited_by") == [("", "p99")]
    assert "clients=64 holds, so the range is too short" in project.deploy(ONE + "command: echo p99 120")
    assert found(project, "clients", "limited_by") == [("64", "range")]
    assert "not found" in project.deploy(ONE + "command: no-such-program", status=1)


@pytest.mark.parametrize(
    ("beyond", "cause"),
    [
        ("exit 1", "failure"),
        ("exit 0", "failure"),
        ("sleep 9", "timeout"),
        ("rmdir @HERE@/flag 2>&- || { mkdir @HERE@/flag; exit 1; }", "failure"),
    ],
    ids=["fails", "prints nothing", "hangs", "passes only on retry"],
)
def test_a_failure_at_a_higher_load_is_evidence(project, beyond, cause):
    config = ONE + f"command: 'if (( {{{{ clients }}}} > 3 )); then {beyond}; fi; echo p99 5'\n"
    config += f"timeout: {0.5 if cause == 'timeout' else 20}"
    assert "Incomplete" not in project.deploy(config)
    assert found(project, "clients", "limited_by") == [("3", cause)]
    assert project.status()["failed"] == 0 and "Finished" in project.clusterbench("run", project.run)
    assert "incomplete" not in clusterbench.compare(project.run, project.run).verdict
    assert "clients" in project.clusterbench("export", project.run, "--format=openmetrics")


def test_a_metric_that_earlier_runs_cannot_give_is_no_overload(project):
    config = ONE + "command: echo p99 $(( {{ clients }} * 5 )); echo 1 >out"
    project.deploy(config)
    more = "--set=metrics.more={regex: '(1)', file: out}"
    assert "Capacity: unknown; at clients=1, it fails (more: " in project.deploy(None, more, status=1)
    project.deploy(None, more, "--retry-failed")
    assert found(project, "clients") == [("24",)]


def test_another_timeout_measures_anew(project):
    project.deploy("command: (( {{ n }} == 1 )) || sleep 9\nparams: {n: [1, 2]}\ncapacity: n\nretries: 0\ntimeout: 0.5")
    assert "Reusing" in project.deploy(None, "--deploy-only")
    assert "Reusing" not in project.deploy(None, "--deploy-only", "--set=timeout=1m")


@pytest.mark.parametrize(
    ("base", "new", "verdict"),
    [(900, 600, "inconclusive"), (900, 100, "worse"), (100, 900, "better"), (100, 100, "same")],
)
def test_a_range_that_is_too_short_shows_only_that_a_capacity_is_higher(base, new, verdict):
    runs = [RunResults("run", [BENCHMARK], searched(BENCHMARK, lambda load: load / most)[1]) for most in (base, new)]  # noqa: B023
    assert [each.verdict for each in contrast(*runs).comparisons if each.gates] == [verdict]


def test_a_service_that_overload_has_broken_is_replaced(project):
    project.write("server.py", FRAGILE)
    project.deploy(ONE + ASK + "files: [server.py]\nservice: $CLUSTERBENCH_PYTHON server.py $CLUSTERBENCH_PORT")
    assert found(project, "clients") == [("12",)]
    confirming = [
        each.counted.service
        for each in clusterbench.load(project.run).findings.collected.measurements
        if each.purpose == "confirm"
    ]
    assert len(confirming) == 9 and len(set(confirming)) == 3


def test_a_constraint_gives_each_problem_its_own_range(project):
    project.deploy(LINE + "    constraints: ['clients % 8 == 0', 'clients * speed <= 1300']")
    assert found(project, "clients", "limited_by") == [("24", "p99"), ("32", "range")]


def test_references_compare_and_history_follow_the_load(project, tmp_path):
    config, reports = ONE + "command: echo p99 $(( {{ clients }} * $(cat @HERE@/cost) ))\n", {}
    config += "references: [{metric: clients, value: 40, tolerance: 10%}]"
    for night, cost in enumerate([3, 3, 3, 3, 3, 6, 6, 6, 200]):
        project.write("cost", str(cost))
        output = project.deploy(config, "--fresh", status=0 if cost == 3 else 3)
        assert ("1 reference check passed" in output) == (cost == 3)
        reports[night] = shutil.copytree(project.run / "Results/Final", tmp_path / f"night{night}")
    assert [clusterbench.compare(reports[0], reports[new]).exit_status for new in (1, 5, 8)] == [0, 3, 3]
    assert clusterbench.compare(reports[5], reports[0]).exit_status == 0  # though p99 is no lower
    history = clusterbench.history([reports[night] for night in range(8)])
    assert history.exit_status == 3 and "clients" in history.verdict


def test_in_a_suite_only_the_other_benchmarks_failures_count(project):
    suite = "benchmarks:\n  other: {command: 'exit 1', retries: 0}\n  load:\n    command: (( {{ n }} < 3 ))\n"
    output = project.deploy(suite + "    params: {n: [1, 2, 4]}\n    capacity: n\n    timeout: 20", status=1)
    assert "succeeded; 1 failed." in output and "Capacity of load: up to n=2" in output


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        ("capacity=client", "unknown parameter 'client'; did you mean 'clients'"),
        ("params.clients=[1k, 2k]", "clients can be '1k'"),
        ("repeats=3", "remove `repeats`"),
        ("compare={speed: 20}", "remove `compare`"),
        ("tune={budget: 3}", "remove `tune`"),
        ("each_node=true", "capacity chooses them"),
        ("metrics.p99.max=none", "no limit to meet"),
    ],
)
def test_what_cannot_be_searched_is_refused(project, edit, complaint):
    assert complaint in " ".join(project.deploy(LINE, "--set", edit, status=2).split())
