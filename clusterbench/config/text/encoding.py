"""Text files, however an editor or a spreadsheet saved them."""

import json
import re
from pathlib import Path

from clusterbench.errors import UsageError

MAX_BYTES = 8 << 20
# `surrogateescape` keeps a byte that is not UTF-8 as U+DC00 plus its value. This gives its meaning in Windows-1252.
# The five bytes that have none become control characters, which are refused.
WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0x100)}


def read_text(path: Path, warnings: list[str]) -> str:
    """The file's text, with LF line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path}:1: is over the size limit of {MAX_BYTES >> 20} MiB; split it into several runs")
    try:
        escaped = data.decode(json.detect_encoding(data), "surrogateescape")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}:1: is not valid {error.encoding.upper()}; save it as plain UTF-8 text") from None
    escaped = re.sub("\r+\n|\r", "\n", escaped.lstrip("\ufeff").rstrip("\x1a"))
    text = escaped.translate(WINDOWS_1252)
    if control := re.search("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufffe\uffff]", text):
        line = text.count("\n", 0, control.start()) + 1
        raise UsageError(f"{path}:{line}: holds the control character {control[0]!r}; save it as plain UTF-8 text")
    if stray := re.search("[\udc80-\udcff]", escaped):
        line = text.count("\n", 0, stray.start()) + 1
        warnings.append(f"{path}:{line}: is not UTF-8 and was read as Windows-1252; if that is wrong, save it as UTF-8")
    return text
