"""The manual's GitHub workflow. tests/steps/test_history.py runs the GitLab one."""

import os
import subprocess

import pytest
import yaml

from tests.docs.sections import SECTIONS
from tests.lab import MPICH, ROOT
from tests.project import COMMAND
from tests.sources.origins import Repo

WORKFLOW = ROOT / "docs/pull-request.github.yml"


@pytest.mark.cluster
def test_actionlint_accepts_it():
    subprocess.run([MPICH.with_name("actionlint") / "bin/actionlint", WORKFLOW], check=True)


def test_its_commands_fail_on_a_regression_and_comment_on_it(project):
    origin = Repo(project.folder / "origin")
    bench = project.write("origin/bench", "#!/bin/sh\necho rate: 100", executable=True)
    base = origin.commit("Release", {"bench.yaml": SECTIONS["against"][0].text})
    origin.commit("Go on", {bench.name: "#!/bin/sh\necho rate: 50"})  # which is not the pull request's merit
    origin.git("switch", "--create", "feature", base)
    new = origin.commit("Slow down", {bench.name: "#!/bin/sh\necho rate: 80"})
    checkout = Repo(project.folder / "checkout", origin.folder)
    # This machine may have Slurm, but no cluster.
    project.write("bin/clusterbench", f'#!/bin/sh\nexec {" ".join(COMMAND)} "$@" --cluster-backend local', True)
    project.write("bin/gh", '#!/bin/sh\ntest "$1 $2 $3 $4" = "pr comment 7 --body-file" && cp "$5" ../comment', True)
    variables = {"PATH": f"{project.folder}/bin:{os.environ['PATH']}", "PYTHONPATH": str(ROOT), "RUN": str(project.run)}
    variables |= {"GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": "../summary", "NUMBER": "7"}
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["compare"]["steps"]
    scripts = [step["run"] for step in steps if "run" in step]
    statuses = [
        subprocess.call(["bash", "-ec", each], cwd=checkout.folder, env=os.environ | variables) for each in scripts
    ]
    assert statuses == [3, 0]
    assert project.lines("comment") == project.lines("summary")
    verdict, _, *commits = project.lines("comment")[:4]
    assert "worse" in verdict and "20" in verdict
    assert commits == [f"- base: {base[:12]} Release (merge base with origin/main)", f"- new: {new[:12]} Slow down"]
    assert (checkout.folder / steps[-1]["with"]["path"] / "report.html").exists()
