"""Podman, through its command."""

import base64
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator

from clusterbench.errors import ClusterbenchError
from clusterbench.images import identity
from clusterbench.images.engines.credentials import Login
from clusterbench.images.engines.engine import Recipe
from clusterbench.images.engines.output import Transcript
from clusterbench.images.streams import CHUNK_SIZE, Chunks


class Podman:
    name = "Podman"

    def config(self, reference: str) -> identity.Config | None:
        if subprocess.run(["podman", "image", "exists", "--", reference], capture_output=True).returncode == 1:
            return None
        return identity.from_inspection(json.loads(_podman(reference, "image", "inspect", "--", reference))[0])

    def build(self, recipe: Recipe, tag: str, transcript: Transcript) -> None:
        # The OCI format would ignore SHELL.
        command = ["podman", "build", "--format=docker", "--layers", "--force-rm", *recipe.options(tag)]
        if not transcript.run(command, recipe.context):
            raise transcript.build_failure(recipe.place)

    def pull(self, reference: str, platform: str | None, login: Login | None, transcript: Transcript) -> None:
        options = [f"--platform={platform}"] if platform else []
        if not _transfer(["pull", *options], reference, login, transcript):
            raise transcript.pull_failure(reference)

    def push(self, reference: str, login: Login | None, transcript: Transcript) -> None:
        if not _transfer(["push"], reference, login, transcript):
            raise transcript.push_failure(reference)

    def load(self, tar: Iterator[bytes], place: str, transcript: Transcript) -> None:
        with tempfile.NamedTemporaryFile(suffix=".tar") as file:
            file.writelines(tar)
            file.flush()
            if not transcript.run(["podman", "load", f"--input={file.name}"]):
                raise transcript.load_failure(place)

    def save(self, tag: str) -> Chunks:
        command = ["podman", "save", "--quiet", "--format=docker-archive", tag]
        with tempfile.TemporaryFile() as errors:
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
                assert process.stdout
                while chunk := process.stdout.read(CHUNK_SIZE):
                    yield chunk
            if process.returncode:
                errors.seek(0)
                raise _failure(tag, errors.read())

    def tag(self, reference: str, name: str) -> None:
        _podman(name, "tag", reference, name)

    def untag(self, name: str) -> None:
        _podman(name, "untag", name, name)


def _transfer(arguments: list[str], reference: str, login: Login | None, transcript: Transcript) -> bool:
    if login is None:
        return transcript.run(["podman", *arguments, "--", reference])
    pair = f"{login.user}:{'' if login.is_token else login.secret}"
    entry = {"auth": base64.b64encode(pair.encode()).decode(), "identitytoken": login.secret if login.is_token else ""}
    # Other users can read a command's arguments, and a pipe will not do: Podman reads the file more than once.
    with open(os.memfd_create("auth"), "w+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile() as memory:
        memory.write(json.dumps({"auths": {login.registry: entry}}).encode())
        memory.seek(0)
        return transcript.run(["podman", *arguments, "--authfile=/dev/stdin", "--", reference], memory)


def _podman(place: str, *arguments: str) -> bytes:
    result = subprocess.run(["podman", *arguments], capture_output=True)
    if result.returncode:
        raise _failure(place, result.stderr)
    return result.stdout


def _failure(place: str, output: bytes) -> ClusterbenchError:
    reason = output.decode(errors="replace").strip()
    return ClusterbenchError(f"{place}: Podman failed ({reason}); check the name, and that `podman info` works")
