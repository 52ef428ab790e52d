"""Reading a config or site file, with the files that it includes."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from clusterbench.config.keys.values import path_of
from clusterbench.config.layers import tensile
from clusterbench.config.layers.merging import merge
from clusterbench.config.text.encoding import read_text
from clusterbench.config.yaml.document import compose_text
from clusterbench.config.yaml.tree import Keys, Origin, from_yaml, placed, scalars, without
from clusterbench.errors import UsageError

File = str | os.PathLike[str]
MAX_FILES = 1000
Sites = File | Sequence[File] | Literal[False] | None  # None stands for the usual site file, and False for none


class ConfigFiles:
    def __init__(self, problems: list[str], warnings: list[str]) -> None:
        self.problems, self.warnings, self._count = problems, warnings, 0
        self.paths: set[Path] = set()  # of those that have been read
        self.odd_spaces: list[str] = []  # problems if there are others, and else warnings

    def sites(self, given: Sites) -> list[Keys]:
        if given is False:
            return []
        default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "clusterbench", "site.yaml")
        paths = (
            [given] if isinstance(given, str | os.PathLike) else given or ([default] if os.path.isfile(default) else [])
        )
        return [self.with_includes(self._part(Path(path), "a site file"), [Path(path)]) for path in paths]

    def with_includes(self, keys: Keys, chain: list[Path]) -> Keys:
        """`chain` holds the files that led to these keys."""
        parts = []
        for pattern in scalars(keys["include"]) if keys.get("include") else ():
            found = glob.glob(os.path.expanduser(pattern), root_dir=pattern.origin.folder, recursive=True)
            names = [os.path.expanduser(pattern)] if os.path.isfile(path_of(pattern)) else sorted(found)
            if not names:
                raise UsageError(f"{pattern.origin}: include: '{pattern}' does not exist; correct the path")
            for path in (pattern.origin.folder / name for name in names):
                if path.resolve() in map(Path.resolve, chain):
                    circle = " includes ".join(map(str, [*chain, path]))
                    raise UsageError(f"{pattern.origin}: include goes in a circle ({circle}); break it")
                if self._count > MAX_FILES or len(chain) > 50:
                    raise UsageError(
                        f"{pattern.origin}: over {MAX_FILES} files are included, or 50 deep; include fewer"
                    )
                parts.append(self.with_includes(self._part(path, "a file to include"), [*chain, path]))
        own = without(keys, ["include"])
        return merge(parts, own, placed(Keys(), own.origin), []) if parts else own

    def _part(self, path: Path, role: str) -> Keys:
        self._count += 1
        if (keys := self.read(path)) is None:
            raise UsageError(f"{path}:1: is not {role}; give a YAML file with keys such as slurm and image")
        return keys

    def read(self, path: Path) -> Keys | None:
        """None for a Tensile config, or a folder of them."""
        if path.is_dir():
            return None
        self.paths.add(path.resolve())
        text, origin = read_text(path, self.warnings), Origin(str(path), path.parent, 1)
        # Text copied from a web page often has these, and YAML takes them for part of a word.
        for space in re.finditer(
            r"^[ -]*(?:[\w.-]+ *:? *)?([\u00a0\u202f])|^[^#\n]*[,{\[]([\u00a0\u202f])", text, re.MULTILINE
        ):
            line = text.count("\n", 0, space.start()) + 1
            self.odd_spaces.append(f"{path}:{line}: holds a no-break space; unless it is meant, type a plain one")
        try:
            node = compose_text(text, str(path))
        except UsageError as error:
            raise UsageError(*error.problems, *self.odd_spaces) from None
        if node is None:
            return placed(Keys(), origin)
        if tensile.is_config(node):
            return None
        keys = from_yaml(node, text, origin, self.problems)
        if not isinstance(keys, Keys):
            raise UsageError(
                f"{keys.origin}: is not a mapping of keys; a config needs `command: ...` or, for Tensile, "
                "`BenchmarkProblems`",
                *self.odd_spaces,
            )
        return keys
