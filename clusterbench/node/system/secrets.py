"""Keeping the values of secrets out of all that is stored."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path

SHORTEST = 4  # a shorter line of a secret would be found all over the output


class Secrets:
    def __init__(self, names: Iterable[str]) -> None:
        self.variables = {name: os.environ[name] for name in names if os.environ.get(name)}
        lines = {line.strip() for text in self.variables.values() for line in os.fsencode(text).splitlines()}
        self._values = sorted((line for line in lines if len(line) >= SHORTEST), key=len, reverse=True)

    def are_in(self, text: str) -> bool:
        return any(value in os.fsencode(text) for value in self._values)

    def first_file_with(self, folder: Path) -> Path | None:
        for path in folder.rglob("*") if self._values else ():
            if path.is_file() and not path.is_symlink():
                with path.open("rb") as file:
                    data = b""
                    while block := file.read(1 << 20):
                        data = data[-len(self._values[0]) :] + block
                        if any(value in data for value in self._values):
                            return path
        return None

    def masking(self, write: Callable[[bytes], object]) -> Masker:
        return Masker(self._values, write)


class Masker:
    """Passes a stream on with a * for each byte of a secret, so that a binary file keeps its layout."""

    def __init__(self, values: list[bytes], write: Callable[[bytes], object]) -> None:
        self._values, self._write, self._held = values, write, b""

    def write(self, data: bytes) -> None:
        data = self._held + data
        for value in self._values:
            data = data.replace(value, b"*" * len(value))
        # The stream may have been cut within a secret, so what could be the start of one waits for the rest.
        starts = (size for value in self._values for size in range(1, len(value)) if data.endswith(value[:size]))
        cut = len(data) - max(starts, default=0)
        self._write(data[:cut])
        self._held = data[cut:]

    def close(self) -> None:
        self._write(self._held)
        self._held = b""
