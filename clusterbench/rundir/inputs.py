"""The sources and images that deploys have shipped. A run and its shelved runs share them, and `clean` removes them."""

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress

from clusterbench.errors import UsageError, some
from clusterbench.hosts import operations
from clusterbench.node.format.batches import BATCHES, batch_file, batch_numbers
from clusterbench.node.format.image import Image
from clusterbench.node.format.plan import Plan
from clusterbench.rundir.directory import RunDirectory

CLEANED = ".cleaned"  # written before the first input is removed; without it, none needs looking for
BUNDLE = re.compile(rb'"(Files/[0-9a-f]{16}\.tar)"')  # as every format names one, in tasks, batches and indexes


def bundles_of(directory: RunDirectory, plan: Plan) -> set[str]:
    """The tars of `files` that its points use, or that steering may give to new ones."""
    batches = [number for number in batch_numbers(directory.names(BATCHES)) if number >= plan.first_batch > 0]
    return _bundles_in(
        directory.read([plan.index, *map(plan.task_file, plan.tasks), *map(batch_file, batches)]).values()
    )


def past_bundles(directory: RunDirectory, plan: Plan) -> set[str]:
    """Those of every plan that the folder has had. What a deploy is shipping just now is in none of them yet."""
    call, tasks = directory.host.call, [name for name in directory.names(plan.layout.tasks) if not name.startswith(".")]
    texts = [*call(operations.read_new, directory.root, ["Plans", BATCHES], ".json", {}).values()]
    texts += call(operations.read_new, directory.path(plan.layout.tasks), tasks, ".json", {}).values()
    return _bundles_in(texts)


def _bundles_in(texts: Iterable[bytes]) -> set[str]:
    return {name.decode() for text in texts for name in BUNDLE.findall(text)}


def past_plans(directory: RunDirectory) -> Iterator[Plan]:
    """Every manifest that the folder has had, but for damaged ones."""
    copies = [f"Plans/{name}" for name in directory.names("Plans") if re.fullmatch(r"\w+\.json", name)]
    for data in directory.read(copies).values():
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            yield Plan.decode(data)


def files_of_image(plan: Plan, image: Image) -> list[str]:
    """Its archive, that one's checksum, and the SIF file that a node may have made of it."""
    archive = [image.archive, f"{image.archive}.sha256"] if image.archive else []
    return [f"{plan.layout.images}/{name}" for name in (*archive, f"{image.digest[:16]}.sif")]


def require_inputs(directory: RunDirectory, plan: Plan) -> None:
    """Call it before anything is started on a node."""
    if not directory.read([CLEANED]):
        return
    archives = [f"{plan.layout.images}/{image.archive}" for image in plan.images.values() if image.archive]
    present = {f"{folder}/{name}" for folder in ("Files", plan.layout.images) for name in directory.names(folder)}
    if lacking := sorted({*bundles_of(directory, plan), *archives} - present):
        raise UsageError(
            f"{directory}: `clean` has removed {some(lacking)}; to ship that again and keep what is measured: "
            f"clusterbench deploy CONFIG {shlex.quote(str(directory))} --deploy-only"
        )
