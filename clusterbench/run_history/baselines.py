"""When a baseline was replaced, and how the ratios to it are joined across that. All values are logarithms."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from clusterbench.run_history.cuts import ALPHA_OF_ONE, SHORTEST, Floats
from clusterbench.run_history.levels import fit
from clusterbench.run_history.pairings import PairedRun

ALPHA_OF_A_PART = ALPHA_OF_ONE / 5  # a false level beside a seam would shift all the later runs


def is_pinned(pairings: Sequence[PairedRun]) -> bool:
    """False for a baseline that moves along, such as the last night's commit: against it, a lasting loss is a blip."""
    return _are_rare(_surely_replaced(pairings), pairings)


def replacements(pairings: Sequence[PairedRun], ratios: Floats) -> list[int]:
    """The first position of each baseline but the first.

    A new id may be a rebuilt baseline, or only a change of something that the variant has too. So it counts if the two
    ids are known to change apart, and then only where the ratio steps.
    """
    sure = _surely_replaced(pairings)
    rebuilt, edited = (_changes([getattr(each, name) for each in pairings]) for name in ("baseline_id", "variant_id"))
    if rebuilt == edited or not (doubtful := rebuilt - sure) or not _are_rare(doubtful, pairings):
        return sorted(sure)
    onsets = [onset for onset in fit(ratios, ALPHA_OF_ONE).onsets if sure.isdisjoint(onset)]
    return sorted(sure | {place for place in doubtful if any(place in onset for onset in onsets)})


def carried_on(ratios: Floats, medians: Floats, seams: Sequence[int]) -> Floats:
    """The ratios, moved so that each baseline's begin at the level at which the last one's ended.

    A loss that came at about the same time must not vanish in that, so the steps of the variant's own `medians` are
    heeded. One beside a seam bounds the runs that give the level there. One at a seam, which no pair spans, is kept.
    """
    if not seams:
        return ratios
    own = fit(medians, ALPHA_OF_ONE)
    edges, jumps = {0, *seams, len(ratios)}, dict.fromkeys(seams, 0.0)
    for (before, after), onset in zip(pairwise(own.levels), own.onsets, strict=True):
        seam = min(seams, key=lambda each: abs(each - after.start))
        if seam in onset and abs(seam - after.start) < SHORTEST:
            jumps[seam] += after.first - before.last
        elif _shows_step(ratios, seams, after.start, after.first - before.last):
            edges.add(after.start)
    parts = {(start, end): fit(ratios[start:end], ALPHA_OF_A_PART).levels for start, end in pairwise(sorted(edges))}
    carried = ratios.copy()
    for ((_, seam), old), (_, new) in pairwise(parts.items()):
        if seam in jumps:
            carried[seam:] += old[-1].last + jumps[seam] - new[0].first
    return carried


def _shows_step(ratios: Floats, seams: Sequence[int], cut: int, size: float) -> bool:
    """Whether the ratios to that run's baseline clearly have most of it too. They lack one of the machine's."""
    start = max((seam for seam in seams if seam <= cut), default=0)
    end = min((seam for seam in seams if seam > cut), default=len(ratios))
    if start == cut:
        return False
    before, after = ratios[start:cut], ratios[cut:end]
    error = fit(ratios[start:end], ALPHA_OF_ONE).noise * math.sqrt(1 / len(before) + 1 / len(after))
    return bool((after.mean() - before.mean()) * np.sign(size) > max(abs(size) / 2, 2 * error))


def _surely_replaced(pairings: Sequence[PairedRun]) -> set[int]:
    """It has another name, or other files from another commit."""
    return {
        place
        for place, (old, new) in enumerate(pairwise(pairings), 1)
        if old.baseline != new.baseline
        or (old.baseline_id != new.baseline_id and old.baseline_commit != new.baseline_commit)
    }


def _changes(ids: Sequence[str]) -> set[int]:
    return {place for place, (old, new) in enumerate(pairwise(ids), 1) if old != new}


def _are_rare(changes: set[int], pairings: Sequence[PairedRun]) -> bool:
    """Whether the stretches between them are long enough for a level, on average."""
    return len(changes) <= max(1, len(pairings) / SHORTEST - 1)
