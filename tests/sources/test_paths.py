"""`{path, into}`: files of this machine that arrive at another place than their own."""

import pytest

from clusterbench import UsageError


@pytest.fixture(autouse=True)
def files(tmp_path):
    for name in ("a/b/src/main.c", "a/b/src/lib/x.c", "a/b/src/lib/x.h", "extra/lib/y.c", "clash/lib/x.c"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)


@pytest.mark.parametrize(
    ("path", "into", "names"),
    [
        ("a/b/src", ".", {"main.c", "lib/x.c", "lib/x.h"}),
        ("a/b/src/lib/", "to/here", {"to/here/x.c", "to/here/x.h"}),
        ("a/b/src/main.c", "code", {"code/main.c"}),
        ("a/b/src/**/*.c", ".", {"main.c", "lib/x.c"}),
        ("a/../ext*", "in", {"in/extra/lib/y.c"}),
    ],
)
def test_it_arrives_in_that_folder(ship, path, into, names):
    assert set(ship({"path": path, "into": into}).files) == names


def test_folders_are_merged_but_files_that_differ_are_refused(ship):
    entries = [{"path": path, "into": "."} for path in ("a/b/src", "extra", "clash")]
    assert set(ship(*entries[:2]).files) == {"main.c", "lib/x.c", "lib/x.h", "lib/y.c"}
    with pytest.raises(UsageError, match=r"both bring 'lib/x\.c', and differ"):
        ship(*entries)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"path": "absent"}, "'absent' does not exist"),
        ({"path": "a", "into": "../b"}, "outside the working folder"),
        ({"path": "a", "inot": "b"}, "did you mean 'into'"),
        ({"path": ["a"]}, "needs a single value"),
        ({"into": "a"}, "exactly one of path, url and git"),
    ],
)
def test_a_bad_entry_is_refused(ship, entry, message):
    with pytest.raises(UsageError, match=message):
        ship(entry)
