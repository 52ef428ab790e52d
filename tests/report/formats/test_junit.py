"""junit.xml is valid, and is red exactly when the run is."""

from dataclasses import replace
from importlib.metadata import distribution

import pytest
from lxml import etree

from clusterbench.config.stored_reference import Reference
from clusterbench.findings.files import write_reports
from clusterbench.findings.run import analyse
from tests.analysis.runs import RATE, ab_run, measured, pairs, repeats, run, unmeasured, with_retests

SCHEMA = etree.XMLSchema(file=str(distribution("reframe-hpc").locate_file("reframe/schemas/junit.xsd")))  # Ant's
STEADY = [100, 101, 99, 100.5, 99.5, 100.2, 99.8, 100.1]


def cases(path):
    """By name: the element that says what is wrong, or None."""
    root = etree.parse(path)
    SCHEMA.assertValid(root)
    for suite in root.getroot():
        counts = [len(suite.findall(each)) for each in ("testcase", "*/failure", "*/error", "*/skipped")]
        assert [int(suite.get(each)) for each in ("tests", "failures", "errors", "skipped")] == counts
    return {case.get("name"): next(iter(case), None) for case in root.iter("testcase")}


def fleet():
    speeds = {f"node{number}": 100 + number / 10 for number in range(8)} | {"node3": 70}
    return run(with_retests([measured(speed, node=node, n=1) for node, speed in speeds.items()]), each_node=True)


@pytest.mark.parametrize(
    ("collected", "name", "tag", "words"),
    [
        (run([measured(1, n=0), measured(1, n=1), unmeasured(n=1, log="boom")]), "n=1", "failure", "boom"),
        (run([measured(1, n=0), unmeasured("timeout", n=1)]), "n=1", "failure", "1 of 1 timed out on node1"),
        (run([measured(1, n=0), unmeasured("missing", "never ran", n=1)]), "n=1", "error", "never ran"),
        (ab_run(pairs(STEADY, [0.9 * each for each in STEADY])), "build=new", "failure", "worse beside build=old"),
        (run([measured(9, n=0), measured(1, replace(RATE, min=5), n=1)]), "n=1", "failure", "below the minimum"),
        (run(repeats([1]), references=[Reference("rate", 2, "", 0.1)]), "bench", "failure", "below the reference"),
        (fleet(), "n=1", "failure", "node3: bench rate is"),
    ],
)
def test_whatever_fails_a_run_shows_at_its_point(tmp_path, collected, name, tag, words):
    write_reports(analyse(collected), tmp_path)
    red = {name: each for name, each in cases(tmp_path / "junit.xml").items() if each is not None}
    assert list(red) == [name]
    assert red[name].tag == tag and words in red[name].text


@pytest.mark.parametrize(("fail_on", "is_red"), [("worse", False), ("inconclusive", True)])
def test_an_inconclusive_comparison_fails_only_if_the_run_does(tmp_path, fail_on, is_red):
    write_reports(analyse(ab_run(pairs([1, 2] * 3, [2, 1] * 3)), fail_on), tmp_path)
    assert (cases(tmp_path / "junit.xml")["build=new"] is not None) == is_red


def test_an_invalid_point_is_skipped_but_a_run_of_nothing_else_is_red(tmp_path):
    write_reports(analyse(run([unmeasured("invalid", n=1)])), tmp_path)
    tags = {name: each.tag for name, each in cases(tmp_path / "junit.xml").items()}
    assert tags == {"n=1": "skipped", "the whole run": "failure"}


def test_a_real_run_writes_it_whatever_its_output_holds(project):
    config = r"""
        command: printf 'a\000b \033[31m<&]]> \377\n'; test {{ word }} = good
        params: {word: [good, '<"é">']}
        repeats: 1
    """
    project.deploy(config, "--label", "commit=a<b", "--output", "report", status=1)
    found = cases(project.folder / "report/junit.xml")
    assert found["word=good"] is None
    assert r"a\x00b <&]]>" in found['word=<"é">'].text
