"""Commits as sources, from a folder and from a server."""

import json

import pytest

from clusterbench import UsageError
from clusterbench.errors import ClusterbenchError
from tests.sources.origins import Repo


@pytest.fixture(params=["local", "remote"])
def location(request, repo):
    return str(repo.folder) if request.param == "local" else repo.url


def test_a_revision_may_be_spelled_in_any_of_gits_ways(ship, repo, location):
    hashes = [repo.commit(str(number)) for number in range(4)]
    repo.git("branch", "feature/x", hashes[1])
    repo.git("tag", "--annotate", "--message=Release", "1.10", hashes[2])
    for rev, number in {"HEAD": 3, "HEAD~3": 0, "feature/x": 1, "1.10": 2, hashes[1][:7]: 1, hashes[2]: 2}.items():
        shipped = ship({"git": location, "rev": rev})
        assert (shipped.files, shipped.labels) == ({"version": b"%d" % number}, {"commit": hashes[number]})


def test_a_moved_branch_gets_a_new_id_even_with_the_same_files(ship, repo, location):
    first = repo.commit("one")
    ids = ship({"git": location, "rev": "main"}).ids
    repo.commit("two", {})
    assert ship({"git": location, "rev": "main"}).ids != ids
    assert ship({"git": location, "rev": first}).ids == ids


def test_the_files_are_the_commits_whatever_its_attributes_say(ship, repo, location):
    (repo.folder / "go").touch(0o755)
    (repo.folder / "alias").symlink_to("go")
    repo.commit("one", {".gitattributes": "bench export-ignore\n*.c eol=crlf\n", "bench/ü \n.c": "a\n"})
    shipped = ship({"git": location, "into": "src"})
    assert shipped.files["src/bench/ü \n.c"] == b"a\n"
    assert (shipped.headers["src/go"].mode, shipped.headers["src/alias"].linkname) == (0o755, "go")
    assert {header.mtime for header in shipped.headers.values()} == {int(repo.git("log", "--format=%ct"))}


def test_a_subfolder_gives_its_own_part(ship, repo):
    repo.commit("before")
    repo.commit("one", {"a/x": "1", "b/x": "2"})
    first, second = (ship({"git": str(repo.folder / name)}) for name in "ab")
    assert (first.files, second.files) == ({"x": b"1"}, {"x": b"2"})
    assert first.ids != second.ids
    with pytest.raises(UsageError, match="at HEAD~1 has no folder a/"):
        ship({"git": str(repo.folder / "a"), "rev": "HEAD~1"})


def test_worktrees_and_bare_and_shallow_clones_serve(ship, repo, tmp_path):
    repo.commit("one")
    repo.commit("two")
    repo.git("worktree", "add", tmp_path / "tree", "HEAD~1")
    Repo(tmp_path / "bare", "--bare", repo.folder)
    Repo(tmp_path / "shallow", "--depth=1", repo.url)
    sources = "tree", "bare", "shallow", (tmp_path / "shallow").as_uri()
    assert [ship({"git": each}).files["version"] for each in sources] == [b"one", b"two", b"two", b"two"]
    with pytest.raises(UsageError, match="git fetch --unshallow"):
        ship({"git": "shallow", "rev": "HEAD~1"})


def test_the_variables_of_a_git_hook_do_not_change_the_repository(ship, repo, tmp_path, monkeypatch):
    repo.commit("right")
    Repo(tmp_path / "other").commit("wrong")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other/.git"))
    assert ship({"git": str(repo.folder)}).files == {"version": b"right"}


def test_what_names_no_commit_gets_its_remedy(ship, repo, tmp_path, monkeypatch):
    def refusal(**source):
        with pytest.raises(ClusterbenchError) as raised:
            ship(source)
        return str(raised.value)

    assert "cannot be read as a git repository" in refusal(git=".")
    assert "commit first" in refusal(git=str(repo.folder))
    repo.commit("one")
    repo.git("branch", "both")
    Repo(tmp_path / "clone", repo.folder)
    repo.git("tag", "both")
    assert "did you mean 'origin/both'?" in refusal(git="clone", rev="both")
    assert "write heads/both or tags/both" in refusal(git=repo.url, rev="both")
    assert "no commit 'master'" in refusal(git=repo.url, rev="master")
    assert "not found" in refusal(git=f"{repo.url}-typo")
    monkeypatch.setenv("PATH", "")
    assert "needs git" in refusal(git="clone")


def test_offline_a_hash_is_served_quietly_and_a_branch_with_a_warning(ship, repo, server):
    commit = repo.commit("one")
    ids = ship({"git": repo.url}).ids
    server.stop()
    by_hash, by_name = ship({"git": repo.url, "rev": commit}), ship({"git": repo.url, "rev": "main"})
    assert by_hash.ids == by_name.ids == ids
    assert not by_hash.warnings
    assert "it may have moved since" in by_name.deployment.index.warnings[0]
    with pytest.raises(ClusterbenchError, match="cannot fetch"):
        ship({"git": repo.url, "rev": "unseen"})


def test_the_cache_follows_rewritten_deleted_and_unlisted_refs(ship, repo):
    first = repo.commit("one")
    repo.git("branch", "gone")
    ship({"git": repo.url, "rev": "gone"})
    repo.git("branch", "--delete", "gone")
    for subject in ("pull", "pulled again"):
        repo.git("update-ref", "refs/pull/1/head", repo.commit(subject))
        repo.git("reset", "--hard", first)
        assert ship({"git": repo.url, "rev": "refs/pull/1/head"}).files == {"version": subject.encode()}
    repo.git("update-ref", "refs/pull/2/head", unlisted := repo.commit("unlisted"))
    repo.git("reset", "--hard", first)
    repo.git("commit", "--amend", "--message=rewritten")
    assert ship({"git": repo.url, "rev": unlisted}).files == {"version": b"unlisted"}
    assert ship({"git": repo.url}).labels == {"commit": repo.git("rev-parse", "HEAD")}
    with pytest.raises(UsageError, match="no commit 'gone'"):
        ship({"git": repo.url, "rev": "gone"})
    repo.git("symbolic-ref", "HEAD", "refs/heads/unborn")
    assert not ship({"git": repo.url, "rev": "main"}).warnings


def test_the_locks_of_a_killed_git_do_not_hold_a_branch_back(ship, repo, cache):
    repo.commit("one")
    ship({"git": repo.url})
    next(cache.rglob("refs/heads/main")).with_suffix(".lock").touch()
    repo.commit("two")
    assert ship({"git": repo.url, "rev": "main"}).files == {"version": b"two"}


def test_submodules_arrive_at_their_recorded_commit(ship, repo, server, location, tmp_path):
    library = Repo(server.folder / "lib")
    library.commit("recorded")
    repo.git("submodule", "add", "../lib", "vendor/lib")
    repo.commit("one", {})
    library.commit("later")
    repo.git("submodule", "update", "--remote")
    assert ship({"git": location, "rev": "HEAD"}).files["vendor/lib/version"] == b"recorded"


def test_a_submodule_that_is_not_to_be_had_is_named(ship, repo, server, tmp_path):
    library = Repo(server.folder / "lib")
    library.commit("recorded")
    repo.git("submodule", "add", library.folder, "lib")
    repo.commit("one", {})
    clone = Repo(tmp_path / "clone", repo.folder)
    without = ship({"git": "clone"})
    assert "submodules arrive empty: lib" in without.warnings[0]
    clone.git("submodule", "update", "--init")
    assert ship({"git": "clone"}).ids != without.ids
    with pytest.raises(ClusterbenchError, match=r"needs the submodule lib: .*'file' not allowed"):
        ship({"git": repo.url})  # a remote repository may not name a folder of this machine


@pytest.mark.cluster
def test_lfs_files_come_from_a_checkout_and_are_named_otherwise(ship, repo):
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.bin")
    repo.commit("one", {"model.bin": "weights"})
    local, remote = ship({"git": str(repo.folder)}), ship({"git": repo.url})
    assert (local.files["model.bin"], local.warnings) == (b"weights", [])
    assert "pointers, without their content: model.bin" in remote.warnings[0]
    assert local.ids != remote.ids


def test_a_config_without_sources_keeps_the_id_of_its_files(ship, tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d/a").write_text("hi")
    assert [point.files for point in ship("d").deployment.points.values()] == [
        "Files/15b3b8c631c9cb58.tar"
    ]  # as the first release named it


def test_only_a_lone_source_with_a_fixed_revision_labels_the_run(ship, repo, tmp_path):
    commit, swept = repo.commit("one"), {"git": repo.url, "rev": "{{ rev }}"}
    Repo(tmp_path / "other").commit("other")
    assert ship(swept, vars={"rev": "main"}).labels == {"commit": commit}
    assert ship(swept, params={"rev": ["main"]}).labels == {}
    assert ship({"git": repo.url}, {"git": "other", "into": "other"}).labels == {}


def test_a_nightly_config_reports_its_commit_and_needs_no_source_for_results(project):
    repo = Repo(project.folder)
    commit = repo.commit("Speed up", {"bench.yaml": "", "version": "one"})
    config = 'files: [{git: .}]\ncommand: echo "seen:" $(cat version)'
    output = project.deploy(config) + project.deploy(None)
    assert project.printed() == ["one"]
    assert "uncommitted" not in output and "Untracked" not in output  # the config and the run do not count
    assert f"{commit} Speed up" in (project.run / "Results/Final/report.html").read_text()
    project.deploy(None, "--label", "commit=mine", "--fresh")
    assert json.loads((project.run / "manifest.json").read_text())["labels"] == {"commit": "mine"}
    (project.folder / ".git").rename(project.folder / "gone")
    project.deploy(config.replace("git: .", "git: nowhere"), "--results-only")
    assert project.statuses() == {"ok": 1}


def test_two_revisions_are_compared(project, repo):
    repo.commit("fast", {"time": "ms 10"})
    repo.git("tag", "v1")
    repo.commit("slow", {"time": "ms 20"})
    config = f"""
        files: [{{git: '{repo.url}', rev: '{{{{ rev }}}}'}}]
        command: cat time
        params: {{rev: [v1, main]}}
        compare: {{rev: v1}}
        repeats: 8
        metrics: {{ms: {{regex: 'ms (\\d+)', better: lower}}}}
    """
    project.deploy(config, status=3)
    assert {(row["rev"], float(row["ms"])) for row in project.table()} == {("v1", 10), ("main", 20)}


def test_another_users_repository_gets_only_gits_own_remedy(ship, repo, monkeypatch):
    repo.commit("one")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(UsageError, match=rf"--add safe\.directory {repo.folder}\)$"):
        ship({"git": str(repo.folder)})


def test_bare_repositories_serve_where_git_wants_them_named(ship, repo, tmp_path):
    repo.commit("one")
    bare = Repo(tmp_path / "bare", "--bare", repo.folder)
    repo.git("config", "--global", "safe.bareRepository", "explicit")
    assert ship({"git": repo.url}).files == ship({"git": str(bare.folder)}).files == {"version": b"one"}


@pytest.mark.parametrize(("theirs", "ours"), [("sha1", "sha256"), ("sha256", "sha1")])
def test_a_remote_may_have_another_hash_than_gits_default(ship, server, monkeypatch, theirs, ours):
    monkeypatch.setenv("GIT_DEFAULT_HASH", theirs)
    repo, url = Repo(server.folder / "other"), f"{server.url}/other"
    first, second = repo.commit("one"), repo.commit("two")
    repo.git("update-ref", "refs/pull/1/head", second)
    repo.git("reset", "--hard", first)
    monkeypatch.setenv("GIT_DEFAULT_HASH", ours)
    assert ship({"git": url}).labels == {"commit": first}
    assert ship({"git": url, "rev": second}).files == {"version": b"two"}  # on no branch


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_a_commits_files_at_once(ship, repo, server, tmp_path, monkeypatch, kind):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    repo.git("config", "uploadpack.allowFilter", "true")
    for version in "abc":
        repo.commit(version, {f"src/{n}/file": f"{version}{n}" for n in range(20)} | {"beside": version})
    clone = Repo(tmp_path / "clone", f"--filter={kind}", repo.url)
    server.requests.clear()
    shipped = ship({"git": str(clone.folder / "src"), "rev": "HEAD~1"})
    assert shipped.files == {f"{n}/file": b"b%d" % n for n in range(20)}
    assert server.requests.count("/app/info/refs") == 1 + (kind == "tree:0")
    assert any(line.startswith("Fetching 20 files") for line in shipped.said)
    clone.git("remote", "set-url", "origin", f"{server.url}/gone")
    assert ship({"git": str(clone.folder / "src"), "rev": "HEAD~1"}).ids == shipped.ids
    with pytest.raises(ClusterbenchError, match="is a partial clone, and cannot fetch"):
        ship({"git": str(clone.folder), "rev": "HEAD~2"})
