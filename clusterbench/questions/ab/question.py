"""An A/B comparison. Its answer also holds the comparisons of benchmarks that run on each node or pair."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from clusterbench.analysis.comparison_checks import comparison_checks, too_few_sentence
from clusterbench.analysis.comparison_headline import comparison_verdict
from clusterbench.questions.question import Answer, Evidence, Variants
from clusterbench.questions.sweep.question import PlainSweep
from clusterbench.report.sections import comparison
from clusterbench.run_results.model import Measurement
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.stats.changes import Change, by_concern, comparison_warnings
from clusterbench.stats.variants import compare_variants

if TYPE_CHECKING:
    from clusterbench.config.benchmark import BenchmarkConfig


class AB(PlainSweep):
    name = "ab"

    @classmethod
    def asked_by(cls, config: "BenchmarkConfig", cluster: Cluster) -> dict[str, Any] | None:
        return {} if config.sweep.compared else None

    @classmethod
    def answer(cls, evidence: Evidence) -> Answer | None:
        collected = evidence.collected
        benchmarks = {each.name: each for each in collected.benchmarks if each.comparison}
        valid = {
            (each.benchmark, benchmarks[each.benchmark].family_of(each.parameters))
            for each in collected.measurements
            if each.benchmark in benchmarks and each.status != "invalid"
        }
        changes = [  # a point whose variants are all invalid is skipped
            change
            for change in compare_variants(collected.benchmarks, evidence.series)
            if (name := change.series.benchmark, benchmarks[name].family_of(change.series.parameters)) in valid
        ]
        if not changes:
            return None
        checks = list(comparison_checks(changes, evidence.fail_on, paired=True))
        return Answer(
            headline=[*comparison_verdict(changes), *(() if evidence.points.lost else too_few_sentence(checks))],
            checks=checks,
            sections=partial(comparison.sections, changes, collected.is_suite, True),
            tables={"comparison": partial(comparison.rows, changes)},
            warnings=list(comparison_warnings(changes, paired=True)),
            tabulated=benchmarks.keys(),
            changed=_changed(changes, collected.measurements, benchmarks),
            result=changes,
        )


def _changed(
    changes: Sequence[Change], measurements: Sequence[Measurement], benchmarks: Mapping[str, Benchmark]
) -> list[Variants]:
    """Each variant once, however many of its metrics have changed."""
    baselines = {
        (each.benchmark, benchmark.family_of(each.parameters)): each
        for each in measurements
        if each.values and (benchmark := benchmarks.get(each.benchmark)) and (compared := benchmark.comparison)
        if each.parameters[compared.parameter] == compared.baseline
    }
    series = [change.series for change in sorted(changes, key=by_concern) if change.changed]
    variants = {(each.benchmark, *each.parameters.values()): each.sources[0] for each in series}
    return [
        Variants(baselines[new.benchmark, benchmarks[new.benchmark].family_of(new.parameters)], new)
        for new in variants.values()
    ]
