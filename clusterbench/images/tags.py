"""Removing the tags that deploys have made in this machine's engine."""

from collections.abc import Collection

from clusterbench.errors import ClusterbenchError
from clusterbench.images.engines.engine import connect
from clusterbench.node.format.image import Image
from clusterbench.progress import SILENT, Progress


def remove_tags(images: Collection[Image], configs: str, dry_run: bool, progress: Progress) -> list[str]:
    """Returns those that it has removed. An image goes with its last tag, so one that the user has tagged stays.

    So does one that the text `configs` names by its id or by our own tag, since it may have no other.
    """
    try:
        engine = connect(None, SILENT)
    except ClusterbenchError:  # an `image.archive` needs none, and the deploy may have come from another machine
        return []
    removed = []
    for tag in sorted({tag for image in images for tag in (image.tag, image.pull) if tag and tag not in configs}):
        try:
            if (found := engine.inspect(tag)) and found["id"].removeprefix("sha256:")[:12] not in configs:
                if not dry_run:
                    engine.remove(tag)
                removed.append(tag)
        except ClusterbenchError as error:  # as when a container uses it
            progress.warn(f"an image stays: {error}")
    return removed
