"""A dataset, as the run directory records it for one point."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Dataset:
    folder: str  # relative to the run directory, or absolute
    digest: str  # of its content
    files: int  # named file_000000.<format> and so on
    format: str
    mode: str  # pipe or file
    channel: str
    epochs: int
    hyperparameters: dict[str, str]
