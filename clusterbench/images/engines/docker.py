"""Docker, through its SDK; and through its command for BuildKit, which the SDK lacks."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import docker
from docker.errors import APIError, DockerException, NotFound
from docker.utils import parse_repository_tag
from requests import RequestException
from urllib3.exceptions import HTTPError

from clusterbench.errors import ClusterbenchError
from clusterbench.images import identity
from clusterbench.images.engines.credentials import Login
from clusterbench.images.engines.engine import Recipe
from clusterbench.images.engines.output import Transcript
from clusterbench.images.streams import CHUNK_SIZE, Chunks

_FAILURES = (DockerException, RequestException, HTTPError)


class Docker:
    name = "Docker"

    def __init__(self) -> None:
        try:
            client: Any = docker.from_env(timeout=30)
        except Exception as error:  # an ssh:// host or a damaged context fails in its own way
            raise _unreachable(error) from error
        self._api = client.api
        self._api.timeout = None  # a large image takes minutes to yield its first byte
        # For a build, the SDK would ask every credential helper about every registry, and fail if any one did.
        self._api._set_auth_headers = lambda headers: None

    def config(self, reference: str) -> identity.Config | None:
        with _errors(reference, "check the image's name"):
            try:
                return identity.from_inspection(self._api.inspect_image(reference))
            except NotFound:
                return None

    def build(self, recipe: Recipe, tag: str, transcript: Transcript) -> None:
        with _errors(recipe.place):
            has_bridge = any(network["Name"] == "bridge" for network in self._api.networks())
        network = None if has_bridge else "host"
        if recipe.needs_buildkit:
            succeeded = self._build_with_buildkit(recipe, tag, network, transcript)
        else:
            succeeded = _follow(
                transcript,
                self._api.build,
                fileobj=recipe.context,
                custom_context=True,
                dockerfile=recipe.dockerfile,
                tag=tag,
                buildargs=dict(recipe.args),  # the SDK adds proxy settings to it
                platform=recipe.platform,
                network_mode=network,
                rm=True,
                forcerm=True,
                decode=True,
            )
        if not succeeded:
            raise transcript.build_failure(recipe.place)

    def _build_with_buildkit(self, recipe: Recipe, tag: str, network: str | None, transcript: Transcript) -> bool:
        if not shutil.which("docker"):
            raise ClusterbenchError(
                f"{recipe.place}: needs BuildKit, and there is no docker command on PATH; install it with buildx"
            )
        options = [f"--network={network}"] if network else []
        # BUILDX_BUILDER may name a builder that neither sees the engine's images nor leaves its result there.
        environment = {name: value for name, value in os.environ.items() if name != "BUILDX_BUILDER"}
        command = ["docker", "build", "--progress=plain", *options, *recipe.options(tag)]
        return transcript.run(command, recipe.context, {**environment, "DOCKER_BUILDKIT": "1"})

    def pull(self, reference: str, platform: str | None, login: Login | None, transcript: Transcript) -> None:
        options = {"platform": platform, "auth_config": _auth(login), "stream": True, "decode": True}
        if not _follow(transcript, self._api.pull, repository=reference, **options):
            raise transcript.pull_failure(reference)

    def push(self, reference: str, login: Login | None, transcript: Transcript) -> None:
        options = {"auth_config": _auth(login), "stream": True, "decode": True}
        if not _follow(transcript, self._api.push, repository=reference, **options):
            raise transcript.push_failure(reference)

    def load(self, tar: Iterator[bytes], place: str, transcript: Transcript) -> None:
        if not _follow(transcript, self._api.load_image, data=tar, quiet=True):
            raise transcript.load_failure(place)

    def save(self, tag: str) -> Chunks:
        with _errors(tag):
            yield from self._api.get_image(tag, CHUNK_SIZE)

    def tag(self, reference: str, name: str) -> None:
        with _errors(name):
            self._api.tag(reference, *parse_repository_tag(name))

    def untag(self, name: str) -> None:
        with _errors(name):
            self._api.remove_image(name, noprune=True)


def _auth(login: Login | None) -> dict[str, str]:
    if login is None:
        return {}  # None would make the SDK search for credentials again
    if login.is_token:
        return {"identitytoken": login.secret, "serveraddress": login.registry}
    return {"username": login.user, "password": login.secret, "serveraddress": login.registry}


def _follow(transcript: Transcript, request: Any, **arguments: Any) -> bool:
    """Record a request's events, and say whether it succeeded. A failure is often just an event."""
    try:
        return _record(request(**arguments), transcript)
    except _FAILURES as error:
        transcript.write(f"{_reason(error)}\n")
        return False


def _record(events: Iterable[dict[str, Any]], transcript: Transcript) -> bool:
    moved: dict[str, int] = {}
    for event in events:
        if error := event.get("error") or (event.get("errorDetail") or {}).get("message"):
            transcript.write(f"{error}\n")
            return False
        if "stream" in event:
            transcript.write(event["stream"])
        elif current := (event.get("progressDetail") or {}).get("current"):
            layer = event.get("id", "")
            moved[layer] = max(current, moved.get(layer, 0))
            transcript.advance(sum(moved.values()), None, "bytes")
        elif "status" in event:
            transcript.write(": ".join(event[key] for key in ("id", "status") if key in event) + "\n")
    return True


def _reason(error: Exception) -> str:
    return str(error.explanation if isinstance(error, APIError) and error.explanation else error)


@contextmanager
def _errors(place: str, remedy: str = "check that it runs and has disk space, then try again") -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise ClusterbenchError(f"{place}: Docker failed ({_reason(error)}); {remedy}") from error


def _unreachable(error: Exception) -> ClusterbenchError:
    place = os.environ.get("DOCKER_HOST") or "Docker"
    elsewhere = "install Podman, or give image.archive, which needs no engine"
    if "Permission denied" in str(error):
        return ClusterbenchError(
            f"{place}: you have no permission to use the engine's socket; join the docker group, {elsewhere}"
        )
    absent = any(words in str(error) for words in ("No such file", "Connection refused"))
    cause = "" if absent else f" ({error})"
    return ClusterbenchError(f"{place}: no container engine answers{cause}; start Docker, {elsewhere}")
