"""Laying a config's own metrics and checks over those of the readers that it names."""

from pathlib import Path

from clusterbench.config.layers.merging import is_none
from clusterbench.config.yaml.document import compose_text
from clusterbench.config.yaml.tree import (
    Items,
    Keys,
    Origin,
    Tree,
    from_plain,
    from_yaml,
    only,
    overlay,
    placed,
    scalars,
    without,
)
from clusterbench.errors import suggestion

DEFAULTS = {"strip_prefixes": True, "reason": "the program did not print it"}  # for each of a reader's rules


def readers() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def with_readers(keys: Keys, problems: list[str]) -> tuple[Keys, dict[str, str]]:
    """A benchmark's keys with its readers' rules in them, and for each metric that came from a reader, its name."""
    layers: list[Keys] = []
    origins: dict[str, str] = {}
    for name in dict.fromkeys(scalars(keys["reader"])) if "reader" in keys else ():
        if name not in readers():
            problems.append(f"{name.origin}: there is no reader '{name}'; {suggestion(name, readers())}")
            continue
        text = readers()[name].read_text(encoding="utf-8")
        document = compose_text(text, name)
        rules = document and from_yaml(document, text, Origin(f"{name.origin}: reader {name}", Path()), problems)
        assert isinstance(rules, Keys) and isinstance(rules["metrics"], Keys)
        metrics = rules["metrics"]
        checks = [check for kind in only(rules, ["expect", "reject"]).values() for check in _as_list(kind)]
        for rule in (*metrics.values(), *checks):
            assert isinstance(rule, Keys)
            for key, default in DEFAULTS.items():
                rule.setdefault(key, from_plain(default, rule.origin))
        for metric in metrics.keys() & origins.keys():  # two readers may each have a `bandwidth`
            metrics[f"{name}_{metric}".replace("-", "_")] = metrics.pop(metric)
        origins |= dict.fromkeys(metrics, str(name))
        layers.append(rules)
    merged = placed(Keys(keys), keys.origin)
    for kind in ("expect", "reject") if layers else ():
        checks = [check for layer in (*layers, keys) if kind in layer for check in _as_list(layer[kind])]
        merged[kind] = placed(Items(checks), keys.get(kind, keys).origin)
    if isinstance(own := keys.get("metrics", placed(Keys(), keys.origin)), Keys):
        inherited = {
            name: rule
            for layer in layers
            if isinstance(layer["metrics"], Keys)
            for name, rule in layer["metrics"].items()
        }
        changed = {name: _over(inherited.get(name), rule) for name, rule in own.items()}
        merged["metrics"] = placed(
            Keys({name: rule for name, rule in (inherited | changed).items() if not is_none(rule)}), own.origin
        )
    return merged, origins


def _over(inherited: Tree | None, own: Tree) -> Tree:
    """Fields such as `min` or `unit` are added to a reader's metric. One with a source of its own replaces it."""
    if not isinstance(inherited, Keys) or not isinstance(own, Keys) or own.keys() & {"regex", "json", "formula"}:
        return own
    base = without(inherited, ["optional"])  # a metric that the config names must be there
    if "unit" in own and "unit" in base and "formula" not in base:
        base = _printed_in(base, base["unit"])
    return placed(overlay(base, own), own.origin)


def _printed_in(rule: Keys, unit: Tree) -> Keys:
    """The reader's unit is that of the program's bare numbers, which must stay so when the config asks for another."""
    rule = placed(Keys({"printed_in": unit, **rule}), rule.origin)
    if "otherwise" in rule:
        sources = [_printed_in(each, unit) for each in _as_list(rule["otherwise"]) if isinstance(each, Keys)]
        rule["otherwise"] = placed(Items(sources), rule.origin)
    return rule


def _as_list(tree: Tree) -> list[Tree]:
    return tree if isinstance(tree, Items) else [tree]
