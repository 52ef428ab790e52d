"""A bare number in a config never follows whatever unit the program happens to print."""

import json

import pytest

from clusterbench.config.keys.metrics import MetricRule
from clusterbench.run_results.metrics.rules import Rules
from tests.analysis.runs import attempt
from tests.run_results.metrics.saved_output import read

TOOK = {"regex": "took (.+)"}


@pytest.mark.parametrize(
    ("metrics", "output"),
    [
        ({"t": TOOK | {"max": 500}}, "took 1.2 s"),
        ({"t": TOOK | {"min": 0}}, "took 2m3s"),
        ({"t": {"regex": r"took (\S+) s", "max": 500, "optional": True}}, "took 1.2 s"),
        ({"t": TOOK | {"max": 500, "unit": "ticks"}}, "took 1.2 s"),
        ({"t": TOOK, "rate": {"formula": "1000 / t", "optional": True}}, "took 1.2 s"),
        ({"t": {"json": "t", "unit_from": "u", "max": 500}}, '{"t": 1.2, "u": "s"}'),
        ({"t": {"section": r"in (?P<unit>\w+)", "regex": r"^(?P<n>\d) (?P<value>\S+)", "max": 500}}, "in s\n8 1.2"),
    ],
)
def test_a_limit_or_formula_on_a_printed_unit_asks_for_the_unit(metrics, output):
    outcome = read({"metrics": metrics}, output)
    assert (outcome.status, outcome.values) == ("no_metric", {})
    assert "`unit: s`" in outcome.messages


@pytest.mark.parametrize(
    ("fields", "printed", "number"),
    [
        ({"max": 500}, "400", 400),
        ({"max": 500}, "97%", 97),
        ({"max": 500}, "0.4k", 400),
        ({"max": 500}, "400 widgets", 400),
        ({"max": "500ms"}, "1.2 s", 1200),
        ({"max": 500, "unit": "ms"}, "1.2 s", 1200),
        ({"max": 500, "printed_in": "ms"}, "400", 400),
        ({"max": 500, "printed_in": "ms"}, "1.2 s", 1200),
    ],
)
def test_a_number_whose_meaning_is_fixed_needs_no_more(fields, printed, number):
    metrics = {"t": {"regex": r"took (\S+)", **fields}, "twice": {"formula": "2 * t"}}
    outcome = read({"metrics": metrics}, f"took {printed}")
    assert (outcome.status, outcome.values) == ("ok", {"t": number, "twice": 2 * number})


@pytest.mark.parametrize(("regex", "number"), [("took (.+)", 1.2), (r"took (\d+)", 1)])
def test_rules_that_an_earlier_release_stored_keep_their_verdicts(regex, number):
    stored = {"regex": regex, "max": 500.0}
    assert MetricRule(regex=regex, max="500").stored("t") == stored | {"strict": True}
    status, _, values = Rules({"metrics": {"t": stored}}, {}).judge(attempt(seconds=1.0), lambda _: "took 1.2 s", {})
    assert (status, values[1].value, values[1].metric.unit_may_change) == ("ok", number, False)


CONFIG = """
    command: echo ran >>@HERE@/ran; echo took 1.2 s
    repeats: 2
    metrics: {t: {regex: 'took (.+)', better: lower}}
"""


@pytest.mark.parametrize("use", ["metrics.t.max=500", "references={metric: t, value: 400}"])
def test_adding_the_unit_measures_nothing_again(project, use):
    assert "`unit: s`" in " ".join(project.deploy(CONFIG, "--set", use, status=1).split())
    project.deploy(CONFIG, "--set", use, "--set", "metrics.t.unit=ms", status=3)
    assert (project.column("t"), len(project.lines("ran"))) == (["1200.0"] * 2, 2)


def test_only_a_bare_reference_that_applies_needs_the_unit(project):
    references = [{"metric": "t", "value": 400}, {"metric": "t", "value": "1200ms"}]
    project.deploy(f"{CONFIG}    references: {json.dumps(references)}")
    assert project.column("verdict", "references") == ["ok"]
