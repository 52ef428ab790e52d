"""Saying how much of a report was measured by earlier deploys."""

from collections.abc import Iterator
from datetime import UTC, datetime

from clusterbench.run_results.model import Reuse, RunResults
from clusterbench.wording import counted, labelled, short_hashes, some


def reuse_verdict(collected: RunResults) -> Iterator[str]:
    if reused := collected.reused:
        total = counted(len(collected.measurements), "measurement")
        origins = [f"{each.measurements:,} {_origin(each)}" for each in reused] if reused[1:] else [_origin(reused[0])]
        yield f"Reused: {sum(each.measurements for each in reused):,} of {total}, {some(origins)}."


def _origin(reuse: Reuse) -> str:
    times = dict.fromkeys(f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M}" for time in (reuse.first, reuse.last))
    labels = short_hashes(labelled(reuse.labels.items()))
    return f"from {' to '.join(times)} UTC" + (f" under {labels}" if labels else "")
