"""`needs` orders a suite, and `after` follows each measurement."""

import pytest

from tests.lab import wait_until

SUITE = """
    workers: 2
    retries: 0
    benchmarks:
      tidy: {command: 'echo tidy >>@HERE@/order; rm @HERE@/data', needs: read}
      read:
        command: echo read >>@HERE@/order; cat @HERE@/data; sleep 0.{{ n }}; test ! -e @HERE@/broken
        params: {n: [1, 2]}
        needs: [write]
        tags: reading
      write: {command: 'sleep 0.3; echo 1 >@HERE@/data; echo write >>@HERE@/order', repeats: 2}
"""
WHOLE = ["write", "write", "read", "read", "tidy"]


def test_each_starts_once_what_it_needs_has_passed(project):
    project.deploy(SUITE)
    assert project.lines("order") == WHOLE and project.statuses() == {"ok": 5}


def test_a_failure_holds_back_what_needs_it_and_a_retry_starts_from_the_beginning(project):
    project.write("broken", "")
    assert "not run, since it needs read, which has failed" in " ".join(project.deploy(SUITE, status=1).split())
    assert project.table()[-1]["reason"] == "never ran: it needs read, which has failed"
    project.clusterbench("run", project.run, status=1)
    assert project.lines("order") == WHOLE[:-1]
    (project.folder / "broken").unlink()
    assert "Measuring 2 again, since read needs them" in project.deploy(None, "--retry-failed")
    assert project.lines("order")[4:] == WHOLE and project.statuses() == {"ok": 5}


def test_a_choice_brings_what_it_needs_and_a_later_deploy_runs_that_again(project):
    project.deploy(SUITE, "--tag=reading", "--where=n=1")
    assert project.lines("order") == ["write", "write", "read"]
    project.deploy()
    assert project.lines("order")[3:] == WHOLE
    project.deploy(SUITE.replace("[1, 2]", "[1, 2, 3]"))
    assert project.lines("order")[8:] == ["write", "write", "read", "read", "read", "tidy"]


def test_a_change_in_what_is_needed_measures_anew_and_one_elsewhere_does_not(project):
    project.deploy(SUITE)
    project.deploy(SUITE + "      other: {command: 'true'}")
    assert project.lines("order") == WHOLE
    project.deploy(SUITE.replace("echo 1", "echo 2"))
    assert project.lines("order") == WHOLE * 2


def test_it_holds_when_detached_and_for_steered_benchmarks(project):
    steered = "--set=benchmarks.write.repeats={max: 7}", "--set=benchmarks.read.repeats={max: 7}"
    project.deploy(SUITE, "--detach", *steered)
    wait_until(lambda: "tidy" in project.lines("order"), 90)
    assert project.lines("order") == ["write"] * 7 + ["read"] * 14 + ["tidy"]


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [("tidy", "circle (tidy, which needs read, which needs write, which needs tidy)"), ("reed", "did you mean 'read'")],
)
def test_a_circle_or_a_stranger_is_refused(project, edit, complaint):
    assert complaint in " ".join(project.deploy(SUITE, f"--set=benchmarks.write.needs={edit}", status=2).split())


def test_after_runs_however_the_measurement_ends_and_may_write_its_result(project):
    project.deploy(
        """
        before: test {{ end }} != before
        command: case {{ end }} in fails) exit 7 ;; hangs) sleep 60 ;; esac; echo 5 >raw
        after: echo {{ end }} >>@HERE@/cleaned; test {{ end }} != after; sleep 0.7; echo size $(cat raw) >out
        params: {end: [passes, fails, hangs, before, after]}
        timeout: 2
        retries: 0
        metrics: {size: {regex: 'size (\\d)', file: out}}
        """,
        status=1,
    )
    assert sorted(project.lines("cleaned")) == ["after", "before", "fails", "hangs", "passes"]
    passes, fails, hangs, before, after = project.table()
    assert passes["size"] == "5.0" and float(passes["seconds"]) < 0.6
    assert "7" in fails["reason"] and hangs["status"] == "timeout"
    assert before["reason"].startswith("before") and after["reason"].startswith("after")


def test_after_has_the_timeout_and_runs_on_a_cancel(project):
    assert "after timed out" in project.deploy("command: 'true'\nafter: sleep 60\ntimeout: 0.5\nretries: 0", status=1)
    project.deploy("command: touch @HERE@/began; sleep 60\nafter: sleep 1; touch @HERE@/cleaned", "--detach")
    wait_until((project.folder / "began").exists)
    project.clusterbench("cancel", project.run)
    assert (project.folder / "cleaned").exists()


def test_failures_that_are_expected_hold_nothing_back(project):
    config = """
        benchmarks:
          shapes: {command: 'echo too large; (( {{ n }} < 2 ))', params: {n: [1, 2]}, invalid: too large}
          load: {command: '(( {{ n }} < 4 ))', params: {n: [1, 2, 4]}, capacity: n, timeout: 1m, needs: [shapes]}
          tidy: {command: 'echo tidy >>@HERE@/order', needs: [load]}
    """
    project.deploy(config)
    assert project.lines("order") == ["tidy"]


def test_the_estimate_of_a_stopped_run_counts_what_must_run_again(project):
    project.deploy("""
        benchmarks:
          write: {command: sleep 1}
          read: {command: 'true', needs: [write]}
    """)
    project.deploy(None, "--set=benchmarks.read.repeats=2", "--deploy-only")
    assert project.status()["node_hours_left"] * 3600 > 0.9
