"""A checkout as it is now: its edits without a `rev`, and its new files too with `rev: WORKTREE`."""

import os
import shutil

import pytest

from clusterbench import UsageError, deploy, load_config
from tests.sources.origins import Repo, Shipped


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def plain(repo, folder=""):
    return {"git": str(repo.folder / folder)}


def whole(repo, folder=""):
    return plain(repo, folder) | {"rev": "WORKTREE"}


def state_of(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_a_plain_deploy_ships_the_edits_lists_the_untracked_files_and_labels_the_run(ship, repo):
    commit = repo.commit("one")
    clean = ship(plain(repo) | {"rev": "HEAD"})
    write(repo.folder, {"new.c": "int x;"})
    untracked = ship(plain(repo))
    assert (untracked.ids, untracked.labels) == (clean.ids, {"commit": commit})
    assert any(line.startswith("Untracked files are left out: new.c.") for line in untracked.said)
    write(repo.folder, {"version": "two"})
    first = ship(plain(repo))
    assert (first.files, first.labels["commit"]) == ({"version": b"two"}, f"{commit}-dirty")
    write(repo.folder, {"version": "six"})  # of the same size
    second = ship(plain(repo))
    assert second.ids != first.ids and second.labels["uncommitted"] != first.labels["uncommitted"]
    assert ship(plain(repo) | {"rev": "HEAD"}).ids == clean.ids
    write(repo.folder, {"version": "one"})
    assert ship(plain(repo)).ids == clean.ids


def test_every_kind_of_change_arrives_and_the_repository_stays_as_it_was(ship, repo):
    names = "same", "deleted", "renamed", "script", "link", "file", "folder/a", "linked/a", "hidden", "sparse", "staged"
    repo.commit("one", {name: name for name in names} | {".gitignore": "*.o"})
    folder = repo.folder
    repo.git("mv", "renamed", "ü \n.c")
    repo.git("update-index", "--assume-unchanged", "hidden")
    repo.git("update-index", "--skip-worktree", "sparse")
    write(folder, {"staged": "undone", "forced.o": "forced"})
    repo.git("add", "--force", "staged", "forced.o")
    for name in ("deleted", "link", "file", "sparse"):
        (folder / name).unlink()
    shutil.rmtree(folder / "folder")
    (folder / "linked").rename(folder / "moved")
    (folder / "linked").symlink_to("moved")
    (folder / "link").symlink_to("same")
    (folder / "script").chmod(0o755)
    os.mkfifo(folder / "fifo")
    write(folder, {"file/a": "in", "folder": "flat", "hidden": "seen", "staged": "staged", "x/built.o": "ignored"})
    before = state_of(folder)
    shipped = ship(whole(repo))
    assert state_of(folder) == before
    assert {name: text.decode() for name, text in shipped.files.items()} == {
        **{name: name for name in ("same", "script", "sparse", "staged")},
        ".gitignore": "*.o",
        "ü \n.c": "renamed",
        "forced.o": "forced",
        "hidden": "seen",
        "file/a": "in",
        "folder": "flat",
        "moved/a": "linked/a",
    }
    headers = shipped.headers
    assert (headers["script"].mode, headers["link"].linkname, headers["linked"].linkname) == (0o755, "same", "moved")
    assert headers["hidden"].mtime > headers["same"].mtime == headers["staged"].mtime


def test_what_git_converts_on_checkout_is_no_edit(ship, repo, tmp_path):
    commit = repo.commit("one", {".gitattributes": "*.bat eol=crlf", "go.bat": "a\n"})
    clone = Repo(tmp_path / "clone", repo.folder)
    assert (clone.folder / "go.bat").read_bytes() == b"a\r\n"
    assert ship(whole(clone)).labels == {"commit": commit}


def test_a_subfolder_has_only_its_own_edits(ship, repo):
    commit = repo.commit("one", {"a/x": "1", "b/x": "2"})
    write(repo.folder, {"a/x": "edited", "a/a/new": "new", "beside": ""})
    assert ship(whole(repo, "a") | {"into": "src"}).files == {"src/x": b"edited", "src/a/new": b"new"}
    assert ship(whole(repo, "b")).labels == {"commit": commit}


def test_submodules_and_nested_repositories_arrive_as_they_are(ship, repo, server):
    library = Repo(server.folder / "lib")
    library.commit("recorded", {"version": "recorded", "old": "old"})
    repo.git("submodule", "add", "../lib", "lib")
    commit = repo.commit("one", {})
    assert ship(whole(repo)).labels == {"commit": commit}
    library.git("rm", "old")
    library.commit("later")
    repo.git("submodule", "update", "--remote")
    write(repo.folder, {"lib/new": "new"})
    Repo(repo.folder / "nested").commit("inner", {"file": "inner", ".gitignore": ".*"})
    for source, more in (plain(repo), {}), (whole(repo), {"lib/new": b"new", "nested/file": b"inner"}):
        files = ship(source).files
        assert files == {".gitmodules": files[".gitmodules"], "lib/version": b"later", **more}
    repo.git("submodule", "deinit", "--force", "lib")
    assert "submodules arrive empty: lib" in ship(whole(repo)).warnings[0]


def test_the_configs_own_files_runs_and_reports_change_nothing(project):
    repo = Repo(project.folder)
    config = "include: part.yaml\nfiles: [{git: ., rev: WORKTREE}]\ncases: n.csv\nreferences: [r.csv]\ncommand: ls -A"
    commit = repo.commit("one", {"bench.yaml": config, "n.csv": "n\n1"})
    write(repo.folder, {"part.yaml": "", "site.yaml": "", "r.csv": "metric,value\nseconds,100s"})
    project.deploy(None, "--site", "site.yaml", "--output", "out/report")
    write(repo.folder, {"bench.yaml": f"{config}\nrepeats: 2", "n.csv": "n\n1\n2"})
    again = deploy(load_config(repo.folder / "bench.yaml", repo.folder / "site.yaml"), project.run, backend="local")
    assert (again.plan.labels, again.reused, again.measurements) == ({"commit": commit}, 1, 4)


def test_a_file_that_is_saved_during_the_deploy_changes_nothing(repo, tmp_path):
    class Saving(Shipped):
        def say(self, message):
            if message.startswith("Source:"):
                write(repo.folder, {"version": "saved later"})

    repo.commit("one")
    write(repo.folder, {"version": "two"})
    quiet = Shipped(tmp_path / "quiet", plain(repo))
    saved = Saving(tmp_path / "saved", plain(repo))
    assert (saved.files, saved.ids) == ({"version": b"two"}, quiet.ids)


def test_only_a_checkout_has_a_working_tree(ship, repo, tmp_path):
    repo.commit("one")
    Repo(tmp_path / "bare", "--bare", repo.folder)
    for location in ("bare", repo.url):
        with pytest.raises(UsageError, match="has no working tree; give `git` a checkout's folder"):
            ship({"git": location, "rev": "WORKTREE"})


@pytest.mark.cluster
def test_lfs_files_arrive_as_they_are_and_both_revisions_need_their_content(ship, repo, tmp_path):
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.bin")
    repo.commit("one", {"model.bin": "first"})
    commit = repo.commit("two", {"model.bin": "later"})
    os.utime(repo.folder / "model.bin", (1, 1))
    assert ship(whole(repo)).labels == {"commit": commit}
    write(repo.folder, {"model.bin": "third"})
    before = state_of(repo.folder)
    assert ship(plain(repo)).files["model.bin"] == b"third"
    assert state_of(repo.folder) == before
    next(path for path, (_, content) in before.items() if content == b"first").unlink()
    config = load_config({"command": "true", "files": [plain(repo)]}, against="HEAD~1")
    with pytest.raises(UsageError, match=r"content of model\.bin, and the other only a Git LFS pointer"):
        deploy(config, tmp_path / "compared", backend="local")
