"""The keys that leave it to the run what to measure next."""

from typing import Annotated, Any

from pydantic import AfterValidator, PlainValidator, TypeAdapter

from clusterbench.config.keys.values import ConfigSection, Count, Fraction, Line, Lines, Text

FEWEST_REPEATS, MOST_REPEATS = 7, 1000  # of `repeats: auto`. Fewer give no interval that holds over several looks
MAX_BUDGET = 100_000


def _within(least: int, most: int) -> AfterValidator:
    def check(value: int) -> int:
        if not least <= value <= most:
            raise ValueError(f"{value:,} is out of range; give {least} to {most:,}")
        return value

    return AfterValidator(check)


class RepeatsKeys(ConfigSection):
    precision: Fraction = 0.01
    """How near both ends of the median's interval must be to it. With `compare`, `min_effect` counts instead."""
    max: Annotated[Count, _within(FEWEST_REPEATS, MOST_REPEATS)] = 128


_COUNT = TypeAdapter[int](Count, config={"defer_build": True})


def _repeats(value: Any) -> int | RepeatsKeys:
    if isinstance(value, dict) or value == "auto":
        return RepeatsKeys.model_validate({} if value == "auto" else value)
    if isinstance(value, str) and value.isalpha():
        raise ValueError(f"'{value}' is not a whole number; write one such as 3, or auto")
    return _COUNT.validate_python(value)


Repeats = Annotated[int | RepeatsKeys, PlainValidator(_repeats, json_schema_input_type=Count | RepeatsKeys)]


class TuneKeys(ConfigSection):
    metric: Line = "seconds"
    """What to make best. It needs `better`."""
    per: Lines = ()
    """The parameters that name a problem. All others are searched."""
    budget: Annotated[Count, _within(1, MAX_BUDGET)]
    """How many points to try for each problem, invalid ones included."""
    default: dict[str, Text] = {}
    """A value for each searched parameter. Each winner is compared with this point."""
