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

    def masked(self, text: str) -> str:
        return os.fsdecode(self.masked_bytes(os.fsencode(text)))

    def masked_bytes(self, data: bytes) -> bytes:
        return _masked(data, self._values)

    def first_file_with(self, folder: Path) -> str | None:
        """The masked name of one that holds a secret in its content, in its name, or as a link in its target."""
        for path in folder.rglob("*") if self._values else ():
            name = str(path.relative_to(folder))
            if self.are_in(name) or (self.are_in(os.readlink(path)) if path.is_symlink() else self._are_in_file(path)):
                return self.masked(name)
        return None

    def _are_in_file(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            data = b""
            while block := file.read(1 << 20):
                data = data[-len(self._values[0]) :] + block
                if any(value in data for value in self._values):
                    return True
        return False

    def masking(self, write: Callable[[bytes], object]) -> Masker:
        return Masker(self._values, write)


class Masker:
    """Passes a stream on with a * for each byte of a secret, so that a binary file keeps its layout."""

    def __init__(self, values: list[bytes], write: Callable[[bytes], object]) -> None:
        self._values, self._write, self._held = values, write, b""

    def write(self, data: bytes) -> None:
        data = _masked(self._held + data, self._values)
        # The stream may have been cut within a secret, so what could be the start of one waits for the rest.
        cut = min((_unfinished(data, value) for value in self._values), default=len(data))
        self._write(data[:cut])
        self._held = data[cut:]

    def close(self) -> None:
        self._write(self._held)
        self._held = b""


def _masked(data: bytes, values: list[bytes]) -> bytes:
    for value in values:
        data = data.replace(value, b"*" * len(value))
    return data


def _unfinished(data: bytes, value: bytes) -> int:
    """Where the longest ending of `data` starts that is a beginning of `value`."""
    start = data.find(value[:1], max(0, len(data) - len(value)))
    while start >= 0 and not value.startswith(data[start:]):
        start = data.find(value[:1], start + 1)
    return start if start >= 0 else len(data)
