"""`max_node_hours`, and what `status` and `--dry-run` say of cost."""

import re

import pytest

SWEEP = "command: sleep 0.25\nparams: {n: [1, 2, 3, 4]}\nrepeats: 10\n"


def test_a_spent_budget_stops_the_run_with_every_point_begun_and_more_goes_on(project):
    output = " ".join(project.deploy(SWEEP + "max_node_hours: 0.0014", status=1).split())
    assert "max_node_hours is spent" in output and "Incomplete" in output
    done = [row for row in project.table() if row["status"] == "ok"]
    assert {row["n"] for row in done if row["repeat"] == "0"} == set("1234") and len(done) <= 20
    assert max(int(row["repeat"]) for row in done) < 8
    status = project.status()
    assert status["node_hours"] <= 0.0014 + 2 / 3600 and status["node_hours_left"] > 20 * 0.25 / 3600
    records = len(project.records())
    assert "is spent" in project.clusterbench("run", project.run, status=1) and len(project.records()) == records
    advised = float(re.search(r"--set max_node_hours=([\d.]+)", output)[1])
    assert f"Reusing {len(done)} " in project.deploy(None, f"--set=max_node_hours={3 * advised}")
    assert project.statuses() == {"ok": 40} and len(project.records("ok")) == 40


def test_every_pool_gets_its_first_repeats_before_any_goes_on(project):
    suite = "benchmarks: {one: {slots: 1}, two: {slots: 2}}\nmax_node_hours: 0.0017"
    project.deploy(SWEEP + suite, status=1)
    assert [row["status"] for row in project.table() if row["repeat"] == "0"] == ["ok"] * 8
    project.deploy(None, "--set=max_node_hours=1", "--set=repeats=3")
    assert project.statuses() == {"ok": 24}


def test_it_counts_what_was_used_without_it_and_a_fresh_run_starts_at_nothing(project):
    project.deploy("command: sleep 4")
    assert "is spent" in project.deploy(None, "--set=repeats=2", "--set=max_node_hours=0.001", status=1)
    project.deploy("command: 'true'\nmax_node_hours: 0.001", "--fresh")


def test_it_ends_a_setup_that_hangs_and_a_steered_run(project):
    assert "is spent" in project.deploy("command: 'true'\nsetup: sleep 4\nmax_node_hours: 0.0006", status=1)
    config = "command: sleep 0.1$RANDOM\nrepeats: {precision: 0.001%}\nmax_node_hours: 0.0012"
    assert "is spent" in project.deploy(config, "--fresh", status=1)
    assert project.status()["node_hours"] < 0.0012 + 2 / 3600


def test_a_dry_run_estimates_from_earlier_results(project):
    config = "command: sleep {{ pause }}\nparams: {pause: [0.05, 0.5]}\nrepeats: 2"
    assert "About" not in project.deploy(config, "--dry-run")
    project.deploy()
    used = project.status()["node_hours"]
    assert re.search(r"Used [\d.]+ node-hours\.", project.clusterbench("status", project.run))

    def estimate(*flags):
        return float(re.search(r"About ([\d.]+) node-hours", project.deploy(None, "--dry-run", *flags))[1])

    assert estimate("--set=repeats=22") == pytest.approx(10 * used, rel=0.02)
    assert 0.6 * used < estimate("--set=env.OTHER=1", "--where=pause=0.5") < used


@pytest.mark.parametrize("value", ["0", "-1", "2h", "lots"])
def test_it_is_a_plain_number(project, value):
    assert "not a number of node-hours" in project.deploy(f"command: 'true'\nmax_node_hours: {value}", status=2)
