"""`history` on real runs, reports and stored runs, and the manual's nightly job."""

import csv
import json
import os
import re
import subprocess
import tarfile
from dataclasses import replace

import pytest
import yaml

import clusterbench
from tests.analysis.runs import save
from tests.lab import ROOT
from tests.project import COMMAND
from tests.run_history.nights import nights
from tests.sources.origins import Repo


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def reports(folder, runs):
    paths = [folder / f"{number}.json" for number in range(len(runs))]
    for path, run in zip(paths, runs, strict=True):
        save(path, run)
    return paths


@pytest.mark.long
def test_the_manuals_nightly_job_finds_a_step_and_stays_red_until_it_is_accepted(project):
    pipeline, manual = yaml.safe_load((ROOT / "docs/nightly.gitlab-ci.yml").read_text()), ROOT / "docs/nightly.md"
    repo = Repo(project.folder / "checkout")
    (repo.folder / "nightly.yaml").write_text(re.search("```yaml\n(.*?)```", manual.read_text(), re.DOTALL)[1])
    project.write("bin/clusterbench", f'#!/bin/sh\nexec {" ".join(COMMAND)} "$@"', executable=True)
    path = f"{project.folder}/bin:/usr/local/bin:/usr/bin:/bin"

    def job(name, **variables):
        variables = pipeline["variables"] | {"RUN": str(project.run), "PATH": path, "PYTHONPATH": str(ROOT)} | variables
        # This machine may have Slurm, but no cluster.
        script = "\n".join(pipeline[name]["script"]).replace(" --fresh", " --fresh --cluster-backend local")
        done = subprocess.run(
            ["bash", "-ec", script], cwd=repo.folder, env=os.environ | variables, capture_output=True, text=True
        )
        artifacts = pipeline[name]["artifacts"]
        kept = [*artifacts["paths"], *artifacts.get("reports", {}).values()]
        assert all((repo.folder / each).exists() for each in kept), done.stderr
        return done.returncode, done.stdout

    commits = []
    for number, rate in enumerate([100, 100, 100, 90, 90, 90]):
        project.write("checkout/bench", f"#!/bin/sh\necho rate: {rate} # night {number}", executable=True)
        repo.git("add", "bench", "nightly.yaml")
        repo.git("commit", "-m", f"Night {number}")
        commits.append(repo.git("rev-parse", "HEAD"))
        repo.git("tag", "--force", pipeline["variables"]["BASELINE"], commits[0])
        assert job("measure", CI_PIPELINE_ID=str(number))[0] == (0 if rate == 100 else 3)
    status, output = job("history")
    assert status == 3 and "rate -10.0%" in output
    assert (
        f"clusterbench bisect nightly.yaml bisect-{commits[3][:12]} {commits[2][:12]}..{commits[3][:12]} --metric rate"
        in output
    )
    (step,) = (row for row in table(repo.folder / "history/steps.csv") if row["metric"] == "rate")
    assert (step["commit"], step["pipeline"], step["verdict"], float(step["change"])) == (
        commits[3],
        "3",
        "worse",
        -0.1,
    )
    assert job("history", ACCEPTED=re.search("--accept .*", output)[0])[0] == 0


def test_a_run_and_its_reports_count_each_measurement_once_under_its_own_labels(project):
    config = "command: echo {{ n }}\nparams: {n: [1, 2]}\nrepeats: 2\nmetrics: {echoed: '(.)'}"
    project.deploy(config, "--where", "n=1", "--label", "build=a", "--output", "first")
    project.deploy(None, "--label", "build=b", "--output", "second")
    for sources in (["run"], ["second/results.json", "run", "first"]):
        project.clusterbench("history", *sources, "--output", "out")
        rows = [row for row in table(project.folder / "out/history.csv") if row["metric"] == "echoed"]
        seen = sorted((row["n"], row["build"], row["median"], row["samples"]) for row in rows)
        assert seen == [("1", "a", "1.0", "2"), ("2", "b", "2.0", "2")]


def test_a_search_is_followed_by_its_winner(project):
    project.deploy(
        """
        command: echo $(( {{ size }} + {{ tile }} ))
        params: {size: [10], tile: [1, 2, 3]}
        metrics: {cost: {regex: '(\\d+)', better: lower}}
        tune: {metric: cost, per: [size], budget: 3}
        """
    )
    (trend,) = [each for each in clusterbench.history(project.run).trends if each.gates]
    assert (trend.series.parameters, trend.track.medians.tolist()) == ({"size": "10"}, [11])


@pytest.mark.parametrize("version", [1, 2])
def test_stored_runs_and_their_reports_give_the_same_history(tmp_path, version):
    with tarfile.open(ROOT / f"tests/stored_runs/version-{version}.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    runs = [tmp_path / name for name in ("sweep", "nodes", "tensile")]
    found = clusterbench.history(runs, tmp_path / "of-runs")
    clusterbench.history(sorted(tmp_path.glob("**/results.json")), tmp_path / "of-reports")
    assert len(found.runs) == 4
    assert table(tmp_path / "of-runs/history.csv") == table(tmp_path / "of-reports/history.csv") != []


def test_a_label_or_parameter_may_have_the_name_of_a_column(tmp_path):
    runs = [replace(run, labels={"n": "=1+1", "change": "x", "started": "y"}) for run in nights([1] * 4 + [2] * 4)]
    clusterbench.history(reports(tmp_path, runs), tmp_path / "out")
    (step,) = table(tmp_path / "out/steps.csv")
    assert [step[name] for name in ("n", "n_label", "change", "change_", "started")] == ["0", "'=1+1", "x", "1.0", "y"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "absent: is no run directory, report or results.json"),
        (["0.json", "cut.json"], "cut.json: damaged"),
        (["0.json", "--accept", "abc"], "is not LABEL=VALUE"),
        (["0.json", "--where", "metrik=time"], "did you mean 'metric'"),
        (["0.json", "--output", "report"], "holds a run's own report"),
    ],
)
def test_bad_input_is_refused_by_name(project, arguments, message):
    (report,) = reports(project.folder, nights([1]))
    project.write("cut.json", report.read_text()[:300])
    project.write("report/results.json", json.dumps({}))
    assert message in project.clusterbench("history", *arguments, status=2)
