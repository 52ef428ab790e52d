"""An image, as the run directory records it."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Image:
    digest: str  # hex SHA-256 of the content; unlike an engine's id, it is the same on every machine
    source: str  # how the config named it, for people
    architecture: str = ""  # as `uname -m` spells it; empty if unknown
    archive: str = ""  # a .tar.gz or .sif file in the run's image folder
    checksum: str = ""  # hex SHA-256 of that file
    pull: str = ""  # a registry reference, in place of an archive
    entry_point: list[str] = field(default_factory=list)  # ENTRYPOINT, then CMD
    workdir: str = ""

    @property
    def tag(self) -> str:
        return f"localhost/clusterbench:{self.digest[:32]}"
