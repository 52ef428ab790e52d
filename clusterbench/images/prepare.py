"""From an `image` key to something that the nodes can load or pull."""

import re
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from clusterbench.config.sources import ImageSource
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.images import identity
from clusterbench.images.archive import sif, tarball, writing
from clusterbench.images.build import context, dockerfile, packages
from clusterbench.images.engines import credentials
from clusterbench.images.engines.choose import connect
from clusterbench.images.engines.engine import Engine, Recipe
from clusterbench.images.engines.output import Transcript
from clusterbench.images.streams import read_chunks, with_progress
from clusterbench.node.image import Image
from clusterbench.progress import Progress


@dataclass(frozen=True)
class Obtained:
    """An image on this machine: in `engine` under `image.tag`, or without one in the file `source.archive`."""

    image: Image
    source: ImageSource
    engine: Engine | None = None


def obtain(source: ImageSource, log: BinaryIO, progress: Progress, *, exclude: Path | None = None) -> Obtained:
    """Build, find, pull or read the image. `exclude` is a folder to keep out of the build context."""
    _check(source)
    with _file_errors(source.label):
        if source.archive and not (source.packages or source.push):
            path = Path(source.archive)
            image = sif.describe(path, progress) if sif.is_sif(path) else tarball.describe(path, progress)
            return Obtained(_as_asked(image, source), source)
        engine = connect(progress)
        transcript = Transcript(log, progress)
        if source.build:
            image = _build(engine, source, Path(source.build), exclude, transcript)
        elif source.ref:
            image = _adopt(engine, _fetch(engine, source.ref, source.platform, transcript))
        else:
            image = _load(engine, Path(str(source.archive)), transcript)
        image = _as_asked(image, source)
        if source.packages:
            image = _as_asked(_install(engine, image, source, transcript), source)
        if source.name:
            engine.tag(image.tag, source.name)
        return Obtained(image, source, engine)


def export(obtained: Obtained, folder: Path, progress: Progress) -> Image:
    """Write the image into `folder`, whole or not at all."""
    image, source, engine = obtained.image, obtained.source, obtained.engine
    stem = f"{_file_name(source)}-{image.digest[:12]}"
    activity = f"Exporting {image.source}"
    original = Path(source.archive or "")
    with _file_errors(str(folder)):
        if not engine and sif.is_sif(original):
            target = folder / f"{stem}.sif"
            with original.open("rb") as file:
                chunks = with_progress(read_chunks(file), progress, activity, original.stat().st_size)
                checksum = writing.copy(chunks, target, image)
        else:
            target = folder / f"{stem}.tar.gz"
            size = (engine.config(image.tag) or {}).get("size") if engine else tarball.uncompressed_size(original)
            with closing(engine.save(image.tag) if engine else tarball.repack(original)) as tar:
                chunks, small = with_progress(tar, progress, activity, size), source.compression == "small"
                # An engine checks its own layers as it saves them.
                checksum = writing.compress(chunks, target, image, small=small, hash_layers=not engine)
    return replace(image, archive=target.name, checksum=checksum)


def push(obtained: Obtained, progress: Progress) -> Image:
    """Push the image to the repository that its source names, under a tag derived from its content."""
    image, repository, engine = obtained.image, obtained.source.push, obtained.engine
    if not (repository and engine):
        raise UsageError(f"{image.source}: there is no repository to push to; set image.push")
    reference = f"{repository}:{image.tag.rpartition(':')[2]}"
    login = credentials.login_for(reference, progress, create_repository=True)
    engine.tag(image.tag, reference)
    with Transcript(None, progress).during(f"Pushing {repository}", login) as transcript:
        engine.push(reference, login, transcript)
    return replace(image, pull=reference)


def _build(engine: Engine, source: ImageSource, folder: Path, exclude: Path | None, transcript: Transcript) -> Image:
    path = Path(source.dockerfile or folder / "Dockerfile")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    for name in dockerfile.unused_args(text, source.args):
        transcript.progress.warn(
            f"{path} has no `ARG {name}`, so that build argument has no effect; check its spelling"
        )
    # Private bases are pulled beforehand, so that no builder needs the credentials.
    for reference, platform in dockerfile.base_images(text, source.args, source.platform):
        if not _has(engine, reference, platform) and (login := credentials.login_for(reference, transcript.progress)):
            _pull(engine, reference, platform, login, transcript)
    with context.pack(folder, path, exclude) as (tar, name), transcript.during(f"Building {source.label}"):
        recipe = Recipe(str(path), tar, name, source.args, source.platform, dockerfile.needs_buildkit(text))
        return _run(engine, recipe, transcript)


def _install(engine: Engine, base: Image, source: ImageSource, transcript: Transcript) -> Image:
    user = ((engine.config(base.tag) or {}).get("config") or {}).get("User") or ""
    with packages.pack(base.tag, user, source.packages) as tar, transcript.during("Installing image.packages"):
        return _run(engine, Recipe("image.packages", tar, "Dockerfile", {}, source.platform), transcript)


def _run(engine: Engine, recipe: Recipe, transcript: Transcript) -> Image:
    # Builders and stores disagree on what an image's id is, but a tag means the same to all.
    draft = f"localhost/clusterbench-draft:{secrets.token_hex(8)}"
    engine.build(recipe, draft, transcript)
    image = _adopt(engine, draft)
    with suppress(ClusterbenchError):
        engine.untag(draft)
    return image


def _fetch(engine: Engine, reference: str, platform: str | None, transcript: Transcript) -> str:
    if not _has(engine, reference, platform):
        _pull(engine, reference, platform, credentials.login_for(reference, transcript.progress), transcript)
    return reference


def _has(engine: Engine, reference: str, platform: str | None) -> bool:
    config = engine.config(reference)
    return config is not None and identity.suits(identity.describe(config), platform)


def _pull(
    engine: Engine, reference: str, platform: str | None, login: credentials.Login | None, transcript: Transcript
) -> None:
    with transcript.during(f"Pulling {reference}", login):
        engine.pull(reference, platform, login, transcript)


def _load(engine: Engine, path: Path, transcript: Transcript) -> Image:
    image = tarball.describe(path, transcript.progress)
    if engine.config(image.tag):
        return image
    with closing(tarball.repack(path)) as tar, transcript.during(f"Loading {path.name}"):
        engine.load(tar, str(path), transcript)
        return _adopt(engine, transcript.loaded_image(str(path)))


def _adopt(engine: Engine, reference: str) -> Image:
    """Give the image the tag of its content, which no later build or pull can move."""
    config = engine.config(reference)
    if config is None:
        raise ClusterbenchError(f"{reference}: {engine.name} has just lost this image; try again")
    image = identity.describe(config)
    engine.tag(config["id"], image.tag)
    return image


def _as_asked(image: Image, source: ImageSource) -> Image:
    if not identity.suits(image, source.platform):
        raise UsageError(
            f"{source.label}: the image is for {image.architecture}, but image.platform is {source.platform}; "
            "use an image or a base image for that platform"
        )
    return replace(image, source=source.label)


def _check(source: ImageSource) -> None:
    """Find before a long build what would fail after it."""
    problems = packages.problems(source.packages)
    if source.name and not identity.is_name(source.name):
        problems.append(f"image.name: '{source.name}' is not a valid name; use lower case, as in team/name:tag")
    if source.push and (not identity.is_name(source.push) or ":" in source.push.rpartition("/")[2]):
        problems.append(f"image.push: '{source.push}' is not a repository; give registry/name in lower case, no tag")
    if source.platform and not re.fullmatch(r"linux/\w+(/[\w.]+)?", source.platform):
        problems.append(f"image.platform: '{source.platform}' is not a Linux platform; write it as in linux/amd64")
    if source.archive and (source.packages or source.push) and sif.is_sif(Path(source.archive)):
        problems.append(f"{source.archive}: a .sif file is used as it is; remove image.packages and image.push")
    if problems:
        raise UsageError(*problems)


def _file_name(source: ImageSource) -> str:
    """Plain enough for any program: to Apptainer and Podman, a colon in a path starts a tag."""
    name = re.sub(r"(\.tar|\.tar\.gz|\.tgz|\.sif|@sha256:\w+)$", "", source.short_name)
    return re.sub(r"[^\w.]+", "-", name, flags=re.ASCII)[-80:].strip("-.") or "image"


@contextmanager
def _file_errors(place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise writing.file_error(error, place) from error
