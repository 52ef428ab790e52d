"""The soak's checks pass a sound run, and each of them fails on a real run whose ledger or reports are doctored."""

import json
from copy import deepcopy
from dataclasses import replace

import pytest

from tests.project import COMPLETE, Project
from tests.soak.benchmarks import config_for
from tests.soak.checks import Evidence, Suspension, excuse, violations
from tests.soak.ledger import read_ledger
from tests.soak.node_seconds import USED, WASTED, Allocation, node_seconds

DIED = "its worker or node died under it 3 times (on node2)"
RANK_BEGAN, RANK_PASSED = "began 110.7 103 1 1 0 b/7/0/0 a,b 1 launch", "passed 110.7 107"


@pytest.fixture(scope="module")
def sound_runs(tmp_path_factory):
    def run(kind):
        project = Project(tmp_path_factory.mktemp("soak"))
        config = config_for(kind, project.folder / "ledger", pause=0, is_flaky=False)
        project.deploy(project.write("bench.yaml", json.dumps(config)).name, status=COMPLETE)
        return Evidence.read(config, project.folder / "ledger", project.run / "Results/Final")

    return {kind: run(kind) for kind in ("fixed comparison", "auto", "tune", "service")}


@pytest.fixture
def fixed(sound_runs):
    return deepcopy(sound_runs["fixed comparison"])


@pytest.fixture
def on_two_nodes(tmp_path):
    """Makes the evidence of one launch. Its report is always the same, and its ledger has the given last lines."""

    def evidence(*lines, **keys):
        config = {"params": {"n": [1], "variant": [1]}, "repeats": 1, **keys}
        first = ["began 110.5 100 1 1 0 a/7/0/0 a,b 0 launch", "passed 110.5 101"]
        (tmp_path / "ledger").write_text("\n".join([*first, *lines]))
        point = {"n": "1", "variant": "1"}
        row = {"repeat": "0", "node": "a", "node_list": "a,b", "slot": "0", "status": "ok", "took": "110.5"}
        summary = {**point, "metric": "took", "samples": "1", "median": "110.5"}
        return Evidence(
            config, read_ledger(tmp_path / "ledger", config), [point | row | {"seconds": "4.01"}], [summary], []
        )

    return evidence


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
    for each in fixed.executions.values():
        each.worker = each.worker.replace("//", "/7/")  # the local backend has no jobs
    fixed.suspensions = [Suspension("7", execution.began + 1e-5)]
    assert failing_checks(fixed) == {"spoilt timings"}


def test_a_suspension_spoils_the_seconds_of_a_container_on_its_nodes(fixed):
    execution = first_pair(fixed)[0]
    assert "spoilt timings" not in failing_checks(replace(fixed, suspensions=[Suspension("7", execution.began + 1e-5)]))
    fixed.suspensions = [Suspension("7", execution.began + 1e-5, tuple(execution.nodes))]
    assert "spoilt timings" not in failing_checks(fixed)  # on time, so it was another job's
    next(row for row in fixed.results if fixed.execution_of(row) is execution)["seconds"] = "1.5"
    assert "spoilt timings" in failing_checks(fixed)


@pytest.mark.parametrize(("error", "failing"), [(0.5, set()), (3, {"wrong seconds"}), (-0.1, {"wrong seconds"})])
def test_seconds_with_a_wait_or_short_of_the_ledgers_are_wrong(fixed, error, failing):
    row = fixed.results[0]
    row["seconds"] = str(fixed.execution_of(row).seconds + error)
    assert failing_checks(fixed) == failing


@pytest.mark.parametrize("seconds", ["1.01", "7.01"], ids=["of the first rank", "of the whole launch"])
def test_seconds_other_than_the_longest_ranks_are_wrong(on_two_nodes, seconds):
    evidence = on_two_nodes(RANK_BEGAN, RANK_PASSED)
    assert not violations(evidence)
    evidence.results[0]["seconds"] = seconds
    assert failing_checks(evidence) == {"wrong seconds"}


@pytest.mark.parametrize(
    "lines",
    [[], [RANK_BEGAN], [RANK_BEGAN, "failed 110.7 107"], [RANK_BEGAN.replace("launch", "other"), RANK_PASSED]],
    ids=["never began", "cut off", "failed", "of another launch"],
)
def test_a_value_is_invented_unless_every_rank_ended_well(on_two_nodes, lines):
    assert "invented" in failing_checks(on_two_nodes(*lines))


def test_a_value_from_other_nodes_is_invented(on_two_nodes):
    evidence = on_two_nodes(RANK_BEGAN, RANK_PASSED)
    evidence.results[0]["node_list"] = "a,c"
    assert failing_checks(evidence) == {"invented"}


def test_a_pair_that_was_never_measured_is_lost(on_two_nodes):
    for nodes, failing in ("a,b", set()), ("a,b,c", {"lost"}):
        evidence = on_two_nodes(RANK_BEGAN, RANK_PASSED, each_pair="all", slurm={"nodelist": nodes})
        assert failing_checks(evidence) == failing


def test_a_node_or_a_slot_that_was_never_measured_is_lost(on_two_nodes):
    for nodes, slots, failing in ("a", 1, set()), ("a,b", 1, {"lost"}), ("a", 2, {"lost"}):
        evidence = on_two_nodes(RANK_BEGAN, RANK_PASSED, each_node=True, slots=slots, slurm={"nodelist": nodes})
        assert failing_checks(evidence) == failing


def test_a_job_holds_its_nodes_for_nothing_while_none_of_its_commands_runs(on_two_nodes):
    (launch,) = on_two_nodes(RANK_BEGAN, RANK_PASSED).executions.values()  # from 100 to 104
    others = [replace(launch, began=102), replace(launch, began=108, seconds=0), replace(launch, began=95, nodes=["c"])]
    held = node_seconds([Allocation(["a", "b"], 90, 110)], [launch, *others], pause=2)
    assert held == {USED: 2 * 7, WASTED: 2 * 13}
