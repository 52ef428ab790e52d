"""Which logic files belong in one output."""

from collections.abc import Hashable
from pathlib import Path

from clusterbench.workloads.tensile.logic import Logic, Target
from clusterbench.workloads.tensile.plain import frozen

# A file that lacks one of these keys is older than the feature, so the feature is off.
_OFF_WHERE_ABSENT = (
    "Activation",
    "ComplexConjugateA",
    "ComplexConjugateB",
    "F32XdlMathOp",
    "Fp16AltImpl",
    "Fp16AltImplRound",
    "Gradient",
    "GroupedGemm",
    "HighPrecisionAccumulate",
    "OutputAmaxD",
    "Sparse",
    "StochasticRounding",
    "SwizzleTensorA",
    "SwizzleTensorB",
    "UseBias",
    "UseE",
    "UseScaleAB",
    "UseScaleAlphaVec",
    "UseScaleCD",
)


class Family:
    """Files for one target and one problem type, whose key set may drift between Tensile's versions."""

    def __init__(self, path: Path, logic: Logic) -> None:
        self._target = logic.target
        self._problem = _problem(logic)
        self._labels = _labels(path, logic)

    def difference(self, path: Path, logic: Logic) -> str | None:
        """How this file differs from the family, or None if it belongs to it."""
        for name, ours, theirs in zip(Target._fields, self._target, logic.target, strict=True):
            if ours != theirs:
                return f"{name.replace('_', ' ')} ({theirs}, not {ours})"
        problem = _problem(logic)
        if keys := [str(key) for key, value in problem.items() if self._problem.get(key, value) != value]:
            return f"problem type ({', '.join(sorted(keys)[:4])})"
        return "problem type" if self._labels.isdisjoint(_labels(path, logic)) else None

    def admit(self, path: Path, logic: Logic) -> None:
        # Remember every key, or a file that lacks one would let in two that disagree on it.
        self._problem |= _problem(logic)
        self._labels |= _labels(path, logic)


def _problem(logic: Logic) -> dict[str, Hashable]:
    stated = logic.problem_type
    implied = dict.fromkeys(_OFF_WHERE_ABSENT) | {"StridedBatched": True, "DestDataType": stated.get("DataType")}
    # "Off" has been spelled false, 0, '' and []. AssignedDerivedParameters is only bookkeeping.
    return {key: frozen(value) or 0 for key, value in {**implied, **stated, "AssignedDerivedParameters": 0}.items()}


def _labels(path: Path, logic: Logic) -> set[Hashable]:
    """Two files merge only if they share one of these: the name, the name without its schedule, or the set of keys.

    A key that only one file has may be a feature unknown here, and Tensile then gives that file another name.
    """
    return {path.name, path.stem.removeprefix(f"{logic.schedule}_"), frozenset(logic.problem_type)}
