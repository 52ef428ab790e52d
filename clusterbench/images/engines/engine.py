"""What we need of a container engine on the machine that deploys."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Protocol

from clusterbench.images.engines.credentials import Login
from clusterbench.images.engines.output import Transcript
from clusterbench.images.identity import Config
from clusterbench.images.streams import Chunks


@dataclass(frozen=True)
class Recipe:
    place: str  # what an error names
    context: IO[bytes]  # a tar file
    dockerfile: str  # a name in it
    args: dict[str, str]
    platform: str | None
    needs_buildkit: bool = False

    def options(self, tag: str) -> list[str]:
        """For `docker build` or `podman build`, with the context on standard input."""
        platform = [f"--platform={self.platform}"] if self.platform else []
        args = [f"--build-arg={name}={value}" for name, value in self.args.items()]
        return [f"--file={self.dockerfile}", f"--tag={tag}", *platform, *args, "-"]


class Engine(Protocol):
    """Every failure is a ClusterbenchError."""

    name: str

    def config(self, reference: str) -> Config | None:
        """None if the engine does not have the image."""

    def build(self, recipe: Recipe, tag: str, transcript: Transcript) -> None: ...

    def pull(self, reference: str, platform: str | None, login: Login | None, transcript: Transcript) -> None: ...

    def push(self, reference: str, login: Login | None, transcript: Transcript) -> None: ...

    def load(self, tar: Iterator[bytes], place: str, transcript: Transcript) -> None: ...

    def save(self, tag: str) -> Chunks:
        """A tar with this tag alone."""

    def tag(self, reference: str, name: str) -> None: ...

    def untag(self, name: str) -> None: ...
