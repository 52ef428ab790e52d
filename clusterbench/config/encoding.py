"""Text files, however an editor or a spreadsheet saved them."""

import codecs
import re
from pathlib import Path

from clusterbench.errors import UsageError

MAX_BYTES = 8 << 20
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def read_text(path: Path, warnings: list[str]) -> str:
    """The file's text, with LF line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path}:1: is over the size limit of {MAX_BYTES >> 20} MiB; split it into several runs")
    text = re.sub("\r+\n|\r", "\n", _decode(path, data, warnings).lstrip("\ufeff").rstrip("\x1a"))
    if control := re.search("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufffe\uffff]", text):
        line = text.count("\n", 0, control.start()) + 1
        raise UsageError(f"{path}:{line}: holds the control character {control[0]!r}; save it as plain UTF-8 text")
    return text


def _decode(path: Path, data: bytes, warnings: list[str]) -> str:
    encoding = next((name for mark, name in MARKS.items() if data.startswith(mark)), None)
    if not encoding and b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    text = data.decode("cp1252", errors="replace")
    if encoding or "\ufffd" in text:
        raise UsageError(f"{path}:{line}: is not text in a known encoding; save it as UTF-8")
    warnings.append(f"{path}:{line}: is not UTF-8, so it was read as Windows-1252; if that is wrong, save it as UTF-8")
    return text
