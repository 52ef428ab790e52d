"""What every benchmark here reports: our cost beside a peer's, measured in the same run."""

from typing import NamedTuple


class Ratio(NamedTuple):
    work: str
    peer: str
    ours: float
    theirs: float
    unit: str  # of a cost, so less is better
    target: float  # the least that theirs / ours should be; 0.5 means "within 2 times"


def describe(ratio: float) -> str:
    return f"{ratio:.2f}x less" if ratio >= 1 else f"{1 / ratio:.2f}x more"


def show(ratios: list[Ratio]) -> None:
    print("| Work | Beside | Ours | Theirs | Ratio | Target | Holds |\n|---|---|---|---|---|---|---|")
    for work, peer, ours, theirs, unit, target in ratios:
        holds = "yes" if theirs / ours >= target else "NO"
        cells = [f"{ours:.4g} {unit}", f"{theirs:.4g} {unit}", describe(theirs / ours), describe(target), holds]
        print(f"| {work} | {peer} | {' | '.join(cells)} |", flush=True)
