from dataclasses import replace

from clusterbench.findings.run import analyse
from clusterbench.findings.two_runs import contrast
from tests.analysis.runs import RATE, ab_run, pairs, repeats, run


def test_the_verdict_says_what_is_worse_than_what_and_where():
    measurements = [each for n, new in enumerate([100, 80, 90, 110]) for each in pairs([100] * 9, [new] * 9, n=n)]
    assert analyse(ab_run(measurements)).verdict == (
        "new is worse than old in 2 of 4 comparisons: rate -20.0% at n=1, rate -10.0% at n=2. "
        "The rest: 1 better, 1 same."
    )


def test_of_several_variants_only_the_worse_are_accused():
    builds = {"old": 100, "a": 90, "b": 120, "c": 50}
    measurements = [each for build, value in builds.items() for each in repeats([value] * 9, build=build)]
    assert analyse(ab_run(measurements)).verdict.startswith(
        "build=a, build=c are worse than old in 2 of 3 comparisons: rate -50.0% at build=c, rate -10.0% at"
    )


def test_two_runs_are_named_by_what_tells_their_addresses_apart():
    found = contrast(run(repeats([100, 101] * 3)), run(repeats([50, 51] * 3)))
    addresses = ("/nfs/monday/Results/Final", "/nfs/friday/Results/Final")
    assert replace(found, addresses=addresses).verdict.startswith("friday is worse than monday: rate -49")
    assert replace(found, addresses=("a", "a")).verdict.startswith("NEW is worse than BASE")


def test_a_limit_is_reported_only_where_it_is_newly_missed():
    limited = replace(RATE, min=100)

    def measure(*values):
        return run([each for n, value in enumerate(values) for each in repeats([value] * 6, limited, n=n)])

    found = contrast(measure(100.5, 90, 99.9), measure(99.5, 90, 100.1))
    assert "1 limit newly missed: rate in bench (n=0), where 99.5 is below the minimum of 100 GB/s." in found.verdict
    assert found.exit_status == 0
