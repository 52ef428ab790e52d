"""Telling what clusterbench wrote from a user's input. As input, it would make every measurement look new."""

import os
from pathlib import Path

from clusterbench.node.format.plan import MANIFEST, MARKER

REPORT_MARKER = ".clusterbench-report"  # lists the files of the report beside it


def is_run_directory(path: Path) -> bool:
    """A copy may have lost the hidden marker, and a run whose deploy failed has no manifest."""
    manifest = path / MANIFEST
    return os.path.isfile(path / MARKER) or (
        os.access(manifest, os.R_OK) and b'"clusterbench":' in manifest.read_bytes()[:99]
    )


def is_own_output(path: Path) -> bool:
    """True for a run directory, a report's file, and a folder that holds a report and nothing else."""
    if os.path.isdir(path):
        report = report_files(path)
        others = (path / name for name in os.listdir(path) if name not in report) if report else ()
        return is_run_directory(path) or bool(report and all(map(is_own_output, others)))
    return path.name in report_files(path.parent)


def report_files(folder: Path) -> set[str]:
    marker = folder / REPORT_MARKER
    return {marker.name, *marker.read_text(errors="replace").splitlines()} if os.path.isfile(marker) else set()
