"""What the report says of fabrics with known faults."""

from dataclasses import replace

import pytest

from clusterbench.findings.files import write_reports
from clusterbench.findings.tables import tables
from clusterbench.questions.fabric.strategy import Pairs
from clusterbench.report.formats.json_file import read_json
from clusterbench.run_results.model import Metric, Node
from tests.questions.fabrics import RATE, Simulation, pairing, with_leaves

LINK = "n001", "n002"
TREE = [["s0", "left", "spine"], ["s1", "left", "spine"], ["s2", "right", "spine"]]  # only s2's pairs cross the spine
LOPSIDED = replace(pairing(9), switches={node: TREE[place // 3] for place, node in enumerate(pairing(9).nodes)})


def steady(fabric, speeds=None, **options):
    return Simulation(fabric, speeds or {}, **{"noise": 0.005, "dips": 0, **options})


def links(findings):
    header, *rows = tables(findings)["links"]
    return {(row[0], row[1]): dict(zip(header, row, strict=True)) for row in rows}


@pytest.mark.parametrize("metric", [RATE, Metric("latency", "us", "lower")])
def test_a_node_a_link_and_a_switch_are_told_apart(metric, tmp_path):
    speeds = {"n009": 0.8, LINK: 0.6, "s3": 0.7}
    findings = steady(pairing(16, 4, "all"), speeds, metric=metric).run().findings()
    assert (
        "a bad node: n009 (20% slower); a bad switch: s3 (30% slower); a bad link: between n001 and n002"
        in findings.verdict
    )
    assert findings.suspects == ["n009", "n012", "n013", "n014", "n015"] and findings.exit_status == 3
    rows = links(findings)
    shown = [
        (rows[pair]["verdict"], rows[pair]["cause"])
        for pair in [LINK, ("n000", "n009"), ("n000", "n012"), ("n012", "n013")]
    ]
    assert shown == [("slow", "link"), ("slow", "node"), ("slow", "switch"), ("ok", "")]
    assert rows[LINK]["score"] == pytest.approx(-0.4, abs=0.02)
    assert [(each.verdict, each.reason) for each in findings.answers["nodes"].result if each.node == "n001"] == [
        ("ok", "bad link to n002")
    ]
    write_reports(findings, tmp_path)
    assert 'type="bad node"' in (junit := (tmp_path / "junit.xml").read_text()) and "n001 and n002" in junit
    stored = read_json(tmp_path / "results.json")
    assert stored.benchmarks == findings.collected.benchmarks and stored.measurements[0].pair


@pytest.mark.parametrize("mode", ["quick", "all"])
@pytest.mark.parametrize("nodes", [3, 4, 5, 9])
def test_one_bad_node_is_found_in_a_small_cluster(nodes, mode):
    for bad in pairing(nodes).nodes:
        simulation = steady(pairing(nodes, mode=mode), {bad: 0.8}).run()
        assert simulation.culprits() == {bad}


def test_a_node_that_fails_with_every_partner_is_excluded_and_its_partners_are_not():
    findings = steady(pairing(8), {"n003": None}).run().findings()
    assert findings.suspects == ["n003"] and findings.exit_status == 1
    assert [each.node for each in findings.answers["nodes"].result if each.verdict != "ok"] == ["n003"]
    assert "a bad node: n003 (fails)" in findings.verdict


def test_a_benchmark_that_fails_everywhere_accuses_nothing_and_is_not_retested():
    fabric = pairing(6, mode="all")
    simulation = steady(fabric, dict.fromkeys(fabric.nodes)).run()
    findings = simulation.findings()
    assert len(simulation.planned) == 15 and not findings.suspects and findings.exit_status == 1
    assert "All 15 pairs are bad" in findings.verdict


def test_a_suspect_is_not_blamed_before_its_retests_and_is_cleared_by_them():
    simulation = steady(pairing(6, mode="all"), {LINK: 0.5, "n005": 0.5})
    simulation.step(Pairs(simulation.pairing, [[{}]], "0", dict))
    findings = simulation.findings()
    assert not findings.suspects and links(findings)[LINK]["verdict"] == "untested"
    assert "Still to be measured again: node n005, link n001 and n002" in findings.verdict
    assert findings.exit_status == 1
    simulation.speeds = {}
    findings = simulation.run().findings()
    assert findings.exit_status == 0 and findings.verdict == "No bad node, link or switch in 15 pairs."
    assert links(findings)[LINK]["reason"] == "1 of 2 readings were bad"


def test_a_node_that_left_halfway_is_untested_and_its_partners_are_not():
    simulation = steady(pairing(6, mode="all")).run(absent=["n002"])
    simulation.planned = [*steady(simulation.pairing).run().planned[:6], *simulation.planned[6:]]
    doubted = [
        (each.node, each.verdict, each.reason[:20])
        for each in simulation.findings().answers["nodes"].result
        if each.verdict != "ok"
    ]
    assert doubted == [("n002", "untested", "3 of 5 pairs missing")]


def test_a_leaf_whose_nodes_are_all_slow_is_one_bad_switch():
    fabric = pairing(16, 4)
    assert steady(fabric, dict.fromkeys(fabric.nodes[4:8], 0.7)).run().culprits() == {"s1"}


@pytest.mark.parametrize("mode", ["quick", "all"])
def test_busy_uplinks_are_no_fault_and_hide_no_slow_node(mode):
    assert steady(pairing(24, 4, mode), {"n009": 0.8}, across=0.5).run().culprits() == {"n009"}


def test_noise_alone_seldom_gets_a_small_cluster_blamed():
    assert (
        sum(bool(Simulation(pairing(4, mode="all"), seed=seed, noise=0.1).run().culprits()) for seed in range(200)) <= 4
    )


def test_unlike_hardware_is_no_fault():
    fabric = pairing(12, mode="all")
    hardware = {node: Node("old" if node < "n004" else "new") for node in fabric.nodes}
    speeds = dict.fromkeys(fabric.nodes[:4], 0.4) | {"n009": 0.8}
    assert steady(fabric, speeds, hardware=hardware).run().culprits() == {"n009"}


def test_a_limit_finds_what_comparing_cannot():
    limited = steady(pairing(8, 2, "all"), across=0.5, metric=replace(RATE, min=90)).run().findings()
    assert limited.exit_status == 3 and sum(row["verdict"] == "slow" for row in links(limited).values()) == 16


@pytest.mark.parametrize(
    ("simulation", "said"),
    [
        (steady(pairing(2), {"n000": 0.1}), "2 nodes are too few to tell a bad node or link"),
        (steady(pairing(8, 2), {"s1": 0.5}), "slow uplinks of s[0-1] would go unnoticed"),
        (steady(LOPSIDED, {"s2": 0.5}), "slow uplinks of s2 would go unnoticed"),
        (steady(pairing(12, mode="all"), dict.fromkeys(pairing(7).nodes, 0.7)), "10 of 66 pairs are over 5% ahead"),
        (steady(pairing(12), noise=0.15), "like pairs vary too much to call that slow"),
        (steady(pairing(8)), "knows no topology"),
        (steady(pairing(8)), "quick cannot see a fault of one pair or route among the other 20"),
        (steady(pairing(8), metric=Metric("rate")), "set 'better: higher' or 'better: lower'"),
        (steady(pairing(8), hardware={"n002": Node("odd")}), "no other node has the hardware of n002"),
    ],
)
def test_it_says_what_it_cannot_see(simulation, said):
    findings = simulation.run().findings()
    assert said in " ".join([findings.verdict, *findings.warnings]) and findings.exit_status == 0


@pytest.mark.parametrize("sizes", [(2, 2, 2), (16, 4, 4), (8, 8, 8, 1)], ids=str)
def test_a_sound_fabric_of_three_leaves_or_more_gets_no_warning(sizes):
    findings = steady(with_leaves(sizes)).run().findings()
    assert findings.verdict.startswith("No bad node") and not findings.warnings


def test_retests_do_not_pull_the_summary_down():
    simulation = steady(pairing(6, mode="all"), {"n001": 0.5}).run()
    (summary,) = simulation.findings().evidence.summaries
    assert len(simulation.planned) > len(summary.series.values) == 15
