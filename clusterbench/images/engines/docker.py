"""Drive Docker through its SDK, which needs no `docker` command and takes credentials without a file.

The SDK cannot use BuildKit, so only those builds run the command.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import docker
from docker.errors import APIError, DockerException, NotFound
from docker.utils import parse_repository_tag, version_gte
from requests import RequestException
from urllib3.exceptions import HTTPError

from clusterbench.errors import ClusterbenchError
from clusterbench.images import identity
from clusterbench.images.build.request import BuildRequest
from clusterbench.images.engines.credentials import Login
from clusterbench.images.engines.output import EngineOutput
from clusterbench.images.streams import CHUNK_SIZE, Chunks

_SDK_ERRORS = (DockerException, RequestException, HTTPError)
_PLATFORM_FIELDS = ("Os", "Architecture", "Variant")


class DockerEngine:
    name = "Docker"

    def __init__(self, platform: str | None) -> None:
        """In the containerd store a tag holds several platforms. Unless told which, Docker takes this machine's."""
        try:
            client: Any = docker.from_env(timeout=30)
        except Exception as error:  # An ssh:// host or a damaged context raises errors that are not the SDK's.
            raise _unreachable(error) from error
        self._api = client.api
        self._api.timeout = None  # Saving a large image can take minutes before its first byte comes.
        # Before a build, the SDK would ask every credential helper about every registry, and fail if any one did.
        self._api._set_auth_headers = lambda headers: None
        self._platform = None
        if platform and version_gte(self._api.api_version, "1.49"):  # Docker 28.1
            with _errors("Docker"):
                self._platform = platform if "containerd" in str(self._api.info().get("DriverStatus")) else None

    def build(self, request: BuildRequest, tag: str, output: EngineOutput) -> bool:
        with _errors(request.label):
            has_bridge = any(network["Name"] == "bridge" for network in self._api.networks())
        network = None if has_bridge else "host"
        if request.needs_buildkit:
            return _build_with_buildkit(request, tag, network, output)
        return _follow(
            output,
            self._api.build,
            fileobj=request.context_tar,
            custom_context=True,
            dockerfile=request.dockerfile,
            tag=tag,
            buildargs=dict(request.args),  # The SDK adds proxy settings to the dict, so it gets a copy.
            platform=request.platform,
            network_mode=network,
            rm=True,
            forcerm=True,
            decode=True,
        )

    def pull(self, reference: str, platform: str | None, login: Login | None, output: EngineOutput) -> bool:
        return _follow(output, self._api.pull, repository=reference, platform=platform, **_registry_options(login))

    def push(self, reference: str, login: Login | None, output: EngineOutput) -> bool:
        with _errors(reference), self._only(self._details(reference)):
            return _follow(output, self._api.push, repository=reference, **_registry_options(login))

    def load(self, tar: Iterator[bytes], output: EngineOutput) -> bool:
        return _follow(output, self._api.load_image, data=tar, quiet=True)

    def save(self, tag: str) -> Chunks:
        with _errors(tag):
            with self._only(self._details(tag)):
                chunks = self._api.get_image(tag, CHUNK_SIZE)
            yield from chunks

    def tag(self, reference: str, name: str) -> None:
        with _errors(name):
            self._api.tag(reference, *parse_repository_tag(name))

    def untag(self, name: str) -> None:
        with _errors(name):
            self._api.remove_image(name, noprune=True)

    remove = untag

    def inspect(self, reference: str) -> identity.ImageConfig | None:
        with _errors(reference, "check the image's name"):
            try:
                return identity.from_inspection(self._details(reference))
            except NotFound:
                return None

    def _details(self, reference: str) -> dict[str, Any]:
        """Those of the wanted platform if the image has it. The id is that of the whole, as only that can be tagged."""
        details: dict[str, Any] = self._api.inspect_image(reference)
        if self._platform:
            wanted = dict(zip(_PLATFORM_FIELDS, self._platform.split("/"), strict=False))
            with suppress(NotFound), self._only(wanted):
                return {**self._api.inspect_image(reference), "Id": details["Id"]}
        return details

    @contextmanager
    def _only(self, details: dict[str, Any]) -> Iterator[None]:
        """Name a platform in each request. The SDK has no argument for it, but is a session of `requests`."""
        if self._platform:
            platform = {field.lower(): details[field] for field in _PLATFORM_FIELDS if details.get(field)}
            self._api.params = {"platform": json.dumps(platform)}
        try:
            yield
        finally:
            self._api.params = {}


def _build_with_buildkit(request: BuildRequest, tag: str, network: str | None, output: EngineOutput) -> bool:
    if not shutil.which("docker"):
        raise ClusterbenchError(
            f"{request.label}: needs BuildKit, and there is no docker command on PATH; install it with buildx"
        )
    options = [f"--network={network}"] if network else []
    # BUILDX_BUILDER may name a builder that neither sees the engine's images nor leaves its result there.
    environment = {name: value for name, value in os.environ.items() if name != "BUILDX_BUILDER"}
    command = ["docker", "build", "--progress=plain", *options, *request.command_arguments(tag)]
    return output.run(command, request.context_tar, {**environment, "DOCKER_BUILDKIT": "1"})


def _registry_options(login: Login | None) -> dict[str, Any]:
    auth = {}  # Given None instead, the SDK would search for credentials again.
    if login and login.is_token:
        auth = {"identitytoken": login.secret, "serveraddress": login.registry}
    elif login:
        auth = {"username": login.user, "password": login.secret, "serveraddress": login.registry}
    return {"auth_config": auth, "stream": True, "decode": True}


def _follow(output: EngineOutput, call: Callable[..., Iterable[dict[str, Any]]], **arguments: Any) -> bool:
    """Record the events of a call, and return whether it succeeded. Docker reports most failures as an event."""
    bytes_by_layer: dict[str, int] = {}
    try:
        for event in call(**arguments):
            if message := event.get("error") or (event.get("errorDetail") or {}).get("message"):
                output.write(f"{message}\n")
                return False
            if "stream" in event:
                output.write(event["stream"])
            elif current := (event.get("progressDetail") or {}).get("current"):
                layer = event.get("id", "")
                bytes_by_layer[layer] = max(current, bytes_by_layer.get(layer, 0))
                output.advance(sum(bytes_by_layer.values()), None, "bytes")
            elif "status" in event:
                output.write(": ".join(event[key] for key in ("id", "status") if key in event) + "\n")
    except _SDK_ERRORS as error:
        output.write(f"{_reason(error)}\n")
        return False
    return True


def _reason(error: Exception) -> str:
    return str(error.explanation if isinstance(error, APIError) and error.explanation else error)


@contextmanager
def _errors(place: str, remedy: str = "check that it runs and has disk space, then try again") -> Iterator[None]:
    try:
        yield
    except _SDK_ERRORS as error:
        raise ClusterbenchError(f"{place}: Docker failed ({_reason(error)}); {remedy}") from error


def _unreachable(error: Exception) -> ClusterbenchError:
    place = os.environ.get("DOCKER_HOST") or "Docker"
    otherwise = "install Podman, or give image.archive, which needs no engine"
    if "Permission denied" in str(error):
        return ClusterbenchError(
            f"{place}: you have no permission to use the engine's socket; join the docker group, {otherwise}"
        )
    is_absent = any(words in str(error) for words in ("No such file", "Connection refused"))
    cause = "" if is_absent else f" ({error})"
    return ClusterbenchError(f"{place}: no container engine answers{cause}; start Docker, {otherwise}")
