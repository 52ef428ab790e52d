"""Which values of `env` and of build arguments may be shown. No list of suspicious names is complete, so few may."""

import re

from clusterbench.config.keys.names import is_secret

# As in 4096, 1e-6, 64G, 0-3,8 and 12.4.1.
_NUMBER = r"[-+]?(?:\d{1,15}(?:\.\d{1,15}){0,3}|\.\d{1,15})(?:[eE][-+]?\d{1,3})?(?:[a-zA-Z]{1,3}|%)?"
_NUMBERS = re.compile(rf"{_NUMBER}(?:[-,:x]\d{{1,6}})*")
# As in spread, INFO, True and bfloat16. With other digits it must be as short as mlx5 or avx512.
_WORD = re.compile(r"(?:[A-Z]?[a-z]{0,12}|[A-Z]{1,12})(?:16|32|64)?|[A-Za-z\d]{1,6}")
_LONGEST_PHRASE = 16
_ABSOLUTE_PATH = re.compile(r"(?:~|\.\.?|\$\w+|\$\{\w+\})?/(?:[\w./-]|\+\+)*|\$[A-Z_]+|\$\{[A-Z_]+\}")
_RELATIVE_PATH = re.compile(r"[a-z\d_.-]+(?:/[a-z\d_.-]*)+")


def may_show(name: str, value: str) -> bool:
    return not is_secret(name) and is_plain(value)


def is_plain(value: str) -> bool:
    """Whether it is numbers, a few short words, or paths."""
    return is_numbers(value) or is_words(value) or all(map(_is_path, filter(None, value.split(":"))))


def is_numbers(value: str) -> bool:
    return bool(_NUMBERS.fullmatch(value))


def is_words(value: str) -> bool:
    """As in `rc,sm`, `^eth0`, `-O3` and `en_US.UTF-8`."""
    words = re.split(r"[-_,.^+]", value)
    return len(value) <= _LONGEST_PHRASE and all(map(_WORD.fullmatch, words))


def _is_path(value: str) -> bool:
    """A key in base64 may have slashes too, and a webhook's path ends in one."""
    has_key = any(
        len(run) >= 20 or all(re.search(kind, run) for kind in ("[a-z]", "[A-Z]", r"\d"))
        for run in re.findall(r"[A-Za-z\d]{10,}", value)
    )
    return not has_key and bool(_ABSOLUTE_PATH.fullmatch(value) or _RELATIVE_PATH.fullmatch(value))
