"""The example configs and Dockerfiles: inside the package once installed, beside it in a checkout."""

from pathlib import Path
from typing import Literal


def shipped(folder: Literal["configs", "docker"]) -> Path:
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder
