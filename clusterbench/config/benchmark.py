"""One benchmark: its points, and its settings at each of them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from clusterbench.config.keys.settings import SHELL_KEYS, Settings
from clusterbench.config.keys.validation import validate
from clusterbench.config.sweep import Parameters, Sweep
from clusterbench.config.yaml.tree import Items, Keys, Scalar, Tree, nested, placed, scalars
from clusterbench.errors import suggestion
from clusterbench.node.format.placeholders import PLACEHOLDER, fill


def placeholders(tree: Tree | None) -> list[str]:
    matches = (match for text in (scalars(tree) if tree else ()) for match in PLACEHOLDER.finditer(text))
    return list(dict.fromkeys(match["name"] for match in matches if match["name"]))


def placeholder_problems(text: str, names: Collection[str]) -> Iterator[tuple[int, str]]:
    """Each with the number of lines before it."""
    for match in re.finditer(r"\{\{ *([\w-]*)[^{}\n]*\}\}", text):
        lines, placeholder = text.count("\n", 0, match.start()), PLACEHOLDER.fullmatch(match[0])
        if not placeholder:
            if match[1] in names:
                yield lines, f"{match[0]} is an expression, and placeholders take none; compute it with $(( ))"
        elif placeholder["name"] not in names:
            remedy = suggestion(placeholder["name"], names) if names else "define it under params"
            yield lines, f"unknown placeholder '{placeholder['name']}'; {remedy}"
        elif placeholder["filter"] not in (None, "raw"):
            yield lines, f"unknown filter '{placeholder['filter']}'; the only one is raw"


def _filled(tree: Tree, parameters: Parameters, path: tuple[str, ...]) -> Tree:
    if isinstance(tree, Scalar):
        return placed(Scalar(_fill_regex(tree, parameters) if _is_regex(path) else fill(tree, parameters)), tree.origin)
    if isinstance(tree, Items):
        return placed(Items(_filled(item, parameters, path) for item in tree), tree.origin)
    return placed(Keys({key: _filled(value, parameters, (*path, key)) for key, value in tree.items()}), tree.origin)


def _is_regex(path: tuple[str, ...]) -> bool:
    short_length = {"metrics": 2, "expect": 1, "reject": 1}.get(path[0])  # of the path to a bare regex
    return short_length is not None and (len(path) == short_length or path[-1] in ("regex", "section"))


def _fill_regex(regex: str, parameters: Parameters) -> str:
    """A value such as `g++` stands for itself, unless it is marked `raw` or is the whole regex."""

    def spelled(match: re.Match[str]) -> str:
        text = fill(match[0], parameters)
        return text if match["filter"] or not match["name"] or match[0] == regex else re.escape(text)

    return PLACEHOLDER.sub(spelled, regex)


@dataclass(frozen=True)
class BenchmarkConfig:
    name: str
    sweep: Sweep
    keys: Keys  # those of `Settings`
    from_readers: dict[str, str] = field(default_factory=dict)  # the ready-made reader of each metric that has one
    _values: dict[tuple[str, ...], Any] = field(default_factory=dict, compare=False, repr=False)

    def points(self, problems: list[str] | None = None) -> Iterator[tuple[Parameters, Settings]]:
        """A key is validated once for each distinct text that it takes, so that a large sweep costs little."""
        problems = [] if problems is None else problems
        varying = {key: names for key in self.keys if key not in SHELL_KEYS and (names := placeholders(self.keys[key]))}
        fixed = Settings().model_copy(
            update={key: self._value(key, {}, problems) for key in self.keys.keys() - varying}
        )
        for point in self.sweep.points():
            values = {
                key: self._value(key, {name: point[name] for name in names}, problems) for key, names in varying.items()
            }
            yield point, fixed.model_copy(update=values) if values else fixed

    def _value(self, key: str, parameters: Parameters, problems: list[str]) -> Any:
        identity = key, *parameters.values()
        if identity not in self._values:
            tree = self.keys[key] if key in SHELL_KEYS else _filled(self.keys[key], parameters, (key,))
            self._values[identity] = getattr(validate(Settings, nested([key], tree), problems) or Settings(), key)
        return self._values[identity]
