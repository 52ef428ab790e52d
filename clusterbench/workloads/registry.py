"""The kinds of work. Each is imported only when it is used, since reading a run back needs no config libraries."""

from typing import TYPE_CHECKING, Any

from clusterbench.node.format.plan import Layout, Plan
from clusterbench.questions.question import Answer, Evidence
from clusterbench.run_results.load import Outputs
from clusterbench.run_results.model import RunResults
from clusterbench.rundir.directory import RunDirectory

if TYPE_CHECKING:
    from clusterbench.config.load import Config
    from clusterbench.workloads.workload import Workload


def workload_for(config: "Config") -> "Workload":
    if config.is_tensile:
        from clusterbench.workloads.tensile.workload import TensileWorkload

        return TensileWorkload()
    from clusterbench.workloads.sweep.workload import SweepWorkload

    return SweepWorkload()


def outputs_of(plan: Plan) -> Outputs:
    if plan.workload == "sweep":
        return Outputs()
    from clusterbench.workloads.tensile.partials import Partials

    return Partials()


def answer_of_workload(evidence: Evidence) -> Answer | None:
    """For a workload whose benchmarks ask no question."""
    if not evidence.collected.logic:
        return None
    from clusterbench.workloads.tensile.answer import answer

    return answer(evidence.collected.logic)


def load_without_plan(
    directory: RunDirectory, layout: Layout, merging: dict[str, Any]
) -> tuple[RunResults, dict[str, bytes]]:
    """From a folder that another tool has filled. Tensile's own driver is the only one that is known."""
    from clusterbench.workloads.tensile.partials import load_upstream

    return load_upstream(directory, layout, merging)
