import tarfile

import pytest

from clusterbench.errors import UsageError
from clusterbench.images.build.context import pack

RUN = '{"clusterbench": 1}'


def sent(folder, files, dockerfile="Dockerfile", exclude=None):
    for name, text in {dockerfile: "FROM scratch", **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    with pack(folder, (folder / dockerfile).resolve(), exclude) as (file, name), tarfile.open(fileobj=file) as tar:
        assert tar.extractfile(name).read() == b"FROM scratch"
        return set(tar.getnames()) - {name, ".dockerignore"}


def test_run_directories_and_the_folders_made_for_them_stay_out(tmp_path):
    files = {
        "new [1]/Logs/build.log": "",
        "runs/may/1/manifest.json": RUN,
        "src/old/manifest.json": RUN,
        "failed/.clusterbench": "",
        "src/a.c": "",
        "web/manifest.json": '{"name": "clusterbench"}',
        ".dockerignore": "!runs/may/1/manifest.json",
    }
    (tmp_path / "empty").mkdir()
    expected = {"empty", "src", "src/a.c", "web", "web/manifest.json"}
    assert sent(tmp_path, files, exclude=tmp_path / "new [1]") == expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("build", "BUILD a.o src src/a.c src/b.o"),
        ("\ufeff/build/\r\n# BUILD\r\n *.o \r\n", "BUILD src src/a.c src/b.o"),
        ("**/*.o", "BUILD build src src/a.c"),
        ("*\n!src\nsrc/*.o", "src src/a.c"),
        ("*\n!src/a.c", "src src/a.c"),
        ("*\n!**/*.c", "src src/a.c"),
        ("[^s]*", "src src/a.c src/b.o"),
    ],
)
def test_dockerignore_is_honoured(tmp_path, rules, expected):
    files = dict.fromkeys(["BUILD", "a.o", "build/c.o", "src/a.c", "src/b.o"], "")
    assert sent(tmp_path, {**files, ".dockerignore": rules}) == set(expected.split())


def test_a_bad_pattern_is_refused(tmp_path):
    with pytest.raises(UsageError, match="bad pattern"):
        sent(tmp_path, {".dockerignore": "[z-a]"})


def test_a_dockerfile_may_lie_outside_with_its_own_ignore_file(tmp_path):
    files = {"a": "", "b": "", ".dockerignore": "a", "../gpu.docker.dockerignore": "b"}
    (tmp_path / "context").mkdir()
    assert sent(tmp_path / "context", files, dockerfile="../gpu.docker") == {"a"}


def test_a_link_is_sent_as_a_link(tmp_path):
    (tmp_path / "loop").symlink_to(".")
    assert sent(tmp_path, {}) == {"loop"}
