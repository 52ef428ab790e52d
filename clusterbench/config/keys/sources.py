"""The `image` and `dataset` keys: what a benchmark runs in, and what it reads."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from clusterbench.config.keys.disclosure import may_show
from clusterbench.config.keys.names import HIDDEN
from clusterbench.config.keys.values import ConfigSection, Count, ExistingPath, ExistingPaths, Line, Lines, Text, Whole


class ImageSource(ConfigSection):
    """The container image. Give one of `build`, `ref` and `archive`."""

    build: ExistingPath | None = None
    """The folder to build."""
    ref: Line | None = None
    """An image that this machine has, or can pull."""
    archive: ExistingPath | None = None
    """A `docker save` archive, gzipped or not, or a .sif file."""
    dockerfile: ExistingPath | None = None
    """Default: Dockerfile in the `build` folder."""
    args: dict[str, Text] = {}
    """Build arguments."""
    name: Line | None = None
    """A name:tag for the built image; its archive is named after it."""
    platform: Line | None = None
    """The nodes' platform, such as linux/amd64."""
    packages: ExistingPaths = ()
    """Local sdists or wheels to install into the image."""
    push: Line | None = None
    """A repository to push to. The nodes then pull, instead of loading an archive."""
    compression: Literal["fast", "small"] = "fast"

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.build, self.ref, self.archive].count(None) != 2:
            raise ValueError("needs exactly one of build, ref and archive; for example {ref: name:tag}")
        if not self.build and (self.args or self.dockerfile):
            raise ValueError("has args or dockerfile but no build; add build, or remove them")
        if self.build and not self.dockerfile and not Path(self.build, "Dockerfile").is_file():
            raise ValueError(f"there is no Dockerfile in {self.build}; add one, or name it with dockerfile")
        return self

    @property
    def short_name(self) -> str:
        return self.name or self.ref or Path(self.archive or self.build or "").name

    @property
    def label(self) -> str:
        arguments = ", ".join(
            f"{name}={value if may_show(name, value) else HIDDEN}" for name, value in self.args.items()
        )
        return f"{self.short_name} ({arguments})" if arguments else self.short_name


class DatasetSource(ConfigSection):
    """The data that each measurement reads: a named dataset, or any shape."""

    name: Line | None = None
    dimension: Count | None = None
    """Values in each record."""
    records: Count | None = None
    """Records in each file."""
    files: Count | None = None
    """Distinct files."""
    copies: Count | None = None
    """Copies of each file."""
    classes: Count | None = None
    format: Literal["recordio", "tfrecord"] | None = None
    seed: Whole | None = None
    source: Line | None = None
    """Where `dataset build` put it: a folder, or s3://bucket/prefix. Default: build it in the run directory."""
    mode: Literal["pipe", "file"] = "pipe"
    channel: Lines = ("elizabeth",)
    """The channel's name. With several, each carries the whole dataset."""
    epochs: Count = 1
    """How many times each channel can be read."""
    hyperparameters: dict[str, Text] = {}
    """For hyperparameters.json, which also gets the channel, the epochs and the shape of the data."""

    @model_validator(mode="after")
    def _can_be_fed(self) -> Self:
        if not self.channel or len(set(self.channel)) < len(self.channel):
            raise ValueError("has no channel, or the same one twice; name each channel once")
        for name in self.channel:
            if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
                raise ValueError(f"'{name}' cannot name a channel; use up to 64 letters, digits, dots and dashes")
        if self.epochs > 10_000:
            raise ValueError(f"has {self.epochs} epochs, each of which needs a FIFO; give at most 10000")
        for key, fed in ("channel", self.channel), ("epochs", (str(self.epochs),)):
            if (asked := self.hyperparameters.get(key, fed[0])) not in fed:
                raise ValueError(
                    f"the hyperparameter {key} is {asked}, but the feed has {', '.join(fed)}; "
                    f"move {key} up beside hyperparameters, where it sets both"
                )
        return self
