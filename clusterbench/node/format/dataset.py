"""A dataset, as the run directory records it for one point."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Dataset:
    folder: str  # relative to the run directory, or absolute
    digest: str  # of its content
    files: int  # named by `file_name`
    file_bytes: int  # of each
    format: str
    mode: str  # pipe or file
    channels: list[str]  # each carries the whole dataset
    epochs: int
    hyperparameters: dict[str, str]


def file_name(number: int, record_format: str) -> str:
    return f"file_{number:06}.{record_format}"
