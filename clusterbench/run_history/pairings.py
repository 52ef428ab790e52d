"""What a run with `compare` adds to a history: each variant's ratio to the baseline that it was measured beside."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clusterbench.run_results.model import Labels, RunResults
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.stats.changes import Match, pair_up
from clusterbench.stats.series import Series


class PairedRun(NamedTuple):
    """Of one variant's series in one run."""

    ratio: float  # as the run's own comparison estimates it; NaN without a pair, or with a value of zero or less
    pairs: int
    baseline: str  # as in `build=v1.4`
    baseline_commit: str  # if it has one of its own
    baseline_id: str  # of its point, which comes from all that can change a value
    variant_id: str


class Role(NamedTuple):
    """A point's part in a comparison."""

    is_baseline: bool = False
    family: Labels | None = None  # of a variant that is the only one: the parameters that it shares with the baseline


def pairings_of(results: RunResults, benchmark: Benchmark, series: Sequence[Series]) -> dict[Series, PairedRun]:
    """For each variant that has a value."""
    baselines = {
        benchmark.family_of(each.parameters): (_commits(results, benchmark, each), _point_id(each))
        for each in series
        if each.values and _is_baseline(benchmark, each)
    }
    return {
        match.series: PairedRun(
            _ratio(match),
            len(match.new),
            match.baseline,
            *baselines.get(benchmark.family_of(match.series.parameters), ("", "")),
            _point_id(match.series),
        )
        for match in pair_up([benchmark], series)
        if match.series.values
    }


def roles_of(benchmark: Benchmark, series: Sequence[Series]) -> dict[Series, Role]:
    if not (comparison := benchmark.comparison):
        return {}
    has_one_variant = len({each.parameters[comparison.parameter] for each in series} - {comparison.baseline}) == 1
    return {
        each: Role(is_baseline=True)
        if _is_baseline(benchmark, each)
        else Role(family=tuple((name, each.parameters[name]) for name in benchmark.family) if has_one_variant else None)
        for each in series
    }


def _is_baseline(benchmark: Benchmark, series: Series) -> bool:
    comparison = benchmark.comparison
    return comparison is not None and series.parameters[comparison.parameter] == comparison.baseline


def _ratio(match: Match) -> float:
    if not match.new or min(*match.base, *match.new) <= 0:
        return math.nan
    from clusterbench.stats.rank_tests import paired_shift  # scipy.stats is slow to import, and only pairs need it

    return math.exp(min(paired_shift(np.log(match.new) - np.log(match.base)).estimate, 700))


def _point_id(series: Series) -> str:
    return series.sources[-1].id.partition(".")[0]


def _commits(results: RunResults, benchmark: Benchmark, baseline: Series) -> str:
    """Of the git sources that the baseline's own values name. The provenance has them under `[REPOSITORY at ]REV`."""
    own = {value for name, value in baseline.parameters.items() if name not in benchmark.family}
    own.update((baseline.sources[-1].derived or {}).values())
    sources = results.provenance.get("sources", {})
    return " ".join(text.partition(" ")[0] for name, text in sources.items() if name.rpartition(" at ")[2] in own)
