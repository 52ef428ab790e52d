"""The key `tune`."""

from typing import Annotated

from clusterbench.config.keys.values import ConfigSection, Count, Line, Lines, Text, within

MAX_BUDGET = 100_000


class TuneKeys(ConfigSection):
    metric: Line = "seconds"
    """What to make best. It needs `better`."""
    per: Lines = ()
    """The parameters that name a problem. All others are searched."""
    budget: Annotated[Count, within(1, MAX_BUDGET)]
    """How many points to try for each problem, invalid ones included."""
    default: dict[str, Text] = {}
    """A value for each searched parameter. Each winner is compared with this point."""
