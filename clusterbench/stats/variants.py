"""Each variant of a run against its baseline."""

from collections.abc import Sequence

from clusterbench.rundir.benchmark import Benchmark
from clusterbench.stats.changes import Change, pair_up
from clusterbench.stats.series import Series


def compare_variants(benchmarks: Sequence[Benchmark], series: Sequence[Series]) -> list[Change]:
    if not (matches := pair_up(benchmarks, series)):
        return []
    from clusterbench.stats.verdicts import judge  # scipy takes longer to import than a small run takes

    return judge(matches, paired=True)
