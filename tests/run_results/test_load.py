"""Each command fetches only what it reads."""

import contextlib
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

import clusterbench
from clusterbench.hosts.local import LocalHost
from clusterbench.rundir.directory import RunDirectory
from clusterbench.supervision.logs import excerpts


class CopyingHost(LocalHost):
    """Mirrors as a host over SSH does, and notes the files."""

    def __init__(self, folder):
        self.folder, self.fetched = folder, set()

    @contextlib.contextmanager
    def mirror(self, folder, parts, only):
        for path in (path for part in parts for path in Path(folder, part).rglob("*") if path.is_file()):
            if any(fnmatchcase(str(name := path.relative_to(folder)), pattern) for pattern in only):
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, self.folder / name)
                self.fetched.add(path.suffix)
        yield self.folder


@pytest.mark.parametrize(
    ("keys", "for_statuses"),
    [("", {".jsonl"}), ("metrics: {m: {regex: (7), file: 'a[1].out'}}", {".jsonl", ".log", ".out"})],
)
def test_no_command_fetches_an_artifact_that_it_does_not_read(project, keys, for_statuses):
    project.deploy(f"command: echo 7 | tee 'a[1].out' big.prof\nartifacts: [big.prof]\n{keys}")
    directory = RunDirectory(host := CopyingHost(project.folder / "mirror"), str(project.run))
    assert clusterbench.status(directory).ok == 1
    assert [excerpt.output for excerpt in excerpts(directory, [], False)] == [b"7\n"]
    assert clusterbench.run(directory, retry_failed=True).ok == 1
    assert host.fetched == for_statuses
    assert clusterbench.results(directory).exit_status == 0
    assert host.fetched == {*for_statuses, ".log"}
