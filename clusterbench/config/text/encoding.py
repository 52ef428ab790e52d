"""Text files, however an editor or a spreadsheet saved them."""

import json
import re
from pathlib import Path

from bs4 import UnicodeDammit

from clusterbench.errors import UsageError

MAX_BYTES = 8 << 20


def read_text(path: Path, warnings: list[str]) -> str:
    """The file's text, with LF line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path}:1: is over the size limit of {MAX_BYTES >> 20} MiB; split it into several runs")
    # The first encoding that fits is taken. Latin-1 fits anything, and turns the bytes that Windows-1252 lacks into
    # control characters, which are refused below.
    decoded = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "windows-1252", "latin-1"])
    text = re.sub("\r+\n|\r", "\n", (decoded.unicode_markup or "").lstrip("\ufeff").rstrip("\x1a"))
    if control := re.search("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufffe\uffff]", text):
        line = text.count("\n", 0, control.start()) + 1
        raise UsageError(f"{path}:{line}: holds the control character {control[0]!r}; save it as plain UTF-8 text")
    if decoded.original_encoding == "windows-1252":
        line = data.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        warnings.append(f"{path}:{line}: is not UTF-8 and was read as Windows-1252; if that is wrong, save it as UTF-8")
    return text
