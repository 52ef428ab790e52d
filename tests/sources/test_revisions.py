"""The commits that a bisection chooses from."""

import pytest

from clusterbench import UsageError
from clusterbench.config.keys.fetched import GitSource
from clusterbench.sources.revisions import commits_between
from tests.sources.origins import Repo


@pytest.fixture
def history(repo):
    repo.commit("first")
    repo.commit("good")
    repo.git("tag", "good")
    repo.git("switch", "--create", "side")
    repo.commit("on the side", {"side": ""})
    repo.git("switch", "main")
    repo.commit("commit 100% \x1b[0m")
    repo.git("merge", "side", "--message=merged")
    repo.commit("bad\n\nWith a body.")
    return repo


@pytest.mark.parametrize("is_remote", [False, True])
def test_the_range_follows_first_parents_from_good_to_bad(history, ship, is_remote):
    source = GitSource(git=history.url if is_remote else str(history.folder))
    commits = commits_between(source, "good", "main")
    assert [each.subject for each in commits] == ["good", "commit 100%  [0m", "merged", "bad"]
    assert [each.hash for each in commits] == history.git("rev-parse", "main~3", "main~2", "main~1", "main").split()
    assert set(ship({"git": source.git, "rev": commits[2].hash}).files) == {"version", "side"}


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ("main", "HEAD", "both are the commit"),
        ("main", "good", "write good..main"),
        ("side", "main~2", "side is no ancestor of main~2; start from [0-9a-f]{12}"),
        ("typo", "main", "no commit 'typo'"),
        ("--all", "main", "no commit '--all'"),
    ],
)
def test_a_bad_range_says_what_to_write(history, good, bad, message):
    with pytest.raises(UsageError, match=message):
        commits_between(GitSource(git=str(history.folder)), good, bad)


def test_a_shallow_clone_is_named_as_the_cause(history, tmp_path):
    Repo(tmp_path / "shallow", "--depth=1", "--no-single-branch", history.url)
    with pytest.raises(UsageError, match="git fetch --unshallow"):
        commits_between(GitSource(git=str(tmp_path / "shallow")), "origin/side", "main")
