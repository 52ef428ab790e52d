"""The shipped examples, and copying one out to start from."""

import re
from pathlib import Path

from clusterbench.errors import UsageError, suggestion
from clusterbench.shipped import shipped


def examples() -> dict[str, Path]:
    """An example is `<name>.yaml` with the files that it names, or a folder `<name>` that holds one."""
    folder = shipped("configs")
    paths = [*folder.glob("*.yaml"), *(path for path in folder.glob("*/*.yaml") if path.stem == path.parent.name)]
    return {path.stem: path for path in sorted(paths, key=lambda path: path.stem)}


def summary(example: Path) -> str:
    return example.read_text().partition("\n")[0].lstrip("# ")


def copy_example(name: str, destination: Path) -> Path:
    """Returns the new config. No file is overwritten."""
    if not (config := examples().get(name)):
        raise UsageError(f"there is no example '{name}'; {suggestion(name, examples())}")
    files = [path for path in config.parent.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    if config.parent.name != name:  # It shares its folder with other examples.
        words = re.findall(r"[\w.-]+", config.read_text())
        files = [
            config,
            *(path for path in files if str(path.relative_to(config.parent)) in words and path.suffix != ".yaml"),
        ]
    copies = {destination / path.relative_to(config.parent): path for path in files}
    if destination.exists() and not destination.is_dir():
        raise UsageError(f"{destination}: is a file; give a folder")
    if taken := [copy for copy, path in copies.items() if copy.exists() and copy.read_bytes() != path.read_bytes()]:
        raise UsageError(*(f"{copy}: exists already; move it away, or choose another folder" for copy in taken))
    for copy, path in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(path.read_bytes())
    return destination / config.name
