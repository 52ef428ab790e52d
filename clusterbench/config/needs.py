"""`needs`: the order among a suite's benchmarks."""

from collections.abc import Mapping

from clusterbench.config.yaml.tree import Keys, only, scalars
from clusterbench.errors import suggestion


def needs_of(suite: Mapping[str, Keys], problems: list[str]) -> dict[str, list[str]]:
    """By benchmark: all that it needs, also through others. Each comes after those, and else in the given order."""
    found: dict[str, list[str]] = {}

    def visit(path: list[str]) -> list[str]:
        if (name := path[-1]) not in found:
            needs = []
            for other in scalars(only(suite[name], ["needs"])):
                if other not in suite:
                    problems.append(
                        f"{other.origin}: needs the unknown benchmark '{other}'; {suggestion(other, suite)}"
                    )
                elif other in path:
                    circle = ", which needs ".join([*path[path.index(other) :], other])
                    problems.append(f"{other.origin}: `needs` goes in a circle ({circle}); break it")
                else:
                    needs += [*visit([*path, str(other)]), str(other)]
            found[name] = list(dict.fromkeys(needs))
        return found[name]

    for name in suite:
        visit([name])
    return found
