"""The keys that say where and how a run takes place. None of them takes a placeholder."""

import os
import re
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, PlainValidator, model_validator

from clusterbench.config.keys.slurm import SlurmKeys
from clusterbench.config.keys.values import ConfigSection, Count, Duration, Flag, Line, Texts, Whole
from clusterbench.node.format.plan import Layout


def _inside_run(path: str) -> str:
    normal = os.path.normpath(path)
    if normal.startswith("/") or normal.split("/")[0] in (".", "..") or re.search(r"[\\%]", path):
        raise ValueError(f"'{path}' does not lie inside the run directory; give a relative path without .., % or \\")
    return normal


def _file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise ValueError(f"'{name}' is not a plain file name; use letters, digits, ., _ and -")
    return name


def _node_hours(value: object) -> float:
    if not (re.fullmatch(r"\d{0,9}\.?\d+([eE]-\d)?", str(value)) and float(str(value))):
        raise ValueError(f"'{value}' is not a number of node-hours; write a plain one above zero, such as 50 or 0.5")
    return float(str(value))


Folder = Annotated[Line, AfterValidator(_inside_run)]
FileName = Annotated[Line, AfterValidator(_file_name)]


class LayoutKeys(ConfigSection):
    """What things are called in the run directory."""

    tasks: Folder = Layout.tasks
    images: Folder = Layout.images
    results: Folder = Layout.results
    final: Folder = Layout.final
    logs: Folder = Layout.logs
    job_script: FileName = Layout.job_script
    task_script: FileName = Layout.task_script

    @model_validator(mode="after")
    def _are_distinct(self) -> Self:
        fixed = ["manifest.json", "runNode.sh", "Plans", "Rounds", "Node", "Files", "Datasets", "Previous", "Work"]
        fixed += ["Builds", "Batches", "Programs", "Profiles", "Ledger", "delivered.json"]
        others = [self.tasks, self.images, self.results, self.logs, self.job_script, self.task_script, *fixed]
        for index, name in enumerate(names := [self.final, *others]):
            for other in names[index + 1 :]:
                is_usual = index == 0 and other == self.results and name != other and name.startswith(f"{other}/")
                if not is_usual and (PurePosixPath(name).is_relative_to(other) or other.startswith(f"{name}/")):
                    raise ValueError(f"'{name}' and '{other}' overlap; give each a place of its own")
        return self


class TensileKeys(ConfigSection):
    """How Tensile's logic files are merged."""

    force_merge: Flag = False
    """A later task's row wins even if it is slower."""
    trim: Flag = True
    """Drop the leading dimensions from sizes."""


class Site(ConfigSection):
    name: Line | None = None
    """Default: the config file's name."""
    seed: Whole | None = None
    """For the order of measurements. Default: drawn at the first deploy, and recorded."""
    each_node: Flag = False
    """Run every measurement in every slot of every selected node."""
    node_wait: Duration = 900
    """With `each_node` or `each_pair`: how long to wait for a busy node."""
    workers: Count | None = None
    """Jobs at once. Default: 1 locally; on Slurm the partition's nodes, at most 16."""
    max_node_hours: Annotated[float, PlainValidator(_node_hours, json_schema_input_type=float)] | None = None
    """The most that the run's jobs may use together."""
    runtime: Literal["docker", "podman", "apptainer"] | None = None
    """Default: the first that works on the node."""
    setup: Texts = ()
    """Shell lines that run before the worker."""
    python: Line | None = None
    """For the worker. Default: the first Python 3.9 or newer on the node."""
    fs_delay: Duration = 70
    """How late a file may show up on a network file system."""
    slurm: SlurmKeys | None = None
    layout: LayoutKeys = LayoutKeys.model_construct()
    tensile: TensileKeys = TensileKeys.model_construct()

    @property
    def request(self) -> SlurmKeys:
        """What each job asks for, with its defaults."""
        return self.slurm or SlurmKeys()
