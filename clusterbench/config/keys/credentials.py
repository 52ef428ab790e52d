"""Keeping the credentials in a URL out of all that is stored or shown."""

import re
from urllib.parse import unquote

from clusterbench.config.keys.disclosure import is_words
from clusterbench.config.keys.names import HIDDEN, is_secret
from clusterbench.config.yaml.tree import Items, Keys, Scalar, Tree, placed

# What stands before the host. The second form is a password with a slash that should have been written as %2F.
_LOGIN = re.compile(r"(?<=://)(?:[^/]*|[^/@:\[]*:(?!\d*/).*?)(?=@)")
_QUERY_FIELD = re.compile(r"(?<=[?&])([\w.-]+)=([^&#]*)")
_URL = re.compile(r"""(?<![a-zA-Z])[a-zA-Z][a-zA-Z\d]{0,20}://[^\s"'<>]+""")
_FIELD_IN_TEXT = re.compile(r"(?<=[?&;])([\w.-]+)=([^&#;]*)")  # JDBC parts them with semicolons
_NO_CREDENTIAL = re.compile(rf"\$[A-Z_]+|\$\{{\w+\}}|{re.escape(HIDDEN)}|")


def credentials_in(url: str) -> list[str]:
    """Over HTTP a user's name counts too, since a token may stand in its place."""
    login = _LOGIN.search(url)
    is_secret_login = login and (":" in login[0] or url.lower().startswith("http"))
    found = [login[0]] if login and is_secret_login else []
    found += [value for name, value in _QUERY_FIELD.findall(url) if _is_secret_field(name)]
    return list(filter(None, found))


def _is_secret_field(name: str) -> bool:
    return is_secret(name) or name.lower().endswith(("sig", "signature", "auth"))


def shown_url(url: str) -> str:
    if (login := _LOGIN.search(url)) and login[0] in credentials_in(url):
        url = url[: login.start()] + url[login.end() + 1 :]
    return _QUERY_FIELD.sub(lambda field: f"{field[1]}={HIDDEN}" if _is_secret_field(field[1]) else field[0], url)


def credentials_in_text(text: str) -> list[str]:
    """Those of all the URLs in a command or a log, as they are written and as a program decodes them."""
    found = [url[0][start:end] for url in _URL.finditer(text) for start, end in _credential_spans(url[0])]
    return [*found, *map(unquote, found)]


def without_url_credentials(text: str) -> str:
    def masked(match: re.Match[str]) -> str:
        url = match[0]
        for start, end in reversed(_credential_spans(url)):
            url = url[:start] + HIDDEN + url[end:]
        return url

    return _URL.sub(masked, text) if "://" in text else text


def _credential_spans(url: str) -> list[tuple[int, int]]:
    """The password, a token in the user's place, and secret fields. An image's `name:tag@sha256:` has none."""
    spans, login = [], _LOGIN.search(url)
    if login and not url.startswith("@sha256:", login.end()):
        user, colon, password = login[0].partition(":")
        if url.lower().startswith("http") and not (password and is_words(user)):
            spans.append((login.start(), login.start() + len(user)))
        if colon:
            spans.append((login.end() - len(password), login.end()))
    fields = _FIELD_IN_TEXT.finditer(url, spans[-1][1] if spans else 0)
    spans += [field.span(2) for field in fields if _is_secret_field(field[1])]
    return [(start, end) for start, end in spans if not _NO_CREDENTIAL.fullmatch(url, start, end)]


def without_credentials(keys: Keys, path: tuple[str, ...] = ()) -> Keys:
    """A config as it may be stored."""
    return placed(Keys({key: _cleaned(value, (*path, key)) for key, value in keys.items()}), keys.origin)


def _cleaned(tree: Tree, path: tuple[str, ...]) -> Tree:
    if isinstance(tree, Keys):
        return without_credentials(tree, path)
    if isinstance(tree, Items):
        return placed(Items(_cleaned(item, path) for item in tree), tree.origin)
    is_url = path[-2:] in (("files", "url"), ("files", "git"))
    return placed(Scalar(shown_url(tree)), tree.origin) if is_url else tree
