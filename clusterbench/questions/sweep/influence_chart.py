"""How much each parameter matters."""

from collections.abc import Sequence

from clusterbench.report.charts import Axis, Chart, Layer, Mark
from clusterbench.stats.influences import Influence


def influence_chart(subject: str, influences: Sequence[Influence]) -> Chart:
    bars = [
        Mark(each.share, row, f"{each.parameter} explains {each.share:.1%}", 0, each.share)
        for row, each in enumerate(influences)
    ]
    share = Axis("share of the variance between points", "percent", from_zero=True)
    rows = Axis(labels=[each.parameter for each in influences])
    return Chart(f"How much each parameter matters to {subject}", share, rows, [Layer("", bars, shape="bar")])
