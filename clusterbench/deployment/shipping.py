"""Putting images, input files and datasets into the run directory, each once."""

import tempfile
from collections.abc import Collection, Hashable
from dataclasses import replace
from pathlib import Path

from clusterbench.config.keys.settings import Settings
from clusterbench.config.keys.sources import DatasetSource, ImageSource
from clusterbench.config.own_output import REPORT_MARKER
from clusterbench.deployment.preflight import DeployTarget
from clusterbench.deployment.snapshots import follows_checkout, snapshot_key
from clusterbench.errors import UsageError
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.format.dataset import Dataset
from clusterbench.node.format.image import Image
from clusterbench.node.format.plan import MARKER, digest
from clusterbench.node.system import programs
from clusterbench.progress import Progress
from clusterbench.sources.bundles import bundled, listed_in, upload
from clusterbench.sources.fetcher import Fetcher
from clusterbench.sources.tree import Tree

BUILD_LOG = "dockerBuildLog.log"


class DryRunShipper:
    """Gives everything the name that it would have, but builds nothing, and writes only the cache of sources."""

    def __init__(self, host: Host, progress: Progress, config_files: Collection[Path]) -> None:
        self._host, self.sources = host, Fetcher(progress, config_files)
        self.snapshots: dict[str, str] = {}  # the tars that hold a checkout, by key. One that is here is not made again
        self.watched: dict[str, str] = {}  # checksums, by path
        self.images: dict[str, Image] = {}
        self._digests: dict[str, str] = {}
        self._datasets: dict[str, Dataset] = {}
        self._bundles: dict[Hashable, tuple[str, list[str]]] = {}

    def image(self, source: ImageSource) -> str:
        if (key := source.model_dump_json()) not in self._digests:
            image = self._make_image(source)
            self._digests[key] = self.images.setdefault(image.digest, image).digest
        return self._digests[key]

    def dataset(self, source: DatasetSource) -> Dataset:
        if (key := source.model_dump_json()) not in self._datasets:
            self._datasets[key] = self._make_dataset(source)
        return self._datasets[key]

    def files(self, settings: Settings) -> tuple[str, list[str]]:
        if not settings.files and not settings.templates:
            return "", []
        if (key := (settings.files, settings.templates)) not in self._bundles:
            self._bundles[key] = self._bundle(settings), sorted(name for each in settings.templates for name, _ in each)
        return self._bundles[key]

    @property
    def bundles(self) -> list[str]:
        return sorted({name for name, _ in self._bundles.values()})

    def watch(self, path: str) -> str:
        if path not in self.watched:
            try:
                self.watched[path] = self._host.call(programs.tree_checksum, path, [MARKER, REPORT_MARKER])
            except OSError as error:
                where = f" on {self._host.name}" if self._host.name else ""
                raise UsageError(
                    f"watch: cannot read {error.filename or path}{where} ({error.strerror}); correct the path"
                ) from None
        return self.watched[path]

    def _bundle(self, settings: Settings) -> str:
        key = snapshot_key(settings) if follows_checkout(settings) else ""
        if key in self.snapshots:
            return self.snapshots[key]
        with bundled(listed_in(settings), settings.fetched_files, self.sources) as (name, tree):
            self._store_files(name, tree)
        if key:
            self.snapshots[key] = name
        return name

    def _make_image(self, source: ImageSource) -> Image:
        return Image(digest(source.model_dump_json().encode()), source.label)

    def _make_dataset(self, source: DatasetSource) -> Dataset:
        key = digest(source.model_dump_json().encode())
        return Dataset("", key, 0, 0, "", source.mode, list(source.channel), source.epochs, {})

    def _store_files(self, name: str, tree: Tree) -> None:
        pass


class RunShipper(DryRunShipper):
    def __init__(self, target: DeployTarget, progress: Progress, config_files: Collection[Path]) -> None:
        super().__init__(target.directory.host, progress, config_files)
        self._target, self._directory, self._layout, self._progress = target, target.directory, target.layout, progress

    def _make_dataset(self, source: DatasetSource) -> Dataset:
        from clusterbench.datasets.staging import stage

        return stage(source, self._directory.host, self._directory.root, self._progress)

    def _store_files(self, name: str, tree: Tree) -> None:
        upload(tree, self._host, self._directory.path(name), self._progress)

    def _make_image(self, source: ImageSource) -> Image:
        from clusterbench.images.prepare import export, obtain, push

        directory, log_name = self._directory, f"{self._layout.logs}/{BUILD_LOG}"
        with tempfile.TemporaryDirectory() as scratch:
            # For a remote run, work here and then upload.
            root = Path(scratch if directory.host.name else directory.root)
            (root / self._layout.logs).mkdir(parents=True, exist_ok=True)
            try:
                with (root / log_name).open("ab") as log:
                    obtained = obtain(source, log, self._progress, exclude=root)
            finally:
                if directory.host.name:
                    directory.write(
                        {log_name: directory.read([log_name]).get(log_name, b"") + (root / log_name).read_bytes()}
                    )
            self._check_architecture(obtained.image)
            if source.push:
                return push(obtained, self._progress)
            if known := self.images.get(obtained.image.digest) or self._intact(obtained.image):
                return known
            folder = root / self._layout.images
            folder.mkdir(parents=True, exist_ok=True)
            image = export(obtained, folder, self._progress)
            for name in (image.archive, f"{image.archive}.sha256") if directory.host.name else ():
                directory.host.upload(folder / name, directory.path(f"{self._layout.images}/{name}"), self._progress)
            return image

    def _intact(self, image: Image) -> Image | None:
        known = self._target.previous and self._target.previous.images.get(image.digest)
        if not known or not known.archive:
            return None
        path = self._directory.path(f"{self._layout.images}/{known.archive}")
        if self._directory.host.call(operations.checksum, path) != known.checksum:
            self._progress.warn(f"{known.archive} is missing or damaged, so it is exported again")
            return None
        self._progress.say(f"The image {image.source} is unchanged, so it is not exported again.")
        return replace(known, source=image.source)

    def _check_architecture(self, image: Image) -> None:
        nodes = sorted({each for cluster in self._target.clusters.values() for each in cluster.architectures})
        if image.architecture and nodes and image.architecture not in nodes:
            platform = {"x86_64": "amd64", "aarch64": "arm64"}.get(nodes[0], nodes[0])
            raise UsageError(
                f"{image.source}: the image is for the architecture {image.architecture}, but the nodes are "
                f"{' and '.join(nodes)}; set image.platform to linux/{platform}"
            )
