"""The merged logic files of a Tensile run."""

from collections.abc import Iterator, Sequence
from functools import partial

from clusterbench.questions.question import Answer
from clusterbench.report.formats.csv_files import Rows
from clusterbench.report.outline import Capacity, Column, Section, Table
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import numbers, table
from clusterbench.run_results.model import LogicSummary
from clusterbench.wording import counted, number
from clusterbench.workloads.tensile.charts import logic_charts


def answer(outputs: Sequence[LogicSummary]) -> Answer:
    sizes = sum(len(output.best) for output in outputs)
    return Answer(
        remarks=[f"Merged {counted(sizes, 'size')} into {counted(len(outputs), 'logic file')}."],
        sections=partial(_sections, outputs),
        tables={"logic": partial(_rows, outputs)},
        is_verdict=False,
    )


def _rows(outputs: Sequence[LogicSummary]) -> Rows:
    yield ["file", "size", "efficiency", "kernel"]
    for output in outputs:
        for size, efficiency, kernel in output.best:
            yield [output.file, "x".join(map(str, size)), efficiency, kernel]


def _sections(outputs: Sequence[LogicSummary], capacity: Capacity) -> Iterator[Section]:
    method = "Efficiency is as Tensile reports it; higher is better."
    yield illustrated(Section("Library logic", method, _files(outputs, capacity)), logic_charts(outputs), capacity)
    if capacity.full:
        yield Section("Best kernel by size", table=_sizes(outputs, capacity))


def _files(outputs: Sequence[LogicSummary], capacity: Capacity) -> Table:
    rows = (
        [
            *(output.file, f"{len(output.best):,}", f"{output.kernels:,}"),
            number(max((efficiency for _, efficiency, _ in output.best), default=None)),
        ]
        for output in outputs[: capacity.rows]
    )
    columns = [Column("logic file"), *numbers("sizes", "kernels", "best efficiency")]
    return table(columns, rows, len(outputs), "logic.csv")


def _sizes(outputs: Sequence[LogicSummary], capacity: Capacity) -> Table:
    share = max(capacity.rows // len(outputs), 1)
    rows = (
        [output.file if len(outputs) > 1 else "", " x ".join(map(str, size)), number(efficiency), kernel]
        for output in outputs[: capacity.rows]
        for size, efficiency, kernel in output.best[:share]
    )
    columns = [Column("logic file", "group"), Column("size"), *numbers("efficiency"), Column("kernel")]
    return table(columns, rows, sum(len(output.best) for output in outputs), "logic.csv")
