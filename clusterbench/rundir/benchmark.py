"""One benchmark, as an index and a report store it: its parameters, and the question that it asks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from clusterbench.node.format.plan import Placement

MIN_EFFECT = 0.02


@dataclass(frozen=True, slots=True)
class Comparison:
    parameter: str
    baseline: str
    followers: tuple[str, ...] = ()  # `cases` columns that change with the parameter


@dataclass(frozen=True, slots=True)
class Stopping:
    """`repeats: auto`."""

    precision: float
    most: int
    comparisons: int = 1  # how many sets of variants the run has, which share the chance of a false change
    seconds: float | None = None  # for the measurements of one point, or of one set of variants


@dataclass(frozen=True, slots=True)
class Benchmark:
    name: str
    parameters: tuple[str, ...] = ()
    comparison: Comparison | None = None
    scaling: tuple[str, ...] = ()  # the parameters that set the number of MPI ranks or threads
    scaling_kind: str | None = None  # weak or strong, if the config says which
    derived: tuple[str, ...] = ()  # the `vars` that depend on a parameter
    stopping: Stopping | None = None
    min_effect: float = MIN_EFFECT
    placement: Placement = Placement.ANYWHERE
    question: str = "sweep"  # its name in the registry; empty where the workload gives the answer
    settings: dict[str, Any] = field(default_factory=dict)  # the question's own, as JSON
    tradeoff: tuple[str, ...] = ()  # two metrics

    @property
    def family(self) -> tuple[str, ...]:
        """The parameters that name a set of variants, or else a point."""
        varied = (self.comparison.parameter, *self.comparison.followers) if self.comparison else ()
        return tuple(name for name in self.parameters if name not in varied)

    def family_of(self, parameters: Mapping[str, str]) -> tuple[str, ...]:
        return tuple(parameters[name] for name in self.family)

    @classmethod
    def decode(cls, stored: Mapping[str, Any], is_pinned: bool, is_tensile: bool) -> "Benchmark":
        """From any format. The flags say what the earlier ones tell only of the whole run."""
        fields = _with_tuples(stored if "question" in stored else _with_question(dict(stored), is_pinned, is_tensile))
        for name, kind in {"comparison": Comparison, "stopping": Stopping}.items():
            fields[name] = kind(**_with_tuples(fields[name])) if fields.get(name) else None
        fields["placement"] = Placement(fields["placement"])
        return cls(**fields)


def _with_question(fields: dict[str, Any], is_pinned: bool, is_tensile: bool) -> dict[str, Any]:
    """Before format 3, each question was a field of its own, and some had their own `min_effect`."""
    each_node = is_pinned if (own := fields.pop("each_node", None)) is None else own
    asked = {"tune": fields.pop("search", None), "bisect": fields.pop("bisection", None)}
    asked |= {"fabric": fields.pop("pairing", None), "nodes": {} if each_node else None}
    asked |= {"ab": {} if fields.get("comparison") else None, "" if is_tensile else "sweep": {}}
    question, settings = next((name, dict(keys)) for name, keys in asked.items() if keys is not None)
    comparison = dict(fields.get("comparison") or {})
    min_effect = settings.pop("min_effect", comparison.pop("min_effect", MIN_EFFECT))
    placement = {"fabric": Placement.PAIR, "nodes": Placement.NODE}.get(question, Placement.ANYWHERE)
    new = {"question": question, "settings": settings, "placement": placement, "min_effect": min_effect}
    return fields | new | {"comparison": comparison}


def _with_tuples(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
