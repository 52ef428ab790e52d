"""Turn an `image` key into something that the nodes can use: `obtain` the image, then `export` or `push` it."""

import errno
import re
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from docker.utils.build import match_tag

from clusterbench.config.keys.sources import ImageSource
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.images import identity
from clusterbench.images.archive import sif, tarball, writing
from clusterbench.images.build import context, dockerfile, packages
from clusterbench.images.build.request import BuildRequest
from clusterbench.images.engines.credentials import Login, login_for
from clusterbench.images.engines.engine import ImageEngine, connect
from clusterbench.images.engines.output import EngineOutput
from clusterbench.images.streams import with_progress
from clusterbench.node.format.image import Image
from clusterbench.progress import Progress


@dataclass(frozen=True)
class LocalImage:
    """`engine` holds the image as `image.tag`. Without an engine, the image is the file `source.archive`."""

    image: Image
    source: ImageSource
    engine: ImageEngine | None = None


def obtain(source: ImageSource, log: BinaryIO, progress: Progress, *, exclude: Path | None = None) -> LocalImage:
    """Build, find, pull or read the image. `exclude` is a folder to keep out of the build context."""
    _check_keys(source)
    with _file_errors(source.label):
        if source.archive and not (source.packages or source.push):
            path = Path(source.archive)
            image = sif.describe(path, progress) if sif.is_sif(path) else tarball.describe(path, progress)
            return LocalImage(_checked_and_labelled(image, source), source)
        engine = connect(source.platform, progress)
        output = EngineOutput(log, progress)
        if source.build:
            image = _build(engine, source, Path(source.build), exclude, output)
        elif source.ref:
            image = _find_or_pull(engine, source.ref, source.platform, output)
        else:
            image = _load(engine, Path(str(source.archive)), output)
        image = _checked_and_labelled(image, source)
        if source.packages:
            image = _checked_and_labelled(_install_packages(engine, image, source, output), source)
        if source.name:
            engine.tag(image.tag, source.name)
        return LocalImage(image, source, engine)


def export(obtained: LocalImage, folder: Path, progress: Progress) -> Image:
    """Write the image into `folder`, whole or not at all."""
    image, source = obtained.image, obtained.source
    stem = f"{_file_name(source)}-{image.digest[:12]}"
    with _file_errors(str(folder)):
        if source.archive and not obtained.engine and sif.is_sif(Path(source.archive)):
            target = folder / f"{stem}.sif"
            checksum = writing.copy(
                sif.read(Path(source.archive), progress, f"Exporting {image.source}"), target, image
            )
        else:
            target = folder / f"{stem}.tar.gz"
            checksum = _export_tar(obtained, target, progress)
    return replace(image, archive=target.name, checksum=checksum)


def push(obtained: LocalImage, progress: Progress) -> Image:
    """Push the image to the repository that its source names, under a tag derived from its content."""
    image, repository, engine = obtained.image, obtained.source.push, obtained.engine
    if not (repository and engine):
        raise UsageError(f"{image.source}: there is no repository to push to; set image.push")
    reference = f"{repository}:{image.tag.rpartition(':')[2]}"
    login = login_for(reference, progress, create_repository=True)
    engine.tag(image.tag, reference)
    with EngineOutput(None, progress).during(f"Pushing {repository}", login) as output:
        if not engine.push(reference, login, output):
            raise output.push_failure(reference)
    return replace(image, pull=reference)


def _export_tar(obtained: LocalImage, target: Path, progress: Progress) -> str:
    image, source, engine = obtained.image, obtained.source, obtained.engine
    if engine:
        tar, size = engine.save(image.tag), (engine.inspect(image.tag) or {}).get("size")
    else:
        path = Path(str(source.archive))
        tar, size = tarball.repack(path), tarball.uncompressed_size(path)
    with closing(tar):
        chunks = with_progress(tar, progress, f"Exporting {image.source}", size)
        # An engine checks its own layers as it saves them, so only a user's archive needs hashing.
        return writing.compress(chunks, target, image, small=source.compression == "small", hash_layers=not engine)


def _build(engine: ImageEngine, source: ImageSource, folder: Path, exclude: Path | None, output: EngineOutput) -> Image:
    path = Path(source.dockerfile or folder / "Dockerfile")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    for name in dockerfile.unused_args(text, source.args):
        output.progress.warn(f"{path} has no `ARG {name}`, so that build argument has no effect; check its spelling")
    # Private bases are pulled beforehand, so that no builder needs the credentials.
    for reference, platform in dockerfile.base_images(text, source.args, source.platform):
        if not _has(engine, reference, platform) and (login := login_for(reference, output.progress)):
            _pull(engine, reference, platform, login, output)
    with context.pack(folder, path, exclude) as (tar, name), output.during(f"Building {source.label}"):
        request = BuildRequest(str(path), tar, name, source.args, source.platform, dockerfile.needs_buildkit(text))
        return _run_build(engine, request, output)


def _install_packages(engine: ImageEngine, base: Image, source: ImageSource, output: EngineOutput) -> Image:
    user = ((engine.inspect(base.tag) or {}).get("config") or {}).get("User") or ""
    with packages.pack(base.tag, user, source.packages) as tar, output.during("Installing image.packages"):
        return _run_build(engine, BuildRequest("image.packages", tar, "Dockerfile", {}, source.platform), output)


def _run_build(engine: ImageEngine, request: BuildRequest, output: EngineOutput) -> Image:
    # Builders report different kinds of id for their result, so find it by a temporary tag instead.
    draft = f"localhost/clusterbench-draft:{secrets.token_hex(8)}"
    if not engine.build(request, draft, output):
        raise output.build_failure(request.label)
    image = _tag_by_digest(engine, draft)
    with suppress(ClusterbenchError):
        engine.untag(draft)
    return image


def _find_or_pull(engine: ImageEngine, reference: str, platform: str | None, output: EngineOutput) -> Image:
    if not _has(engine, reference, platform):
        _pull(engine, reference, platform, login_for(reference, output.progress), output)
    return _tag_by_digest(engine, reference)


def _has(engine: ImageEngine, reference: str, platform: str | None) -> bool:
    config = engine.inspect(reference)
    return config is not None and identity.runs_on(identity.describe(config), platform)


def _pull(engine: ImageEngine, reference: str, platform: str | None, login: Login | None, output: EngineOutput) -> None:
    with output.during(f"Pulling {reference}", login):
        if not engine.pull(reference, platform, login, output):
            raise output.pull_failure(reference)


def _load(engine: ImageEngine, path: Path, output: EngineOutput) -> Image:
    image = tarball.describe(path, output.progress)
    if engine.inspect(image.tag):
        return image
    with closing(tarball.repack(path)) as tar, output.during(f"Loading {path.name}"):
        if engine.load(tar, output) and (reference := output.loaded_image()):
            return _tag_by_digest(engine, reference)
        raise output.failure(str(path), "the engine cannot load it", "save the image again")


def _tag_by_digest(engine: ImageEngine, reference: str) -> Image:
    """Any other tag could be moved to another image by a later build or pull, before this one is exported."""
    config = engine.inspect(reference)
    if config is None:
        raise ClusterbenchError(f"{reference}: {engine.name} has just lost this image; try again")
    image = identity.describe(config)
    engine.tag(config["id"], image.tag)
    return image


def _checked_and_labelled(image: Image, source: ImageSource) -> Image:
    if not identity.runs_on(image, source.platform):
        raise UsageError(
            f"{source.label}: the image is for {image.architecture}, but image.platform is {source.platform}; "
            "use an image or a base image for that platform"
        )
    return replace(image, source=source.label)


def _check_keys(source: ImageSource) -> None:
    """Report bad keys now, rather than after a long build."""
    problems = packages.problems(source.packages)
    if source.name and not match_tag(source.name):
        problems.append(f"image.name: '{source.name}' is not a valid name; use lower case, as in team/name:tag")
    if source.push and (not match_tag(source.push) or ":" in source.push.rpartition("/")[2]):
        problems.append(f"image.push: '{source.push}' is not a repository; give registry/name in lower case, no tag")
    if source.platform and not re.fullmatch(r"linux/\w+(/[\w.]+)?", source.platform):
        problems.append(f"image.platform: '{source.platform}' is not a Linux platform; write it as in linux/amd64")
    if source.archive and (source.packages or source.push) and sif.is_sif(Path(source.archive)):
        problems.append(f"{source.archive}: a .sif file is used as it is; remove image.packages and image.push")
    if problems:
        raise UsageError(*problems)


def _file_name(source: ImageSource) -> str:
    """Keep to plain characters, since some programs that load images take a colon in a path for a tag."""
    name = re.sub(r"(\.tar|\.tar\.gz|\.tgz|\.sif|@sha256:\w+)$", "", source.short_name)
    return re.sub(r"[^\w.]+", "-", name, flags=re.ASCII)[-80:].strip("-.") or "image"


@contextmanager
def _file_errors(place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "check the path and its permissions"
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "free some space or quota there and in TMPDIR, then deploy again"
        raise ClusterbenchError(f"{error.filename or place}: {error.strerror or error}; {remedy}") from error
