"""`bisect` on a real repository."""

import json
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from tests.lab import wait_until
from tests.project import Project

CONFIG = """
    files: [{git: repository}]
    build: cat number >>@HERE@/builds; sh compile
    command: sleep $PAUSE; echo took $(($(cat made) * {{ n }} + CLUSTERBENCH_REPEAT % 3)) size 7
    env: {PAUSE: 0}
    params: {n: [1, 2]}
    repeats: 5
    metrics:
      size: {regex: 'size (\\d+)', better: lower}
      took: {regex: 'took (\\d+)', better: lower}
"""


def commits(project, slow_from, broken=(), count=17):
    """Their hashes. The first is number 0."""
    folder, hashes = project.folder / "repository", []
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    for number in range(count):
        (folder / "number").write_text(f"{number}\n")
        (folder / "compile").write_text(
            "false" if number in broken else f"echo {1100 if number >= slow_from else 1000} >made"
        )
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "--quiet", "--message", f"Change <{number}>"], check=True)
        hashes.append(subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip())
    project.write("bench.yaml", CONFIG)
    return hashes


def arguments(project, *flags, span="HEAD~16..HEAD"):
    return "bisect", "bench.yaml", project.run, span, "--cluster-backend=local", "--where", "n=2", *flags


def answer(project):
    return json.loads((project.run / "Results/Final/bisect.json").read_text())


@pytest.mark.long
def test_it_steps_around_a_broken_commit_is_resumed_after_a_kill_and_builds_each_commit_once(project):
    hashes, command = commits(project, slow_from=11, broken=[8]), arguments(project, "--set=env.PAUSE=0.05")
    process = project.start(*command)
    wait_until(lambda: len(project.lines("builds")) >= 4)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    output = " ".join(project.clusterbench(*command).split())
    assert f"The culprit is {hashes[11][:12]} (Change <11>): against its parent, took +10.0%, worse" in output
    assert (answer(project)["commit"], answer(project)["skipped"]) == (hashes[11], [hashes[8]])
    assert len(set(builds := project.lines("builds"))) == len(builds) < 14
    assert "Commits tried" in (project.run / "Results/Final/report.html").read_text()
    junit = ElementTree.parse(project.run / "Results/Final/junit.xml")
    assert [outcome.tag for outcome in junit.iterfind(".//testcase/*")] == ["skipped"]
    assert "Nothing to run" in project.clusterbench(*command)
    project.clusterbench(*arguments(project, "--set=env.PAUSE=0.05", span="HEAD~16..HEAD~6"))
    assert (answer(project)["commit"], answer(project)["outcome"]) == (None, "same")


def test_it_uses_the_workers_that_it_is_given(project):
    hashes = commits(project, slow_from=5, broken=[9])
    project.clusterbench(*arguments(project, "--set=workers=4"))
    assert answer(project)["commit"] == hashes[5]
    assert len({record["job"] for record in project.records("ok")}) > 1
    assert max(len(json.loads(path.read_text())["tasks"]) for path in sorted(project.run.glob("Batches/*"))[3:6]) >= 4


def test_the_hint_to_resume_is_true_unless_another_file_has_changed(project):
    hashes, extra = commits(project, slow_from=3, count=9), project.write("extra", "one")
    project.write("repository/compile", "false")  # an edit is in no commit
    command = arguments(project, "--set=env.PAUSE=0.05", "--set=files=[{git: repository}, extra]", span="HEAD~8..HEAD")
    process = project.start(*command)
    project.await_records("ok")
    process.send_signal(signal.SIGINT)
    assert f"To resume: clusterbench run {project.run}" in project.finish(process, status=130)
    extra.write_text("two")
    assert "extra changed since the deploy" in project.clusterbench("run", project.run, status=2)
    extra.write_text("one")
    project.clusterbench("run", project.run, cwd="/")
    assert f"The culprit is {hashes[3][:12]}" in project.clusterbench("results", project.run)
    assert hashes[3] in project.clusterbench("logs", project.run, "--where", f"commit={hashes[3][:12]}")
    assert "Nothing to run" in project.clusterbench(*command)
    corrected = project.clusterbench("--results-only", "bench.yaml", project.run, "--set=min_effect=20%")
    assert "No change: the ends are within 20%" in corrected


@pytest.mark.parametrize(
    ("flags", "span", "message"),
    [
        (["--where", "n=1"], "HEAD~2..HEAD", "bisect follows one point"),
        ([], "HEAD", "write GOOD..BAD"),
        ([], "HEAD..HEAD~2", "write HEAD~2..HEAD"),
        (["--metric", "tok"], "HEAD~2..HEAD", "did you mean 'took'"),
        (["--set", "files=none"], "HEAD~2..HEAD", "needs exactly one git source"),
    ],
)
def test_what_cannot_be_bisected_is_refused(project, flags, span, message):
    commits(project, slow_from=1, count=3)
    assert message in project.clusterbench(*arguments(project, *flags, span=span), status=2)


@pytest.mark.cluster
def test_over_ssh_one_job_gives_a_range_where_the_culprit_does_not_build(project, lab):
    hashes, remote = commits(project, slow_from=5, broken=[5]), Project(lab.folder(), lab)
    flags = "--where", "n=1", "--metric", "took", "--set=build=sh compile", "--ssh-config", lab.ssh_config
    assert "range" in project.clusterbench("bisect", "bench.yaml", f"login:{remote.run}", "HEAD~16..HEAD", *flags)
    assert (answer(remote)["commit"], answer(remote)["range"]) == (None, hashes[5:7])
