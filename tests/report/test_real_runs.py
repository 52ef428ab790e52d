"""From a config to its verdict, on real runs."""

import csv
import json
import shutil

import pytest
from click.testing import CliRunner

import clusterbench
from clusterbench.cli.compare import compare

RATE = "metrics: {rate: {regex: 'rate: (\\S+)', unit: GB/s, better: higher}}\n"
SWEEP = "command: 'echo rate: $((SPEED * {{ n }} + RANDOM %% 5))'\nrepeats: 6\nparams: {n: %s}\nenv: {SPEED: %d}\n"


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def measure(folder, text):
    config = folder.with_suffix(".yaml")
    config.write_text(text + RATE)
    clusterbench.deploy(clusterbench.load_config(config), folder, backend="local")
    clusterbench.run(folder)
    return clusterbench.results(folder)


def command(*arguments):
    return CliRunner().invoke(compare, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(folder))
        measure(folder / "base", SWEEP % ([1, 2], 1000))
        measure(folder / "new", SWEEP % ([2, 3], 900))
    return folder / "base", folder / "new"


def test_a_slower_variant_is_worse(tmp_path):
    config = "command: 'echo rate: $(({{ speed }} + RANDOM % 5))'\nparams: {speed: [1000, 900, 1001]}\n"
    done = measure(tmp_path / "run", config + "compare: {speed: 1000}\nrepeats: 7\n")
    verdicts = {row["speed"]: row["verdict"] for row in rows(done.folder / "comparison.csv") if row["metric"] == "rate"}
    assert (verdicts, done.exit_status) == ({"900": "worse", "1001": "same"}, 3)


def test_compare_finds_a_regression_and_lists_what_differed(runs, tmp_path):
    done = command(*runs, "--output", tmp_path / "out")
    [row] = [row for row in rows(tmp_path / "out/comparison.csv") if row["metric"] == "rate"]
    assert (done.exit_code, row["n"], row["verdict"]) == (3, "2", "worse")
    assert float(row["change"]) == pytest.approx(-0.1, abs=0.005)
    lists = json.loads((tmp_path / "out/comparison.json").read_text())
    assert {each["parameters"]["n"] for each in lists["only_new"]} == {"3"}
    assert {"what": "config.env.SPEED", "base": "1000", "new": "900"} in lists["differences"]
    assert done.output.startswith(f"BASE: {runs[0]}, 12 measurements") and f"\nNEW: {runs[1]}, " in done.output
    assert "config.env.SPEED\n  - 1000\n  + 900\n" in done.output
    assert "In one run only" in done.output
    assert "new is worse than base: " in (tmp_path / "out/report.html").read_text()


def test_downloaded_reports_compare_as_their_runs_do(runs, tmp_path):
    base = shutil.copytree(runs[0] / "Results/Final", tmp_path / "base")
    new = shutil.copy(runs[1] / "Results/Final/results.json", tmp_path / "nightly.json")
    downloaded, direct = (command(*each).output.partition("Comparison\n")[2] for each in ((base, new), runs))
    assert "nightly.json is worse than base" in downloaded
    assert downloaded.replace("nightly.json", "new") == direct


def test_the_minimum_effect_is_an_option(runs):
    assert command(*runs, "--min-effect", "20%").exit_code == 0
    refused = command(*runs, "--min-effect", "5")
    assert refused.exit_code == 2 and "such as 2%" in refused.output


def test_compare_refuses_what_is_no_run_and_spares_a_runs_report(runs, tmp_path):
    with pytest.raises(clusterbench.UsageError, match="not a run directory"):
        command(runs[0], tmp_path)
    with pytest.raises(clusterbench.UsageError, match="would overwrite"):
        command(*runs, "--output", runs[0] / "Results/Final")


@pytest.mark.cluster
def test_a_command_that_is_slower_on_one_node_gets_that_node_named(lab):
    folder = lab.folder()
    slower = "command: 'if [ $(hostname) = node3 ]; then echo rate: 900; else echo rate: $((1000 + RANDOM % 9)); fi'\n"
    (folder / "accept.yaml").write_text(slower + RATE + "each_node: true\nrepeats: 2\n")
    output = lab.clusterbench("deploy", folder / "accept.yaml", folder / "run", status=3)
    verdicts = {row["node"]: row["verdict"] for row in rows(folder / "run/Results/Final/nodes.csv")}
    assert verdicts == {"node1": "ok", "node2": "ok", "node3": "slow", "node4": "ok"}
    assert "--exclude=node3\n" in output
