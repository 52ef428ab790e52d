"""An A/B comparison. Its answer also holds the comparisons of benchmarks that run on each node or pair."""

from functools import partial
from typing import TYPE_CHECKING, Any

from clusterbench.analysis.comparison_checks import comparison_checks, too_few_sentence
from clusterbench.analysis.comparison_headline import comparison_verdict
from clusterbench.questions.question import Answer, Evidence
from clusterbench.questions.sweep.question import PlainSweep
from clusterbench.report.sections import comparison
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.stats.changes import comparison_warnings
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
            result=changes,
        )
