from dataclasses import replace

from clusterbench.findings.two_runs import contrast
from tests.analysis.runs import RATE, XEON, repeats, run, unmeasured

VALUES = [100, 100.3, 99.8, 100.1, 99.9, 100.2]


def at(factor, metric=RATE, **where):
    return repeats([value * factor for value in VALUES], metric, **where)


def rates(found):
    return [each.verdict for each in found.comparisons if each.series.metric.name == "rate"]


def test_shared_points_get_verdicts_and_the_others_are_listed():
    found = contrast(run([*at(1, n=1), *at(1, n=2), *at(1, n=3)]), run([*at(0.9, n=2), *at(1, n=3), *at(1, n=4)]))
    assert (rates(found), found.exit_status, found.warnings) == (["worse", "same"], 3, [])
    assert {each.parameters["n"] for each in found.only_base} == {"1"}
    assert {each.parameters["n"] for each in found.only_new} == {"4"}


def test_the_order_of_parameters_and_a_lone_benchmarks_name_do_not_matter():
    assert rates(contrast(run(at(1, benchmark="old", a=1, b=2)), run(at(1.1, benchmark="new", b=2, a=1)))) == ["better"]


def test_units_of_one_kind_are_converted_and_others_are_not_compared():
    assert rates(contrast(run(at(1)), run(at(1000, replace(RATE, unit="MB/s"))))) == ["same"]
    for unit in ("ms", ""):
        found = contrast(run(at(1, replace(RATE, unit=unit)), has_printed_units=True), run(at(1)))
        assert not rates(found)
        assert [each.metric.unit for each in (*found.only_base, *found.only_new)] == [unit, "GB/s"]


def test_a_report_from_before_units_were_read_still_gates():
    found = contrast(run(at(1, replace(RATE, unit=""))), run(at(0.9)))
    assert (rates(found), found.exit_status) == (["worse"], 3)
    assert "taken to be in GB/s" in found.warnings[0]


def test_other_nodes_are_called_a_confound_and_all_differences_are_listed():
    new = [replace(each, image="sha256:b") for each in at(0.9, node="n2")]
    found = contrast(run(at(1, node="n1")), run(new, nodes={"n2": replace(XEON, cpu="EPYC", kernel="6.8")}))
    assert [each.what for each in found.differences] == ["nodes", "CPU", "kernel", "image"]
    assert "confounded" in found.warnings[0] and "nodes differ" in found.verdict


def test_points_that_swapped_nodes_are_confounded_too():
    base, new = (run([*at(1, n=1, node=one), *at(1, n=2, node=two)]) for one, two in ("ab", "ba"))
    assert contrast(base, new).confounded


def test_reused_measurements_are_not_evidence():
    same = run(at(1))
    assert "--fresh" in contrast(same, same).warnings[0]


def test_a_failure_or_nothing_in_common_is_never_a_pass():
    assert contrast(run(at(1, n=1)), run(at(1, n=2))).exit_status == 1
    found = contrast(run(at(1, n=1)), run([unmeasured(n=1)]))
    assert found.exit_status == 1 and "NEW is incomplete: 1 failed" in found.verdict


def test_three_samples_a_side_get_no_verdict():
    found = contrast(run(at(1)[:3]), run(at(0.5)[:3]))
    assert (rates(found), found.exit_status) == (["inconclusive"], 1)
    assert "'repeats' to 4" in found.warnings[0]


def test_the_minimum_effect_comes_from_the_new_config_unless_given():
    base, new = run(at(1)), run(at(0.95), provenance={"config": {"min_effect": "10%"}})
    assert (rates(contrast(base, new)), rates(contrast(base, new, min_effect=0.01))) == (["same"], ["worse"])
