"""Drive Podman through its command, which needs no running service."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace

from clusterbench.errors import ClusterbenchError
from clusterbench.images import identity
from clusterbench.images.build.request import BuildRequest
from clusterbench.images.engines.credentials import Login
from clusterbench.images.engines.output import EngineOutput
from clusterbench.images.streams import Chunks, read_chunks


class PodmanEngine:
    name = "Podman"

    def build(self, request: BuildRequest, tag: str, output: EngineOutput) -> bool:
        # In its default format, OCI, Podman would ignore the SHELL instruction.
        command = ["podman", "build", "--format=docker", "--layers", "--force-rm", *request.command_arguments(tag)]
        return output.run(command, request.context_tar)

    def pull(self, reference: str, platform: str | None, login: Login | None, output: EngineOutput) -> bool:
        options = [f"--platform={platform}"] if platform else []
        return _run_with_login(["pull", *options], reference, login, output)

    def push(self, reference: str, login: Login | None, output: EngineOutput) -> bool:
        return _run_with_login(["push"], reference, login, output)

    def load(self, tar: Iterator[bytes], output: EngineOutput) -> bool:
        with tempfile.NamedTemporaryFile(suffix=".tar") as file:
            file.writelines(tar)
            file.flush()
            return output.run(["podman", "load", f"--input={file.name}"])

    def save(self, tag: str) -> Chunks:
        command = ["podman", "save", "--quiet", "--format=docker-archive", tag]
        with tempfile.TemporaryFile() as errors:
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
                assert process.stdout
                yield from read_chunks(process.stdout)
            if process.returncode:
                errors.seek(0)
                raise _failure(tag, errors.read())

    def tag(self, reference: str, name: str) -> None:
        _podman(name, "tag", reference, name)

    def untag(self, name: str) -> None:
        _podman(name, "untag", name, name)

    def remove(self, name: str) -> None:
        _podman(name, "rmi", "--no-prune", "--", name)

    def inspect(self, reference: str) -> identity.ImageConfig | None:
        if subprocess.run(["podman", "image", "exists", "--", reference], capture_output=True).returncode == 1:
            return None
        return identity.from_inspection(json.loads(_podman(reference, "image", "inspect", "--", reference))[0])


def _run_with_login(arguments: list[str], reference: str, login: Login | None, output: EngineOutput) -> bool:
    if login is None:
        return output.run(["podman", *arguments, "--", reference])
    if login.is_token:
        entry = {"auth": replace(login, secret="").basic_auth, "identitytoken": login.secret}
    else:
        entry = {"auth": login.basic_auth}
    # The secret goes into a file in memory. Other users can read a command's arguments, and a pipe would not do,
    # because Podman reads the file more than once.
    with open(os.memfd_create("auth"), "w+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile() as memory:
        memory.write(json.dumps({"auths": {login.registry: entry}}).encode())
        memory.seek(0)
        return output.run(["podman", *arguments, "--authfile=/dev/stdin", "--", reference], memory)


def _podman(place: str, *arguments: str) -> bytes:
    result = subprocess.run(["podman", *arguments], capture_output=True)
    if result.returncode:
        raise _failure(place, result.stderr)
    return result.stdout


def _failure(place: str, output: bytes) -> ClusterbenchError:
    reason = output.decode(errors="replace").strip()
    return ClusterbenchError(f"{place}: Podman failed ({reason}); check the name, and that `podman info` works")
