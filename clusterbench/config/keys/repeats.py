"""The key `repeats`."""

from typing import Annotated, Any

from pydantic import PlainValidator, TypeAdapter

from clusterbench.config.keys.values import ConfigSection, Count, Duration, Fraction, within

FEWEST_REPEATS, MOST_REPEATS = 7, 1000  # of `repeats: auto`. Fewer give no interval that holds over several checkpoints


class RepeatsKeys(ConfigSection):
    precision: Fraction = 0.01
    """How near both ends of the median's interval must be to it. With `compare`, `min_effect` counts instead."""
    max: Annotated[Count, within(FEWEST_REPEATS, MOST_REPEATS)] = 128
    time: Duration | None = None
    """No further checkpoint is begun that would take a point's measurements, with its variants', past this."""


_COUNT = TypeAdapter[int](Count, config={"defer_build": True})


def _repeats(value: Any) -> int | RepeatsKeys:
    if isinstance(value, dict) or value == "auto":
        return RepeatsKeys.model_validate({} if value == "auto" else value)
    if isinstance(value, str) and value.isalpha():
        raise ValueError(f"'{value}' is not a whole number; write one such as 3, or auto")
    return _COUNT.validate_python(value)


Repeats = Annotated[int | RepeatsKeys, PlainValidator(_repeats, json_schema_input_type=Count | RepeatsKeys)]
