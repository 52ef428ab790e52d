"""The soak's checks pass a sound run, and each of them fails on a real run whose ledger or reports are doctored."""

import json
from copy import deepcopy
from dataclasses import replace

import pytest

from tests.project import COMPLETE, Project
from tests.soak.benchmarks import config_for
from tests.soak.checks import Evidence, Suspension, excuse, violations

DIED = "its worker or node died under it 3 times (on node2)"


@pytest.fixture(scope="module")
def sound_runs(tmp_path_factory):
    def run(kind):
        project = Project(tmp_path_factory.mktemp("soak"))
        config = config_for(kind, project.folder / "ledger", pause=0, is_flaky=False)
        project.deploy(project.write("bench.yaml", json.dumps(config)).name, status=COMPLETE)
        return Evidence.read(config, project.folder / "ledger", project.run / "Results/Final")

    return {kind: run(kind) for kind in ("fixed comparison", "auto", "tune")}


@pytest.fixture
def fixed(sound_runs):
    return deepcopy(sound_runs["fixed comparison"])


def failing_checks(evidence):
    return {text.partition(":")[0] for text in violations(evidence)}


def forget(evidence, is_chosen):
    """As if these rows had never been planned, executed or summarised."""
    for row in list(filter(is_chosen, evidence.results)):
        evidence.results.remove(row)
        del evidence.executions[float(row["took"])]


def first_pair(evidence):
    return list(evidence.executions.values())[:2]


def execute_before(evidence, later, *executions):
    ledger = list(evidence.executions.values())
    ledger[ledger.index(later) : ledger.index(later)] = executions
    evidence.executions = {execution.value: execution for execution in ledger}


def test_sound_runs_pass(sound_runs):
    for evidence in sound_runs.values():
        assert len(evidence.passed) == len(evidence.executions) > 40 and not violations(evidence)


@pytest.mark.parametrize("kind", ["fixed comparison", "auto", "tune"])
def test_an_execution_without_a_row_is_lost(sound_runs, kind):
    evidence = deepcopy(sound_runs[kind])
    evidence.results.pop()
    assert "lost" in failing_checks(evidence)


@pytest.mark.parametrize("kind", ["fixed comparison", "auto"])
def test_a_repeat_that_was_never_made_is_lost(sound_runs, kind):
    evidence = deepcopy(sound_runs[kind])
    forget(evidence, lambda row: row["repeat"] == "3")
    assert "lost" in failing_checks(evidence)


def test_a_search_without_a_winner_or_short_of_its_budget_is_lost(sound_runs):
    assert failing_checks(replace(sound_runs["tune"], best=[])) == {"lost"}
    evidence = deepcopy(sound_runs["tune"])
    forget(evidence, lambda row: row["variant"] == "5")
    assert "lost" in failing_checks(evidence)


@pytest.mark.parametrize(
    ("status", "reason"), [("missing", "never ran"), ("failed", "command exited with status 1"), ("missing", DIED)]
)
def test_a_row_without_a_value_is_lost_if_the_ledger_shows_no_cause(fixed, status, reason):
    fixed.results[0].update(status=status, reason=reason, took="")
    assert "lost" in failing_checks(fixed)


def test_giving_up_is_excused_only_after_executions_that_were_cut_off(fixed):
    row = fixed.results[0]
    execution = fixed.execution_of(row)
    row.update(status="failed", reason=DIED, took="")
    assert not excuse(fixed, row)
    execute_before(fixed, execution, replace(execution, value=1, outcome="cut off"))
    assert excuse(fixed, row) == "given up, as its worker or node died under it"


@pytest.mark.parametrize("retries", [["failed"], ["cut off", "cut off"]])
def test_a_failure_is_excused_only_if_it_was_retried(fixed, retries):
    row = fixed.results[0]
    execution = fixed.execution_of(row)
    execution.outcome = "failed"
    row.update(status="failed", reason="command exited with status 1", took="")
    assert not excuse(fixed, row)
    for value, outcome in enumerate(retries):
        execute_before(fixed, execution, replace(execution, value=value, outcome=outcome))
    assert excuse(fixed, row)


def test_a_value_that_nothing_printed_is_invented(fixed):
    fixed.results[0]["took"] = "110.5"
    assert "invented" in failing_checks(fixed)


def test_the_value_of_another_repeat_is_invented(fixed):
    one, other = fixed.results[:2]
    one["took"], other["took"] = other["took"], one["took"]
    assert failing_checks(fixed) == {"invented"}


@pytest.mark.parametrize("outcome", ["failed", "cut off"])
def test_the_value_of_an_execution_that_did_not_pass_is_invented(fixed, outcome):
    first_pair(fixed)[0].outcome = outcome
    assert failing_checks(fixed) == {"invented"}


def test_a_second_row_or_a_further_sample_is_counted_twice(fixed):
    assert "counted twice" in failing_checks(replace(fixed, results=[*fixed.results, fixed.results[0]], summary=[]))
    next(row for row in fixed.summary if row["metric"] == "took")["samples"] = "9"
    assert failing_checks(fixed) == {"counted twice"}


def test_a_pair_from_two_workers_is_split(fixed):
    first_pair(fixed)[1].worker += "1"
    assert failing_checks(fixed) == {"split groups"}


def test_a_pair_from_two_attempts_of_one_worker_is_split(fixed):
    first, second = first_pair(fixed)
    around = deepcopy(fixed)
    execute_before(around, second, replace(second, value=1), replace(first, value=2))
    execute_before(fixed, first, replace(second, value=1))  # so `first` ends one attempt, and `second` begins the next
    assert failing_checks(around) == failing_checks(fixed) == {"split groups"}


def test_seconds_that_include_a_suspension_are_spoilt(fixed):
    execution = first_pair(fixed)[0]
    fixed.suspensions = [Suspension(execution.job, execution.began + 1e-5)]
    assert failing_checks(fixed) == {"spoilt timings"}
