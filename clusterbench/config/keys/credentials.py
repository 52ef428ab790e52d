"""Keeping the credentials in a source's URL out of all that is stored or shown."""

import re

from clusterbench.config.keys.names import HIDDEN, is_secret
from clusterbench.config.yaml.tree import Items, Keys, Scalar, Tree, placed

# What stands before the host. The second form is a password with a slash that should have been written as %2F.
_LOGIN = re.compile(r"(?<=://)(?:[^/]*|[^/@:\[]*:(?!\d*/).*?)(?=@)")
_QUERY_FIELD = re.compile(r"(?<=[?&])([\w.-]+)=([^&#]*)")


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
