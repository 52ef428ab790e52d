"""`deploy --against REV`, on real repositories."""

import re
import subprocess
import tarfile

import pytest

from clusterbench import UsageError, deploy, load_config
from tests.project import Project
from tests.sources.origins import Repo

KEYS = {"files": [{"git": "."}], "command": "cat version"}
CONFIG = """
    files: [{git: .}]
    build: cat ms >>@HERE@/.git/builds
    command: while test -e @HERE@/.git/hold; do sleep 0.05; done; cat ms
    metrics: {ms: {regex: '(\\d+)', better: lower}}
"""


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """`feature` is checked out. It left `main` at the tag `fork`, and both have gone on since."""
    repo = Repo(tmp_path / "app")
    repo.commit("first")
    repo.git("tag", "fork", repo.commit("fork"))
    repo.git("tag", "release", repo.commit("main", {"version": "main", "other": ""}))
    repo.git("switch", "--create", "feature", "fork")
    repo.commit("feature")
    monkeypatch.chdir(repo.folder)
    return repo


def versions(against, run="../run", **keys):
    """The content of `version` that each point gets."""
    deployment, found = deploy(load_config(KEYS | keys), run, against=against, backend="local"), {}
    for point in deployment.index.points:
        with tarfile.open(f"{run}/{deployment.points[point.id].files}") as tar:
            found[" ".join(point.values)] = tar.extractfile("version").read().decode()
    return found


def test_a_branch_gives_its_merge_base_and_all_else_is_taken_as_it_is(repo):
    (repo.folder / "version").write_text("edited")
    bases = {"HEAD": "feature", "main": "fork", "release": "main", repo.git("rev-parse", "--short", "main"): "main"}
    for against, base in (bases | {"HEAD~2": "first", "feature": "feature"}).items():
        assert versions(against) == {"base": base, "new": "edited"}


def test_new_is_the_sources_rev_and_without_a_checkout_its_head(repo):
    (repo.folder / "version").write_text("edited")
    assert versions("feature", files=[{"git": ".", "rev": "main"}]) == {"base": "fork", "new": "main"}
    assert versions("main", files=[{"git": repo.folder.as_uri()}]) == {"base": "fork", "new": "feature"}


def test_during_a_merge_the_base_is_what_is_being_merged(repo):
    repo.git("merge", "--no-commit", "--strategy-option=ours", "main")
    assert versions("main") == {"base": "main", "new": "feature"}


@pytest.mark.parametrize("branches", ["--single-branch", "--no-single-branch"])
def test_a_shallow_clone_gets_a_command_that_deepens_it(repo, tmp_path, monkeypatch, branches):
    monkeypatch.chdir(Repo(tmp_path / "ci", "--depth=1", branches, repo.folder.as_uri()).folder)
    with pytest.raises(UsageError, match="is a shallow clone") as refusal:
        versions("origin/main")
    subprocess.run(re.search("`(.*)`", str(refusal.value))[1], shell=True, check=True, capture_output=True)
    assert versions("origin/main") == {"base": "fork", "new": "feature"}


def test_a_shallow_clone_is_not_trusted_with_an_older_common_ancestor(repo, tmp_path, monkeypatch):
    repo.git("switch", "--create", "side", "fork~1")
    repo.commit("side", {"side": ""})
    for branch in ("main", "feature"):
        repo.git("switch", branch)
        repo.commit("more", {branch: ""})
        repo.git("merge", "side")
    repo.git("branch", "--delete", "side")
    clone = Repo(tmp_path / "ci", "--depth=2", "--no-single-branch", "--no-tags", repo.folder.as_uri())
    assert clone.git("merge-base", "origin/main", "HEAD")
    monkeypatch.chdir(clone.folder)
    with pytest.raises(UsageError, match="lacks the commit at which HEAD left origin/main"):
        versions("origin/main")


def test_a_suite_compares_each_benchmark_that_has_the_source(repo):
    suite = {"a": {"params": {"n": [1]}}, "b": {}, "plain": {"files": ["version"]}, "tuned": {"tune": {"budget": 2}}}
    config = load_config(KEYS | {"benchmarks": suite}, where=["benchmark=[abp]*"], against="main")
    assert config.warnings == ("--against does not compare what has no git source: plain",)
    del suite["tuned"]
    expected = {"1 base": "fork", "1 new": "feature", "base": "fork", "new": "feature", "": "feature"}
    assert versions("main", benchmarks=suite) == expected


def test_the_parameter_serves_like_any_other(repo):
    config = load_config(KEYS | {"command": "echo {{ revision }}"}, where=["revision=new"], against="HEAD")
    points = deploy(config, "../run", backend="local", dry_run=True).points
    assert [point.command for point in points.values()] == ["echo base", "echo new"]


@pytest.mark.parametrize(
    ("against", "keys", "message"),
    [
        ("", {}, "--against: '' does not name one commit"),
        ("main..feature", {}, "does not name one commit"),
        ("mian", {}, "has no commit 'mian'"),
        ("orphan", {}, "have no history in common"),
        ("main", {"files": ["version"]}, "needs a git source"),
        ("main", {"files": [{"git": "."}, {"git": ".", "rev": "main", "into": "b"}]}, "but there are 2"),
        ("main", {"files": [{"git": ".", "rev": "{{ v }}"}], "params": {"v": ["main", "fork"]}}, "but there are 2"),
        ("main", {"params": {"n": [1, 2]}, "compare": {"n": 1}}, "add --set compare=none"),
        ("main", {"params": {"n": [1, 2]}, "tune": {"budget": 2}}, "add --set tune=none"),
        ("main", {"params": {"revision": [1]}}, "--against adds the parameter 'revision'; rename"),
        ("main", {"vars": {"revision": 1}}, "--against adds the parameter 'revision'; rename"),
        ("main", {"cases": [{"revision": 1}]}, "--against adds the parameter 'revision'; rename"),
    ],
)
def test_what_cannot_be_compared_is_refused(repo, against, keys, message):
    repo.git("branch", "orphan", repo.git("commit-tree", "-m", "orphan", "HEAD^{tree}"))
    with pytest.raises(UsageError, match=message):
        versions(against, **keys)


def checkout(project):
    repo = Repo(project.folder)
    project.write("bench.yaml", CONFIG)
    return repo, repo.commit("Be <fast>", {"ms": "10\n"})


def medians(project):
    return {row["revision"]: float(row["median"]) for row in project.table("summary") if row["metric"] == "ms"}


def test_the_edit_loop_builds_the_base_once_and_its_comment_names_both_commits(project):
    _, commit = checkout(project)
    for ms, status in (20, 3), (5, 0):
        project.write("ms", f"{ms}\n")
        project.deploy(None, "--against", "HEAD", "--output", "report", status=status)
        assert medians(project) == {"base": 10, "new": ms}
    assert sorted(project.lines(".git/builds"), key=int) == ["5", "10", "20"]
    shown, folded = (project.folder / "report/report.md").read_text().split("<details>")
    verdict, commits = shown.strip().split("\n\n")
    assert "better" in verdict and "### Comparison" in folded
    assert commits.splitlines() == [
        f"- base: {commit[:12]} Be &lt;fast&gt; (HEAD)",
        f"- new: {commit[:12]} Be &lt;fast&gt; (with uncommitted changes to ms)",
    ]


def test_the_later_steps_keep_to_what_was_deployed(project):
    checkout(project)
    project.write("ms", "20\n")
    project.deploy(None, "--against", "HEAD", "--deploy-only")
    assert "belong to the deploy step" in project.deploy(None, "--against", "HEAD", "--run-only", status=2)
    project.write("ms", "30\n")
    assert "differs from what was deployed" in project.deploy(None, "--run-only", status=2)
    project.write("ms", "20\n")
    project.deploy(None, "--run-only")
    (project.folder / ".git").rename(project.folder / "gone")
    assert "warning" not in project.deploy(None, "--results-only", status=3)
    assert medians(project) == {"base": 10, "new": 20}


def test_while_the_run_has_jobs_a_deploy_stays_with_its_snapshot(project):
    repo, commit = checkout(project)
    hold, flags = project.write(".git/hold", ""), ("--against", "HEAD", "--set", "repeats=6")
    project.write("ms", "20\n")
    project.deploy(None, *flags, "--detach")
    project.write("ms", "5\n")
    repo.git("commit", "--all", "--message=Go on")
    for other in ("--label=pipeline=2", "--fresh", "--set=env.A=1"):
        assert "still queued or running" in project.deploy(None, *flags, other, status=1)
    assert "stays with its snapshot" in project.deploy(None, *flags, "--detach")
    hold.unlink()
    output = project.clusterbench("--run-and-results-only", project.run, status=3)
    assert medians(project) == {"base": 10, "new": 20} and f"base: {commit[:12]}" in output
    output = project.deploy(None, *flags)
    assert "snapshot" not in output and "give --against an earlier commit" in output
    assert medians(project) == {"base": 5, "new": 5}


@pytest.mark.cluster
def test_over_ssh_the_edits_travel_with_the_run(project, lab):
    checkout(project)
    project.write("ms", "20\n")
    remote, flags = Project(lab.folder(), lab), ("--against=HEAD", "--set=build=true", "--ssh-config", lab.ssh_config)
    project.clusterbench("deploy", "bench.yaml", f"login:{remote.run}", *flags, status=3)
    assert medians(remote) == {"base": 10, "new": 20}


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_stale_product_in_the_checkout_does_not_hide_a_regression(project, is_committed):
    repo = Repo(project.folder)
    repo.commit("one", {"Makefile": "solve: source\n\tcp source solve", "source": "100"})
    repo.git("tag", "old")
    project.write("source", "50")
    if is_committed:
        repo.commit("two", {})
    project.write("solve", "100")
    config = "files: [{git: .}]\nbuild: make\ncommand: cat solve\nmetrics: {n: {regex: '(.+)', better: higher}}"
    assert "n -50.0%" in project.deploy(config, "--against=old", status=3)


def test_a_submodule_that_only_one_side_would_get_is_refused(repo, tmp_path):
    Repo(tmp_path / "library").commit("one")
    repo.git("submodule", "add", tmp_path / "library", "lib")
    repo.commit("with", {})
    assert versions("HEAD") == {"base": "feature", "new": "feature"}
    repo.git("mv", "lib", "moved")
    repo.commit("moved", {})
    with pytest.raises(UsageError, match="the submodule lib would arrive empty in only one revision"):
        versions("HEAD~1")
