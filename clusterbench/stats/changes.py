"""What is compared with what, and what can come of it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from clusterbench.run_results.model import Labels, Measurement
from clusterbench.rundir.benchmark import Benchmark, Stopping
from clusterbench.stats.power import repeats_needed, unpaired_repeats_needed
from clusterbench.stats.series import Series, can_fail_run
from clusterbench.wording import counted, some

FailOn = Literal["worse", "inconclusive"]
Verdict = Literal["better", "worse", "same", "inconclusive"]


class Allowance(NamedTuple):
    """How far two runs may differ by themselves."""

    size: float
    cause: str  # as in "on other nodes"


class Match(NamedTuple):
    """A series and its baseline. In a paired design the two lists line up."""

    series: Series
    baseline: str
    base: list[float]
    new: list[float]
    min_effect: float
    stopping: Stopping | None = None  # under `repeats: auto`; its `comparisons` count single metrics
    rounding: float = 0  # the largest difference that printing alone can make between the sides
    allowance: Allowance | None = None
    base_series: Series | None = None


@dataclass(frozen=True, slots=True)
class Change:
    match: Match
    base_median: float | None = None
    new_median: float | None = None
    change: float | None = None  # 0.05 is +5%; None without samples, or from a baseline of zero
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    adjusted_p: float | None = None
    changed: bool = False  # significant and beyond the minimum effect, whether or not the metric has a direction
    verdict: Verdict = "inconclusive"
    note: str = ""
    explained_by: Literal["", "rounding", "allowance", "bound"] = ""  # why more samples would give no verdict

    @property
    def series(self) -> Series:
        return self.match.series

    @property
    def variant(self) -> str:
        """In a paired design, what is set against the baseline, as in `lib=new`."""
        parameter = self.match.baseline.partition("=")[0]
        return f"{parameter}={self.series.parameters.get(parameter, '')}"

    @property
    def gates(self) -> bool:
        return can_fail_run(self.series.metric)

    @property
    def rules_out_regression(self) -> bool:
        """Whether all of its interval is better than a loss of `min_effect`."""
        better, least = self.series.metric.better, self.match.min_effect
        if self.low is None or self.high is None or not better:
            return False
        return self.low >= -least if better == "higher" else self.high <= least

    @property
    def needs_more(self) -> bool:
        """Whether more samples could settle it."""
        return self.word == "inconclusive" and not self.explained_by

    @property
    def word(self) -> str:
        """The verdict for a reader, to whom "inconclusive" would hide a clear change that has no direction."""
        return "changed" if self.changed and self.verdict == "inconclusive" else self.verdict


def by_concern(change: Change) -> tuple[bool, int, float]:
    """A sort key: what gates first, then the worst news, then the largest change."""
    order = ("worse", "better", "changed", "inconclusive", "same")
    return not change.gates, order.index(change.word), -abs(change.change or 0)


def pair_up(benchmarks: Sequence[Benchmark], all_series: Sequence[Series]) -> list[Match]:
    """Match each variant with its baseline. A value whose partner is lost, or ran elsewhere, is left out."""
    compared = {benchmark.name: benchmark for benchmark in benchmarks if benchmark.comparison}
    points: dict[tuple[str, tuple[str, ...]], list[Series]] = defaultdict(list)
    for series in all_series:
        if benchmark := compared.get(series.benchmark):
            points[benchmark.name, benchmark.family_of(series.parameters)].append(series)
    return [
        match
        for (name, _), point in points.items()
        for match in _with_stopping(list(_pair_point(compared[name], point)), compared[name].stopping)
    ]


def _with_stopping(matches: list[Match], stopping: Stopping | None) -> list[Match]:
    """One point's share of the chance of a false change is divided among its own comparisons.

    So its verdicts depend on no other point's results. Metrics that cannot gate are counted apart.
    """
    if not stopping:
        return matches
    counts = Counter(can_fail_run(match.series.metric) for match in matches)
    shares = {gates: replace(stopping, comparisons=stopping.comparisons * count) for gates, count in counts.items()}
    return [match._replace(stopping=shares[can_fail_run(match.series.metric)]) for match in matches]


def _pair_point(benchmark: Benchmark, point: list[Series]) -> Iterator[Match]:
    comparison = benchmark.comparison
    assert comparison
    baselines: dict[tuple[str, Labels], Series] = {}
    variants: dict[Labels, dict[tuple[str, Labels], Series]] = defaultdict(dict)
    for series in point:
        is_baseline = series.parameters.get(comparison.parameter) == comparison.baseline
        side = baselines if is_baseline else variants[tuple(series.parameters.items())]
        side[series.metric.name, series.row] = series
    name = f"{comparison.parameter}={comparison.baseline}"
    for parameters, own in variants.items():
        for key, either in (own | baselines).items():
            variant = own.get(key)
            if variant is None or not variant.values:  # What the variant lost still gets a row.
                variant = replace(either, parameters=dict(parameters), values=[], sources=[])
            yield paired_match(baselines.get(key), variant, name, benchmark.min_effect)


def paired_match(baseline: Series | None, variant: Series, name: str, min_effect: float) -> Match:
    """`name` is the baseline's, and `min_effect` the benchmark's."""
    rounding = rounding_between(baseline, variant) if baseline else 0
    effect = variant.metric.effect_or(min_effect)
    return Match(variant, name, *pairs_of(baseline, variant), effect, rounding=rounding, base_series=baseline)


def rounding_between(one: Series, other: Series) -> float:
    """A side with a decimal fewer, as 0.3 has beside 0.25, has only dropped its last zeros."""
    finer, coarser = sorted((one.rounding or other.rounding, other.rounding or one.rounding))
    return finer + (coarser if coarser < 9 * finer else finer)


def pairs_of(baseline: Series | None, variant: Series) -> tuple[list[float], list[float]]:
    base = {_occasion(source): value for source, value in baseline.samples()} if baseline else {}
    new = {_occasion(source): value for source, value in variant.samples()}
    both = [occasion for occasion in new if occasion in base]
    return [base[occasion] for occasion in both], [new[occasion] for occasion in both]


def paired_sources(match: Match) -> list[Measurement]:
    """The variant's measurement of each pair."""
    partners = set(map(_occasion, match.base_series.sources)) if match.base_series else set()
    return list({at: each for each in match.series.sources if (at := _occasion(each)) in partners}.values())


def _occasion(measurement: Measurement) -> tuple[str, int, str, int | None]:
    return measurement.group, measurement.repeat, measurement.node, measurement.slot


def comparison_warnings(changes: Sequence[Change], paired: bool) -> Iterator[str]:
    if aimless := sorted({change.series.metric.name for change in changes if change.series.metric.better is None}):
        yield f"{some(aimless)} cannot gate without a direction; set 'better: higher' or 'better: lower' on the metric"
    tested = [change for change in changes if change.p_value is not None]
    family = [change for change in tested if change.gates] or tested
    needed = (repeats_needed if paired else unpaired_repeats_needed)(len(family))
    undecided = [change.match for change in family if change.needs_more]
    if short := sum(min(len(match.base), len(match.new)) < needed for match in undecided):
        yield (
            f"{short:,} of {counted(len(family), 'comparison')} had too few samples for one lone change to get a "
            f"verdict; set 'repeats' to {needed} or more"
        )
    in_verdict = [change for change in changes if change.gates] or changes
    if paired and (lost := sum(len(change.match.new) < change.series.planned for change in in_verdict)):
        yield f"{counted(lost, 'comparison')} lost pairs; a value whose partner failed or is missing is left out"
