import random
from dataclasses import replace

import pytest

from clusterbench.findings.run import analyse
from clusterbench.run_results.model import SECONDS, Metric, Node
from clusterbench.wording import hostlist
from tests.analysis.runs import RATE, XEON, attempt, measured, run, unmeasured, with_retests


def fleet(values, metric=RATE, **where):
    return [measured(value, metric, node=f"n{index}", **where) for index, value in enumerate(values)]


def judged(measurements, **fields):
    findings = analyse(run(with_retests(measurements), each_node=True, **fields))
    return findings, {each.node: each.verdict for each in findings.answers["nodes"].result if each.verdict != "ok"}


def test_the_worst_benchmark_and_slot_decide_and_are_named():
    noise = random.Random(1)
    findings, bad = judged(
        [
            measured(
                noise.gauss(90 if (node, name, slot) == (3, "b", 5) else 100, 0.5),
                benchmark=name,
                node=f"n{node}",
                slot=slot,
            )
            for name in "abc"
            for node in range(8)
            for slot in range(8)
        ]
    )
    worst = findings.answers["nodes"].result[0]
    assert (bad, worst.benchmark, worst.slot, findings.exit_status) == ({"n3": "slow"}, "b", 5, 3)
    assert worst.worst.speed == pytest.approx(-0.1, abs=0.02)
    assert findings.suspects == ["n3"]


@pytest.mark.parametrize(
    ("values", "metric", "slow"),
    [
        ([100, 100, 100, 100, 100, 96], RATE, []),  # far out, but under the floor
        ([100, 100, 100, 100, 100, 90], RATE, ["n5"]),  # no spread at all
        ([100, 100, 100, 100, 100, 0], RATE, ["n5"]),
        ([100, 100, 100, 100, 100, 150], RATE, []),
        ([1, 1, 1, 1, 1, 1.1], SECONDS, ["n5"]),
        ([1, 1, 1, 1, 1, 0], SECONDS, []),
        ([0, 0, 0, 0, 0, 3], Metric("errors", better="lower"), ["n5"]),
        ([-10, -10, -10, -10, -10, -12], RATE, ["n5"]),
        ([100, 93], RATE, ["n1"]),
        ([100, 100, 120], RATE, []),
    ],
)
def test_who_is_slow(values, metric, slow):
    assert list(judged(fleet(values, metric))[1]) == slow


def test_a_noisy_fleet_accuses_no_one_but_says_why():
    findings, bad = judged(fleet([80, 90, 95, 100, 105, 110, 120]))
    assert not bad
    assert "vary too much" in findings.warnings[0]


def test_without_retests_a_suspect_is_untested_and_no_pass():
    findings = analyse(run(fleet([100, 101, 99, 90]), each_node=True))
    assert findings.answers["nodes"].result[0][:2] == ("n3", "untested")
    assert (findings.exit_status, findings.suspects) == (1, [])
    assert "n3 looked slow" in findings.verdict and "clusterbench run" in findings.verdict


def test_only_like_hardware_is_compared():
    nodes = {f"n{index}": XEON if index < 5 else Node("old", 8) for index in range(8)} | {"n8": Node("odd", 4)}
    findings, bad = judged(fleet([100] * 5 + [50, 50, 40, 1]), nodes=nodes)
    assert bad == {"n7": "slow"}
    assert any("no other node has the hardware of n8" in warning for warning in findings.warnings)


def test_a_slot_that_is_slower_on_every_node_accuses_none_and_hides_none():
    assert judged([*fleet([100] * 5 + [90], slot=0), *fleet([70] * 6, slot=1)])[1] == {"n5": "slow"}


def test_the_slots_of_a_lone_node_meet_each_other():
    findings, bad = judged([measured(90 if slot == 2 else 100, slot=slot) for slot in range(8)])
    assert (bad, findings.answers["nodes"].result[0].slot) == ({"node1": "slow"}, 2)


def test_without_a_direction_no_node_is_called_healthy():
    findings, bad = judged(fleet([100] * 5 + [1], Metric("rate")))
    assert not bad
    assert "could not be compared" in findings.verdict and "cannot gate" in findings.warnings[0]


def test_a_missed_limit_names_the_node_even_when_all_are_alike():
    findings, bad = judged(fleet([100, 100, 98], replace(RATE, min=99)))
    assert (bad, findings.answers["nodes"].result[0].reason) == (
        {"n2": "slow"},
        "rate 98 is below the minimum of 99 GB/s",
    )


def test_failed_nodes_are_suspects_and_untested_ones_are_not():
    findings, bad = judged([*fleet([100] * 5), unmeasured(node="n5"), unmeasured("missing", "down", node="n6")])
    assert (bad, findings.suspects, findings.exit_status) == ({"n5": "failed", "n6": "untested"}, ["n5"], 1)


def test_a_benchmark_that_fails_everywhere_accuses_no_node():
    findings, bad = judged([*fleet([100, 100, 50]), *(unmeasured(benchmark="typo", node=f"n{n}") for n in range(3))])
    assert set(bad.values()) == {"failed"}
    assert findings.suspects == ["n2"]


def test_a_node_whose_work_only_passed_elsewhere_is_named():
    def after_failing_on(node):
        passed = measured(1, node="good")
        return replace(passed, attempts=[attempt("failed", node, "exit status 1"), passed.counted])

    findings = analyse(run([after_failing_on("broken"), after_failing_on("flaky"), measured(1, node="flaky")]))
    assert (findings.suspects, findings.exit_status) == (["broken"], 0)
    assert findings.retried[0].nodes == {"broken", "flaky"}
    assert "2 passed only on retry" in findings.verdict


@pytest.mark.parametrize(
    ("nodes", "text"),
    [
        ("n3 n1 n2 n7", "n[1-3,7]"),
        ("n08 n09 n10 login", "login,n[08-10]"),
        ("n9 n10 n011", "n9,n10,n011"),
        ("r1n1 r1n2 r2n1 gpu-a", "gpu-a,r1n[1-2],r2n1"),
    ],
)
def test_hostlists(nodes, text):
    assert hostlist(nodes.split()) == text
