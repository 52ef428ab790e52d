"""Bringing a profiler's files and `artifacts` back with the report, as far as they fit."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from clusterbench.config.own_output import REPORT_MARKER, report_files
from clusterbench.hosts import operations
from clusterbench.progress import Progress
from clusterbench.run_results.hidden_values import HiddenValues
from clusterbench.run_results.secrets import SHORTEST
from clusterbench.rundir.directory import RunDirectory
from clusterbench.wording import counted, some

MOST_BYTES, MOST_FILES = 100_000_000, 1000  # for one report
KINDS = ("profile", "artifacts")  # the report's subfolders


def bring_back(run: RunDirectory, folders: Mapping[str, str], report: Path, progress: Progress) -> None:
    """`folders` maps each one in the report, as in `profile/1-gemm`, to the run's own. Earlier ones come first."""
    _make_room(report, folders)
    if not folders:
        return
    sizes = run.host.call(operations.sizes_below, run.root, list(folders.values()))
    wanted, left, room = dict[str, Path](), [], MOST_BYTES
    for destination, source in folders.items():
        for name, size in sizes[source].items():
            if size <= room and len(wanted) < MOST_FILES:
                wanted[f"{source}/{name}"] = report / destination / name
                room -= size
            else:
                left.append(f"{source}/{name}")
    _warn(run, left, f"a report takes {MOST_BYTES // 10**6} MB in {MOST_FILES:,} files at most", progress)
    hidden = [text.encode() for text in HiddenValues(run.plan().config).texts if len(text) >= SHORTEST]
    telling = []
    with run.host.mirror(run.root, list(wanted)) as root:
        for name, copy in wanted.items():
            data = (root / name).read_bytes()
            if any(text in data or text in name.encode(errors="replace") for text in hidden):
                telling.append(name)
            else:
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(data)
    _warn(run, telling, "a report hides a value of the config that is in there", progress)


def _make_room(report: Path, folders: Mapping[str, str]) -> None:
    """Remove what an earlier report has brought, and nothing else. Each subfolder's marker lists what is ours."""
    for kind in KINDS:
        folder, names = report / kind, [name.partition("/")[2] for name in folders if name.startswith(f"{kind}/")]
        earlier = report_files(folder)
        for name in earlier - {"", ".", ".."}:
            if "/" not in name:
                shutil.rmtree(folder / name, ignore_errors=True)
        if names or earlier:
            folder.mkdir(exist_ok=True)
            (folder / REPORT_MARKER).write_text("\n".join(names))


def _warn(run: RunDirectory, names: list[str], why: str, progress: Progress) -> None:
    if names:
        progress.warn(f"left {counted(len(names), 'file')} in {run}, since {why}: {some(names)}")
