"""The files of this machine that shell text names."""

import glob
import os
import re
from pathlib import Path

WORD = re.compile(r"""'([^']*)'|"([^"]*)"|((?:\\.|[^\s'"\\;|&<>()=,`])+)""")


def named_files(text: str, folder: Path) -> list[str]:
    """Those below the folder, by their relative paths or patterns. A word may also be an option's value."""
    words = [single or double or re.sub(r"\\(.)", r"\1", bare) for single, double, bare in WORD.findall(text)]
    words += [inner for word in words for inner in word.split() if inner != word]  # as in sh -c 'sort data'
    paths = dict.fromkeys(os.path.normpath(word) for word in words if not os.path.isabs(word))
    below = (path for path in paths if path.partition("/")[0] not in (".", "..") and len(path) < 255)
    return [path for path in below if os.path.exists(folder / path) or any(glob.iglob(path, root_dir=folder))]
