"""Taking off what launchers and loggers put before each line of a program's output."""

import re
from collections import defaultdict
from functools import lru_cache

from clusterbench.run_results.metrics.texts import TextOf

CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?(?: [AP]M)?(?:Z| ?[-+]\d\d:?\d\d| (?:UTC|GMT|[A-Z]{1,2}[ESD]T))?"
WORD = "[A-Z][a-z]{2}"  # a weekday or a month
DATE = rf"\d{{4}}[-/]\d\d[-/]\d\d[T _]|\d\d/\d\d/\d+ |(?:{WORD},? )?(?:{WORD} +\d\d?|\d\d {WORD} \d{{4}}) "
TIME = rf"(?:{WORD} {WORD} +\d\d? {CLOCK} \d{{4}}|(?:{DATE})?{CLOCK}|1\d{{9}}\.\d+)"
TIMESTAMP = rf"(?:\[(?:{TIME}| *\d+\.\d+|\d{{10}})\]|{TIME})(?::| \|)?[ \t]?"
OPEN_MPI = r"(?:\[[^\]\s]+\])*<std(?:out|err)>:"  # --tag-output; --timestamp-output alone leaves out the rank
RANK = "|".join(
    [
        r"(?:P\d+ )? *\d+:(?: (?!\(groupid=)|$)",  # srun --label, but not a job of fio that is named by a number
        r"\[\d+\](?: |$)",  # mpiexec -prepend-rank
        r"\[[a-z]+\d+\]:",  # torchrun --tee
    ]
)
PREFIX = rf"(?:{TIMESTAMP})?(?P<source>{OPEN_MPI}{{space}}|{RANK})?(?:{TIMESTAMP})?"
# As from pdsh, docker compose, `iperf3 --title` or `date +%s`. A program's own line may begin so, but not all of them.
NAME = r"(?!ERROR|WARNING|iperf3:)(?:(?P<source>[\w.-]+(?::| +\|)|\[(?!SUM)[\w.:/-]+\]:?)|\d{10})(?: {1,2}|$)"
CHUNK = 1 << 20


def unprefixed(text_of: TextOf) -> TextOf:
    return lru_cache(maxsize=1)(lambda file: without_prefixes(text_of(file)))


def without_prefixes(text: str) -> str:
    """Each rank's lines also come together, so that the tables of several ranks follow one another."""
    # Open MPI 5 puts a space after its tag, and earlier versions do not.
    is_spaced = not re.search(r">:(?<=<std(?:out|err)>:)\S", text)
    prefix = PREFIX.replace("{space}", " ?" if is_spaced else "")
    text = _stripped(text, prefix)
    if not re.search(rf"^(?!{NAME}|$)", text, re.MULTILINE):
        text = _stripped(_stripped(text, NAME), prefix)
    return text


def _stripped(text: str, prefix: str) -> str:
    line = re.compile(rf"^{prefix}(?P<rest>.*\n?)", re.MULTILINE)
    if all(match.start() == match.start("rest") for match in line.finditer(text)):
        return text
    # Where a program prints a line in pieces, mpirun tags each piece.
    inner_tag = re.compile(rf"(?:{TIME})?{OPEN_MPI}")
    chunks: dict[str, list[str]] = defaultdict(list)
    start = 0
    while start < len(text):  # in chunks, since a string for each of millions of lines would take much memory
        end, lines = text.find("\n", start + CHUNK) + 1 or len(text), defaultdict(list)
        for source, rest in line.findall(text, start, end):
            if "<std" in rest:
                rest = inner_tag.sub("", rest)
            elif source.startswith("["):
                rest = rest.replace(source, "")
            if rest:
                lines[source.partition("<")[0].strip()].append(rest if rest.endswith("\n") else f"{rest}\n")
        for source, own in lines.items():
            chunks[source].append("".join(own))
        start = end
    return "".join(chunk for own in chunks.values() for chunk in own)
