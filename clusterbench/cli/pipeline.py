"""`deploy`, `run` and `results`: any of the three steps in turn, over one connection."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from clusterbench.cli.display import display, echo
from clusterbench.cli.last_run import recall, remember
from clusterbench.cli.summaries import describe_dry_run, describe_plan, describe_status
from clusterbench.cli.tensile_parameters import translate
from clusterbench.config.yaml.tree import Keys
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import Layout
from clusterbench.progress import Progress
from clusterbench.rundir.address import Ssh, open_run
from clusterbench.rundir.directory import RunDirectory
from clusterbench.workloads.registry import workload_for

if TYPE_CHECKING:  # reading a config takes libraries that are slow to import, and only some steps need it
    from clusterbench.config.load import Config


@dataclass
class Pipeline:
    steps: set[str]
    config: str | None = None
    address: str | None = None
    ssh: Ssh | None = None
    tags: Sequence[str] = ()
    where: Sequence[str] = ()
    against: str | None = None
    profile: bool = False
    labels: Sequence[tuple[str, str]] = ()
    sites: Sequence[str] = ()
    assignments: Sequence[str] = ()
    parameters: Sequence[str] = ()
    backend: str | None = None
    dry_run: bool = False
    fresh: bool = False
    detach: bool = False
    retry_failed: bool = False
    cancel_on_interrupt: bool = False
    fail_on: Literal["worse", "inconclusive"] = "worse"
    output: Path | None = None

    def execute(self) -> int:
        """Returns the exit status."""
        translation = translate(self.parameters, self.config, self.address, self.steps)
        self.config, self.address, self.steps = translation.config, translation.run, translation.steps
        overrides: list[str | Keys] = [*self.assignments, *translation.overrides]
        self._check_usage()
        config = None
        if self.config and "deploy" in self.steps:
            from clusterbench.config.load import load_config

            config = load_config(
                self.config, self.sites, overrides, tags=self.tags, where=self.where, against=self.against
            )
        address, ssh = recall(self.address, self.ssh)
        with display() as progress, open_run(address, ssh, progress) as directory:
            if config:
                self._deploy(config, directory, progress)
            else:
                self._check_deployed(directory, overrides, progress)
            if self.dry_run:
                return 0
            if "run" in self.steps:
                self._run(directory, progress)
            if "results" in self.steps and not self.detach:
                return self._results(directory, config, overrides, progress)
            return self._conclude(directory)

    def _check_usage(self) -> None:
        if "deploy" in self.steps and not (self.config and self.address):
            raise UsageError("deploy needs both CONFIG and RUN, as in: clusterbench deploy gemm.yaml /nfs/run1")
        choices = self.against is not None, self.profile, self.dry_run, self.fresh, self.labels, self.tags, self.where
        if "deploy" not in self.steps and any(choices):
            raise UsageError(
                "--against, --dry-run, --fresh, --label, --profile, --tag and --where belong to the deploy step; "
                "remove them or the step flag"
            )

    def _deploy(self, config: "Config", directory: RunDirectory, progress: Progress) -> None:
        from clusterbench.steps.deploy import deploy

        deployment = deploy(
            config,
            directory,
            profile=self.profile,
            backend=self.backend,
            labels=dict(self.labels),
            fresh=self.fresh,
            dry_run=self.dry_run,
            will_run="run" in self.steps,
            progress=progress,
        )
        for line in describe_plan(deployment, workload_for(config).noun, self.retry_failed, self.dry_run):
            progress.say(line)
        if self.dry_run:
            echo(describe_dry_run(deployment))
        else:
            remember(deployment.address, self.ssh)

    def _check_deployed(self, directory: RunDirectory, overrides: list[str | Keys], progress: Progress) -> None:
        plan = directory.plan() if "run" in self.steps else directory.find_plan()
        if plan and "run" in self.steps and self.backend not in (None, plan.backend):
            raise UsageError(f"{directory}: was deployed for {plan.backend}; deploy again to use {self.backend}")
        if plan and self.config and plan.workload == "sweep":
            from clusterbench.deployment.reread import reread

            reread(Path(self.config), self.sites, overrides, directory, progress, will_run="run" in self.steps)
        elif unused := [text for text in self.assignments if not text.startswith(("tensile.", "layout."))]:
            raise UsageError(f"--set {unused[0]} has no effect without the deploy step; remove it or the step flag")
        elif self.sites:
            progress.warn("--site has no effect without the deploy step")

    def _run(self, directory: RunDirectory, progress: Progress) -> None:
        from clusterbench.steps.run import measure_and_profile

        def load_reporting() -> None:
            """Importing it takes a while, which is free while jobs queue, but would disturb local ones."""
            if "results" in self.steps and directory.scheduler(directory.plan().backend).has_queue:
                import_module("clusterbench.steps.results")

        measure_and_profile(
            directory,
            progress,
            detach=self.detach,
            retry_failed=self.retry_failed,
            cancel_on_interrupt=self.cancel_on_interrupt,
            on_wait=load_reporting,
        )

    def _results(
        self, directory: RunDirectory, config: "Config | None", overrides: list[str | Keys], progress: Progress
    ) -> int:
        from clusterbench.findings.run_outline import run_outline
        from clusterbench.report.formats.terminal import show
        from clusterbench.steps.results import results

        merging, layout = None, None
        if overrides:
            from clusterbench.config.load import site_overrides

            site = site_overrides(overrides)
            merging, layout = site.tensile.model_dump(exclude_unset=True), Layout(**site.layout.model_dump())
        outcome = results(
            directory,
            fail_on=self.fail_on,
            output=self.output,
            merging=merging,
            layout=layout,
            just_ran="run" in self.steps,
            progress=progress,
        )
        show(partial(run_outline, outcome.findings))
        if config and outcome.findings.failures:
            from clusterbench.deployment.unshipped import unshipped_hint

            echo(unshipped_hint(config, outcome.findings.failures))
        echo([f"\nResults: {outcome.folder}"])
        if "deploy" in self.steps and outcome.exit_status != 1:
            from clusterbench.deployment.delivery import mark_delivered

            mark_delivered(directory, outcome.findings.collected.node_hours or 0)
        return outcome.exit_status

    def _conclude(self, directory: RunDirectory) -> int:
        from clusterbench.steps.status import status

        address = shlex.quote(str(directory))
        if "run" not in self.steps:
            echo([f"Deployed. To run it: clusterbench --run-and-results-only {address}"])
            return 0
        if self.detach:
            echo(
                [
                    f"To look: clusterbench status {address}",
                    f"To wait and merge: clusterbench --run-and-results-only {address}",
                ]
            )
            return 0
        summary = status(directory)
        echo([*describe_status(summary), f"To merge: clusterbench results {address}"])
        return 0 if summary.ok and not summary.is_open and summary.ok + summary.invalid == summary.total else 1


def run_in_background(address: str, ssh: Ssh | None, log: str) -> int:
    """`run`, as `--detach` starts it for a steered run. Returns the exit status."""
    from clusterbench.supervision.background import BackgroundProgress
    from clusterbench.supervision.measuring import measure
    from clusterbench.supervision.status import summarise

    with open_run(address, ssh) as directory:
        progress = BackgroundProgress(directory, log)
        try:
            tracker = measure(directory, progress, on_wait=progress.attached)
        except Exception as error:  # nobody is there to see it otherwise
            progress.warn(f"steering has stopped: {error}")
            raise
        progress.say(next(describe_status(summarise(tracker))))
        return 0 if tracker.is_finished else 1
