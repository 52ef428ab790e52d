"""One benchmark: its points, and its settings at each of them."""

import random
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from clusterbench.config.keys.bisect import BisectKeys
from clusterbench.config.keys.fetched import REVISION, GitSource, Side
from clusterbench.config.keys.repeats import RepeatsKeys
from clusterbench.config.keys.resources import Resources
from clusterbench.config.keys.settings import SHELL_KEYS, Settings
from clusterbench.config.keys.slurm import SlurmKeys
from clusterbench.config.keys.validation import validate
from clusterbench.config.sweep.points import Parameters, Sweep
from clusterbench.config.sweep.space import Space
from clusterbench.config.yaml.tree import Items, Keys, Scalar, Tree, nested, only, placed, scalars
from clusterbench.node.format.placeholders import PLACEHOLDER, fill
from clusterbench.node.format.plan import Placement

EXAMPLES = 2000


@dataclass(frozen=True)
class Demand:
    """What a point needs of the cluster. Each distinct one is checked against it, and gets workers of its own."""

    request: SlurmKeys = field(compare=False)
    request_id: str
    placement: Placement
    slots: int
    has_mpi: bool
    benchmark: str = ""  # one that needs another, or is needed, has workers of its own
    needs: tuple[str, ...] = ()

    @property
    def resources(self) -> Resources:
        return self.request.resources()


@dataclass(frozen=True)
class BenchmarkConfig:
    name: str
    sweep: Sweep
    keys: Keys  # those of `Settings`
    from_readers: dict[str, str] = field(default_factory=dict)  # the ready-made reader of each metric that has one
    bisect: BisectKeys | None = None
    against: str = ""  # the revision with which its git source is compared
    needs: tuple[str, ...] | None = None  # also through others. None if it neither needs another nor is needed
    _values: dict[tuple[str, ...], Any] = field(default_factory=dict, compare=False, repr=False)
    _demands: dict[tuple[Any, ...], Demand] = field(default_factory=dict, compare=False, repr=False)

    def points(
        self, problems: list[str] | None = None, among: Iterable[Parameters] | None = None
    ) -> Iterator[tuple[Parameters, Settings]]:
        """All of them, or those given; of a search, its `examples`.

        A key is validated once for each distinct text that it takes, so that a large sweep costs little.
        """
        problems, variables = [] if problems is None else problems, self.sweep.variables
        placeholders = {key: variables.placeholders(self.keys[key]) for key in self.keys}
        placeholders |= {key: variables.placeholders(_not_shell(self.keys[key])) for key in only(self.keys, SHELL_KEYS)}
        varying = {key: contents for key, contents in placeholders.items() if contents}
        fixed = Settings().model_copy(
            update={key: self._value(key, {}, problems) for key in self.keys.keys() - varying}
        )
        if among is None:
            among = self.examples if self.sweep.keys.search else self.sweep.points()
        for point in among:
            values = {
                key: self._value(key, self.worked_out(key, contents, point, problems), problems)
                for key, contents in varying.items()
            }
            if self.revision_parameter:
                files, rev = values.get("files", fixed.files), point[self.revision_parameter]
                values["files"] = tuple(self._at(each, rev) if isinstance(each, GitSource) else each for each in files)
            yield point, fixed.model_copy(update=values) if values else fixed

    @property
    def revision_parameter(self) -> str | None:
        """One that a command has added, and that chooses the revision of the git source."""
        return self.bisect.parameter if self.bisect else REVISION if self.against else None

    def _at(self, source: GitSource, revision: str) -> GitSource:
        return source.at(revision) if self.bisect else source.as_side(Side(revision, self.against))

    @cached_property
    def examples(self) -> list[Parameters]:
        """Points that stand for a search's whole space: some for each problem, and each request that it can make.

        Raises ValueError if there are too many of those, or if a constraint cannot be worked out.
        """
        parts = Space(self.sweep).parts((*self.sweep.problem_names, *self.inputs("mpi", "slurm")))
        count, generator = max(1, EXAMPLES // max(1, len(parts))), random.Random(0)
        return [point for _, part in parts for point in part.sample(count, generator)]

    def inputs(self, *keys: str) -> tuple[str, ...]:
        """The parameters on which these keys depend."""
        variables = self.sweep.variables
        revision = [self.revision_parameter] if self.revision_parameter and "files" in keys else []
        return variables.inputs(*variables.placeholders(only(self.keys, keys)), *revision)

    @cached_property
    def placement(self) -> Placement:
        settings = validate(Settings, only(self.keys, ["each_node", "each_pair"]), []) or Settings()
        return Placement.PAIR if settings.each_pair else Placement.NODE if settings.each_node else Placement.ANYWHERE

    @cached_property
    def auto_repeats(self) -> RepeatsKeys | None:
        settings = validate(Settings, only(self.keys, ["repeats"]), [])
        return settings.repeats if settings and isinstance(settings.repeats, RepeatsKeys) else None

    @property
    def secrets(self) -> list[str]:
        return list(scalars(only(self.keys, ["secrets"])))

    @property
    def is_steered(self) -> bool:
        return bool(self.auto_repeats or self.sweep.keys.search)

    def worked_out(self, key: str, contents: list[str], point: Parameters, problems: list[str]) -> dict[str, str]:
        """The values of a key's placeholders. After a problem, stand-ins that most keys accept."""
        try:
            return self.sweep.variables.values(contents, point)
        except ValueError as error:
            problems.append(f"{self.keys.get(key, self.keys).origin}: {error}; correct it, or leave such points out")
            return dict.fromkeys(contents, "1")

    @cached_property
    def shell_placeholders(self) -> dict[str, list[str]]:
        return {key: self.sweep.variables.placeholders(text) for key, text in only(self.keys, SHELL_KEYS).items()}

    def template_placeholders(self, settings: Settings) -> list[str]:
        key = "templates", *(str(path) for entry in settings.templates for _, path in entry)
        if ("placeholders", *key) not in self._values:
            texts = [
                path.read_text(errors="surrogateescape")
                for entry in settings.templates
                for _, path in entry
                if path.is_file()
            ]
            self._values["placeholders", *key] = self.sweep.variables.placeholders("\n".join(texts))
        return list(self._values["placeholders", *key])

    def demand(self, settings: Settings) -> Demand:
        # Equal `slurm` keys share one object.
        key = id(settings.slurm), self.placement, settings.slots, bool(settings.mpi)
        if key not in self._demands:
            request = settings.slurm or SlurmKeys()
            own = "" if self.needs is None else self.name
            self._demands[key] = Demand(request, request.identity(), *key[1:], own, self.needs or ())
        return self._demands[key]

    @property
    def demands(self) -> list[Demand]:
        """Those of all of its points, which were seen as it was checked."""
        return list(self._demands.values())

    def _value(self, key: str, values: Mapping[str, str], problems: list[str]) -> Any:
        identity = key, *values.values()
        if identity not in self._values:
            tree = _filled(self.keys[key], values, (key,))
            self._values[identity] = getattr(validate(Settings, nested([key], tree), problems) or Settings(), key)
        return self._values[identity]


def _not_shell(tree: Tree) -> Tree | None:
    """The part of a shell key that is no shell text."""
    return tree.get("timeout") if isinstance(tree, Keys) else None


def _filled(tree: Tree, parameters: Parameters, path: tuple[str, ...]) -> Tree:
    if path[0] in SHELL_KEYS and isinstance(tree, Scalar) and path[-1] != "timeout":
        return tree  # it is filled later, with the right quoting
    if isinstance(tree, Scalar):
        return placed(Scalar(_fill_regex(tree, parameters) if _is_regex(path) else fill(tree, parameters)), tree.origin)
    if isinstance(tree, Items):
        return placed(Items(_filled(item, parameters, path) for item in tree), tree.origin)
    return placed(Keys({key: _filled(value, parameters, (*path, key)) for key, value in tree.items()}), tree.origin)


def _is_regex(path: tuple[str, ...]) -> bool:
    short_length = {"metrics": 2, "expect": 1, "reject": 1, "invalid": 1}.get(path[0])  # of the path to a bare regex
    return short_length is not None and (len(path) == short_length or path[-1] in ("regex", "section"))


def _fill_regex(regex: str, parameters: Parameters) -> str:
    """A value such as `g++` stands for itself, unless it is marked `raw` or is the whole regex."""

    def spelled(match: re.Match[str]) -> str:
        text = fill(match[0], parameters)
        return text if match["filter"] or match["name"] not in parameters or match[0] == regex else re.escape(text)

    return PLACEHOLDER.sub(spelled, regex)
