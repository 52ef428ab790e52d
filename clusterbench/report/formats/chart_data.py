"""A chart as the JSON that page/charts.js reads, with no more marks than a browser draws quickly."""

import math
from typing import Any

from clusterbench.report.charts import Axis, Chart, Layer, Mark, thinned
from clusterbench.stats.node_scores import grouped
from clusterbench.wording import counted, printable, some

MARKS_FOR_EACH_DETAIL = 25  # A page with room for 5,000 marks lists 200 samples of a point.


def chart_data(chart: Chart, most_marks: int) -> dict[str, Any]:
    layers = [_without_hidden_crosses(layer) for layer in chart.layers if layer.marks]
    total = sum(len(layer.marks) + layer.left_out for layer in layers)
    share = _fair_share([len(layer.marks) for layer in layers], most_marks)
    layers = [layer._replace(marks=thinned(layer.marks, share, lambda mark: mark.y)) for layer in layers]
    caption = chart.caption
    if (drawn := sum(len(layer.marks) for layer in layers)) < total:
        caption += f" {drawn:,} of {counted(total, 'mark')} are drawn: the highest and lowest among neighbours."
    return {
        "x": _axis(chart.x),
        "y": _axis(chart.y),
        "layers": [_layer(layer, max(most_marks // MARKS_FOR_EACH_DETAIL, 1)) for layer in layers],
        "bands": [
            band._replace(name=printable(band.name, 200))._asdict()
            for band in chart.bands
            if math.isfinite(band.low) and math.isfinite(band.high)
        ],
        "caption": printable(caption.strip(), 2000),
    }


def _without_hidden_crosses(layer: Layer) -> Layer:
    """Crosses at one place of the edge would cover each other, so they become one that tells of them all."""
    if layer.shape != "cross" or any(None not in (mark.x, mark.y) for mark in layer.marks):
        return layer
    return layer._replace(marks=list(map(_joined, grouped(layer.marks, lambda mark: (mark.x, mark.y)).values())))


def _joined(marks: list[Mark]) -> Mark:
    if len(marks) == 1:
        return marks[0]
    names = [mark.text.partition("\n")[0] for mark in marks]
    details = [
        f"{name}: {line}"
        for name, mark in zip(names, marks, strict=True)
        for line in mark.details or mark.text.split("\n")[1:]
    ]
    text = f"{len(marks):,} points without a value:\n{some(names, 6)}"
    return marks[0]._replace(text=text, details=details, crosses=len(marks))


def _fair_share(sizes: list[int], room: int) -> int:
    """The most marks that a layer may keep. Small layers, such as that of the failures, stay whole."""
    for done, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - done)
        if size > share:
            return max(share, 2)
        room -= size
    return max(sizes, default=0)


def _axis(axis: Axis) -> dict[str, Any]:
    labels = [printable(label, 300) for label in axis.labels]
    return axis._replace(title=printable(axis.title, 200), labels=labels, ticks=list(axis.ticks))._asdict()


def _layer(layer: Layer, most_details: int) -> dict[str, Any]:
    marks = [_mark(mark, most_details) for mark in layer.marks]
    return layer._replace(name=printable(layer.name, 200))._asdict() | {"marks": marks}


def _mark(mark: Mark, most_details: int) -> dict[str, Any]:
    details = [printable(line, 300) for line in mark.details[:most_details]]
    if (rest := len(mark.details) - most_details) > 0:
        details.append(f"and {rest:,} more, which the CSV files have")
    places = {"x": mark.x, "y": mark.y, "low": mark.low, "high": mark.high}
    others = {
        "text": "\n".join(printable(line, 400) for line in mark.text.split("\n")[:12]),
        "is_range": mark.is_range,
        "details": details,
        "labels": [printable(label, 60) for label in mark.labels],
        "crosses": mark.crosses if mark.crosses > 1 else None,
    }
    finite = {name: float(f"{at:.11g}") for name, at in places.items() if at is not None and abs(at) < 1e308}
    return finite | {name: value for name, value in others.items() if value}
