"""The `image` and `dataset` keys: what a benchmark runs in, and what it reads."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ValidationInfo, model_validator

from clusterbench.config.values import Count, Line, Section, Text, Whole, as_list


def _existing(name: str, info: ValidationInfo) -> str:
    path = Path((info.context or {}).get("folder", "."), Path(name).expanduser())
    if not path.exists():
        raise ValueError(f"'{name}' does not exist (looked for {path}); paths are relative to the config file")
    return str(path.resolve())


ExistingPath = Annotated[Line, AfterValidator(_existing)]  # absolute, once validated
ExistingPaths = Annotated[tuple[ExistingPath, ...], BeforeValidator(as_list, json_schema_input_type=list[str] | str)]


class ImageSource(Section):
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


class DatasetSource(Section):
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
    channel: Line = "elizabeth"
    epochs: Count = 1
    hyperparameters: dict[str, Text] = {}
