"""What every benchmark here reports: our cost beside a peer's, measured in the same run."""

from collections.abc import Iterable
from typing import NamedTuple


class Ratio(NamedTuple):
    work: str
    peer: str
    ours: float
    theirs: float
    unit: str  # of a cost, so less is better
    target: float  # the least that theirs / ours should be; 0.5 means "within 2 times"
    most: float | None = None  # a bound on ours alone, which then stands in for the target


def figure(cost: float) -> str:
    return f"{cost:,.0f}" if cost >= 100 else f"{cost:.3g}"


def describe(ratio: float) -> str:
    return f"{ratio:.2f}x less" if ratio >= 1 else f"{1 / ratio:.2f}x more"


def show(ratios: Iterable[Ratio]) -> None:
    print("| Work | Beside | Ours | Theirs | Ratio | Target | Holds |\n|---|---|---|---|---|---|---|")
    for work, peer, ours, theirs, unit, target, most in ratios:
        holds = "yes" if (theirs >= target * ours if most is None else ours <= most) else "NO"
        cells = [
            *(f"{figure(cost)} {unit}" for cost in (ours, theirs)),
            describe(theirs / ours) if ours and theirs else "",
            describe(target) if most is None else f"at most {most} {unit}",
            holds,
        ]
        print(f"| {work} | {peer} | {' | '.join(cells)} |", flush=True)
