"""How a deploy takes over from the plan that is in force, whose workers and steering may still be going."""

from dataclasses import replace

from clusterbench.deployment.preflight import DeployTarget
from clusterbench.deployment.publishing import DELIVERED, Draft, Takeover, publish, require_no_jobs, shelve
from clusterbench.hosts import operations
from clusterbench.node.format.batches import BATCHES, batch_numbers
from clusterbench.node.format.plan import Plan
from clusterbench.progress import Progress
from clusterbench.rundir.index import Index


def take_over(target: DeployTarget, plan: Plan, index: Index) -> tuple[Plan, Index, Takeover]:
    """The plan and the index, each with its place among the batches."""
    previous, earlier = target.previous, target.previous_index
    if previous and not target.fresh and _is_same_work(previous, earlier, plan, index):
        index = replace(index, batches=earlier.batches, open_pools=earlier.open_pools)
        return replace(plan, first_batch=previous.first_batch), index, Takeover()
    # Its index holds the batches up to `earlier.batches`. If there is a later one by now, taking the number fails.
    last = earlier.batches or max(batch_numbers(target.directory.names(BATCHES)), default=0)
    number = last + 1 if last or (previous and previous.first_batch) else 0
    if index.recipes:
        steered = [name for name, pool in plan.pools.items() if pool.is_steered]
        plan, index = replace(plan, first_batch=number + 1), replace(index, batches=number, open_pools=steered)
    return plan, index, Takeover(changes_work=True, batch=number)


def put_in_force(target: DeployTarget, draft: Draft, stays_delivered: bool, progress: Progress) -> None:
    directory, previous = target.directory, target.previous
    if previous and draft.takeover.changes_work:
        require_no_jobs(directory, previous)
    if previous and target.fresh:
        progress.say(f"The earlier results are kept in {directory}/{shelve(directory, previous)}")
    elif not stays_delivered:
        directory.host.call(operations.remove, [directory.path(DELIVERED)])
    publish(directory, draft)


def _is_same_work(previous: Plan, earlier: Index, plan: Plan, index: Index) -> bool:
    """Whether the workers and the steering of the one plan do just what those of the other would."""
    tasks = list(dict.fromkeys([*previous.tasks, *earlier.added]))
    if (tasks, previous.pools, previous.scripts) != (plan.tasks, plan.pools, plan.scripts):
        return False
    return not (previous.first_batch or index.recipes) or _steering(previous, earlier) == _steering(plan, index)


def _steering(plan: Plan, index: Index) -> object:
    """All that steering goes by. Where it ships more as it goes, that changes nothing that was shipped before."""
    recipes = {name: own | {"shipped": None} if own.get("late_files") else own for name, own in index.recipes.items()}
    return plan.config, index.benchmarks, recipes, index.outside and index.outside.generations
