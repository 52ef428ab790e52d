"""One build, as an engine is asked for it."""

from dataclasses import dataclass
from typing import IO


@dataclass(frozen=True)
class BuildRequest:
    label: str  # Errors about this build start with it.
    context_tar: IO[bytes]
    dockerfile: str  # This is a name inside the tar.
    args: dict[str, str]
    platform: str | None
    needs_buildkit: bool = False

    def command_arguments(self, tag: str) -> list[str]:
        """`docker build` and `podman build` take the same ones, and read the context from standard input."""
        platform = [f"--platform={self.platform}"] if self.platform else []
        args = [f"--build-arg={name}={value}" for name, value in self.args.items()]
        return [f"--file={self.dockerfile}", f"--tag={tag}", *platform, *args, "-"]
