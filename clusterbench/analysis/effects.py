"""The smallest change that counts as one, from a flag or from a run's config."""

from pydantic import TypeAdapter

from clusterbench.config.keys.values import Fraction
from clusterbench.run_results.model import RunResults


def parse_effect(text: str) -> float:
    """As a config spells it. Raises ValueError."""
    return TypeAdapter[float](Fraction).validate_python(text)


def configured_effect(run: RunResults, benchmark: str, default: float) -> float:
    try:
        return parse_effect(run.keys_of(benchmark)["min_effect"])
    except (LookupError, TypeError, ValueError):
        return default
