"""What arrives from a downloaded file, and what is refused."""

import io
import json
import stat
import subprocess
import tarfile
import time
import zipfile

import pytest

from clusterbench import UsageError
from clusterbench.sources import tree
from tests.sources.origins import LONG_AGO, entry, link, tar_of


def zip_of(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, (content, mode) in files.items():
            header = zipfile.ZipInfo(name, (2017, 7, 14, 2, 40, 0))
            header.external_attr = mode << 16
            archive.writestr(header, content)
    return data.getvalue()


def app_tar(compression):
    entries = entry("./app-1/src/a.c", b"int"), entry("./app-1/go", b"run", mode=0o4711), link("./app-1/b.c", "src/a.c")
    return tar_of(entry(".", type=tarfile.DIRTYPE), *entries, compression=compression)


APP_ZIP = zip_of({
    "app-1/": ("", stat.S_IFDIR),
    "app-1\\src\\a.c": ("int", 0),
    "app-1/go": ("run", 0o755),
    "app-1/b.c": ("src/a.c", stat.S_IFLNK),
    "__MACOSX/app-1/._go": ("", 0),
})  # fmt: skip
APPS = {
    "a.tar": app_tar(""),
    "a.tgz": app_tar("gz"),
    "a.tar.bz2": app_tar("bz2"),
    "a.tar.xz": app_tar("xz"),
    "tarball": app_tar("gz"),
    "a.ZIP": APP_ZIP,
    "v1.2": APP_ZIP,
}


@pytest.mark.parametrize("name", APPS)
def test_an_archive_arrives_without_its_top_folder_and_with_modes_links_and_times(ship, server, name):
    shipped = ship(server.offer(name, APPS[name]))
    assert shipped.files == {"src/a.c": b"int", "go": b"run"}
    assert [shipped.headers[each].mode for each in ("src/a.c", "go")] == [0o644, 0o755]
    assert shipped.headers["b.c"].linkname == "src/a.c"
    assert shipped.headers["go"].mtime == LONG_AGO


@pytest.mark.parametrize("names", [["a/x", "b/x"], ["a/x", "README"], ["only"]])
def test_anything_but_a_lone_top_folder_stays(ship, server, names):
    source = server.offer("a.tgz", tar_of(*map(entry, names)))
    assert list(ship(source | {"into": "deep/er"}).files) == [f"deep/er/{name}" for name in names]


@pytest.mark.parametrize(
    ("name", "data", "mode"),
    [
        ("table.csv", b"a,b\n", 0o644),
        ("setup.sh", b"#!/bin/sh\n", 0o755),
        ("model.npz", APP_ZIP, 0o644),
        ("zipapp", b"#!/bin/python\n" + APP_ZIP, 0o755),
        ("zeros", bytes(20480), 0o644),
        ("empty", b"", 0o644),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_archive_arrives_as_one_file(ship, server, name, data, mode):
    source = server.offer(name, data)
    shipped = ship(source | {"url": f"{source['url']}?raw=1", "into": "data"})
    assert (shipped.files, shipped.headers[f"data/{name}"].mode) == ({f"data/{name}": data}, mode)


def test_no_time_lies_in_the_future_or_before_1980(ship, server):
    headers = ship(server.offer("a.tgz", tar_of(entry("new", mtime=2**33), entry("old", mtime=0)))).headers
    assert headers["new"].mtime <= time.time()
    assert time.gmtime(headers["old"].mtime).tm_year == 1980


def test_a_hard_link_has_its_content_and_the_last_of_a_name_counts(ship, server):
    entries = (
        entry("t/a", b"1"),
        entry("t/b", type=tarfile.LNKTYPE, linkname="t/a"),
        entry("t/c", b"2"),
        entry("t/c", b"3"),
    )
    assert ship(server.offer("a.tgz", tar_of(*entries))).files == {"a": b"1", "b": b"1", "c": b"3"}


REFUSED = {
    "parent.tgz": (tar_of(entry("a/../../x")), "outside the working folder"),
    "absolute.tgz": (tar_of(entry("/x")), "outside the working folder"),
    "parent.zip": (zip_of({"..\\x": ("", 0)}), "outside the working folder"),
    "below-link.tgz": (tar_of(link("a", ".."), entry("a/x")), "as a folder and as a file or link"),
    "link-later.tgz": (tar_of(entry("a/x"), link("a", "..")), "as a folder and as a file or link"),
    "hard-link.tgz": (tar_of(entry("a", type=tarfile.LNKTYPE, linkname="b")), "a hard link to nothing"),
    "fifo.tgz": (tar_of(entry("a", type=tarfile.FIFOTYPE)), "a device or a FIFO"),
    "long.tgz": (tar_of(entry("x" * 256)), "no file can be called"),
    "page.tar.gz": (b"<html>", "named like an archive"),
    "short.tar": (tar_of(entry("a", bytes(5000)), compression="")[:2000], "cannot be unpacked"),
    "flipped.zip": (zip_of({"a": ("content", 0)}).replace(b"content", b"CONTENT"), "cannot be unpacked"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_harmful_or_damaged_archive_is_refused_by_name(ship, server, name):
    data, cause = REFUSED[name]
    with pytest.raises(UsageError, match=f"{name} .*{cause}"):
        ship(server.offer(name, data))


def test_links_that_lead_out_are_left_out_with_a_warning(ship, server):
    outward = link("absolute", "/nowhere"), link("up", "d/../../x"), link("sly", "d/top/.."), link("loop", "loop")
    shipped = ship(server.offer("a.tgz", tar_of(link("d/top", ".."), link("built", "d/later.so"), *outward)))
    assert set(shipped.headers) == {"d", "d/top", "built"}
    assert "left out: absolute (to /nowhere" in shipped.warnings[0]


@pytest.mark.parametrize(("limit", "value", "message"), [("MAX_BYTES", 5000, "GiB"), ("MAX_MEMBERS", 2, "2 files")])
def test_an_archive_over_a_limit_is_refused(ship, server, monkeypatch, limit, value, message):
    monkeypatch.setattr(tree, limit, value)
    with pytest.raises(UsageError, match=f"holds over .*{message}"):
        ship(server.offer("a.tgz", tar_of(*(entry(name, bytes(2000)) for name in "abc"))))


def test_sources_merge_but_a_clash_names_both(ship, server, tmp_path):
    first = server.offer("one.tgz", tar_of(entry("src/a", b"a"), entry("LICENSE", b"same")))
    second = server.offer("two.tgz", tar_of(entry("src/b", b"b"), entry("LICENSE", b"same")))
    assert set(ship(first, second).files) == {"src/a", "src/b", "LICENSE"}
    (tmp_path / "LICENSE").write_text("mine")
    with pytest.raises(UsageError, match=r"/LICENSE and http.*one.tgz both bring 'LICENSE'.*into"):
        ship(first, "LICENSE")
    with pytest.raises(UsageError, match=r"one.tgz and http.*two.tgz both bring 'src/a'"):
        ship(first, second | {"into": "src/a"})


LINKS = tar_of(entry("a", b"text"), link("b", "a"), link("later", "built"), link("here", "."))


@pytest.mark.parametrize(
    "build",
    [
        "before",
        "prepare",
        "build",
    ],
)
def test_links_are_links_on_the_node(project, server, build):
    config = {"files": [server.offer("a.tgz", LINKS)], build: "cp b built", "retries": 0}
    project.deploy(json.dumps(config | {"command": 'test -L b; echo "seen: $(cat here/later)"'}))
    assert project.printed() == ["text"]


@pytest.mark.cluster
@pytest.mark.parametrize("kind", ["url", "git"])
def test_an_autotools_release_builds_without_regenerating_itself(project, server, repo, kind):
    (repo.folder / "configure.ac").write_text(
        "AC_INIT([hi], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
    )
    (repo.folder / "Makefile.am").write_text("bin_PROGRAMS = hi\n")
    (repo.folder / "hi.c").write_text('#include <stdio.h>\nint main() { puts("seen: hi"); }\n')
    subprocess.run("autoreconf --install", shell=True, cwd=repo.folder, check=True, capture_output=True)
    repo.commit("Release", {})
    release = subprocess.check_output(["tar", "cz", "--exclude=.git", "app"], cwd=server.folder)
    source = server.offer("hi.tar.gz", release) if kind == "url" else {"git": repo.url}
    build = "./configure && make ACLOCAL=false AUTOCONF=false AUTOMAKE=false"
    project.deploy(json.dumps({"files": [source], "prepare": build, "command": "make --question hi && ./hi"}))
    assert project.printed() == ["hi"]
