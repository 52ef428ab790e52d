"""Tensile's `--benchmark-parameters`, translated into config keys so that nothing else has to know them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clusterbench.config.yaml.tree import Keys, Origin, Scalar, nested, placed
from clusterbench.errors import UsageError, suggestion
from clusterbench.rundir.address import split_address

FLAG = "--benchmark-parameters"
KEYS = {
    "BenchmarkTaskSize": "task_size",
    "FinalLogicForceMerge": "tensile.force_merge",
    "FinalLogicTrim": "tensile.trim",
    "SLURM.SCRIPTS.JobScriptName": "layout.job_script",
    "SLURM.SCRIPTS.TaskScriptName": "layout.task_script",
    "SLURM.DOCKER.DockerBaseImage": "image.args.base_image",
    "SLURM.DOCKER.DockerBuildFile": "image.dockerfile",
    "SLURM.DOCKER.TensileFork": "image.args.tensile_fork",
    "SLURM.DOCKER.TensileBranch": "image.args.tensile_branch",
    "SLURM.DOCKER.TensileCommit": "image.args.tensile_commit",
}
FOLDERS = {
    "BenchmarkTasksDir": "layout.tasks",
    "BenchmarkImageDir": "layout.images",
    "BenchmarkResultsDir": "layout.results",
    "BenchmarkFinalLogicDir": "layout.final",
    "BenchmarkLogsDir": "layout.logs",
}
STEPS = {"RunDeployStep": "deploy", "RunBenchmarkStep": "run", "RunResultsStep": "results"}
NAME, TAG = "SLURM.DOCKER.DockerImageName", "SLURM.DOCKER.DockerImageTag"
OTHERS = ["BenchmarkLogicPath", "BenchmarkBaseDir", "RootTensileDir", NAME, TAG]
BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


@dataclass
class Translation:
    config: str | None
    run: str | None
    steps: set[str]
    overrides: list[Keys] = field(default_factory=list)

    def set(self, key: str, value: str, name: str) -> None:
        self.overrides.append(nested(key.split("."), placed(Scalar(value), Origin(f"{FLAG} {name}", Path()))))


def translate(parameters: Sequence[str], config: str | None, run: str | None, steps: set[str]) -> Translation:
    given, problems = _parse(parameters)
    result = Translation(given.get("BenchmarkLogicPath", config), given.get("BenchmarkBaseDir", run), set(steps))
    for name, value in given.items():
        if name in STEPS or name.startswith("FinalLogic"):
            if value.lower() not in BOOLEANS:
                problems.append(f"{FLAG} {name}: '{value}' is neither True nor False; write one of those")
                continue
            value = str(BOOLEANS[value.lower()])
        if name in STEPS:
            result.steps = result.steps | {STEPS[name]} if value == "True" else result.steps - {STEPS[name]}
        elif name in KEYS:
            result.set(KEYS[name], value, name)
        elif name in FOLDERS:
            result.set(FOLDERS[name], _within(value, result.run or "."), name)
    if NAME in given or TAG in given:
        image, tag = given.get(NAME, "tensile-tuning-cluster-executable"), given.get(TAG, "TEST")
        result.set("image.name", f"{image}:{tag}", NAME)
    _choose_context(given, result)
    if not result.steps:
        problems.append(f"{FLAG}: every step is turned off; set one of {', '.join(STEPS)} to True")
    if problems:
        raise UsageError(*problems)
    return result


def _parse(parameters: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Upstream evaluates values as Python, so its users quote them. Here quotes are only taken off."""
    given, problems, known = {}, [], [*KEYS, *FOLDERS, *STEPS, *OTHERS]
    for parameter in parameters:
        name, equals, value = (part.strip() for part in parameter.partition("="))
        if not equals:
            problems.append(f"{FLAG} {parameter}: is not KEY=VALUE; write it as in BenchmarkTaskSize=5")
        elif name not in known:
            whole = [full for full in known if full.endswith(f".{name}")]
            problems.append(f"{FLAG}: unknown name '{name}'; {suggestion(whole[0] if whole else name, known)}")
        else:
            given[name] = value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value
    return given, problems


def _within(folder: str, run: str) -> str:
    """Relative to the run directory. One that lies outside stays as it is, for the config to refuse."""
    host, root = split_address(run)
    path, base = (Path(name) if host else Path(name).expanduser().resolve() for name in (folder, root))
    return os.fspath(path.relative_to(base)) if path.is_relative_to(base) else folder


def _choose_context(given: dict[str, str], result: Translation) -> None:
    """Upstream builds in its checkout, by default from the Dockerfile that it keeps there."""
    dockerfile, root = given.get("SLURM.DOCKER.DockerBuildFile"), given.get("RootTensileDir")
    if root and not dockerfile:
        dockerfile = os.path.join(root, "docker/dockerfile-tensile-tuning-slurm")
        if not os.path.exists(dockerfile):
            return
        result.set("image.dockerfile", dockerfile, "RootTensileDir")
    if dockerfile:
        name = "RootTensileDir" if root else "SLURM.DOCKER.DockerBuildFile"
        result.set("image.build", root or os.path.dirname(dockerfile) or ".", name)
        result.overrides.insert(0, result.overrides.pop())  # first, since naming a source clears the other image keys
