"""Site files, the config and `--set`, each laid over those before it."""

from collections.abc import Callable, Sequence
from functools import reduce

from clusterbench.config.keys.names import NONE
from clusterbench.config.keys.slurm import normalise_options, setting_of
from clusterbench.config.keys.values import as_list
from clusterbench.config.yaml.tree import (
    Items,
    Keys,
    Scalar,
    Tree,
    from_plain,
    nested,
    only,
    overlay,
    placed,
    scalars,
    without,
)

# `none` removes a key of these too, and of `metrics` once the readers are in.
# Elsewhere, as in `env` or `params`, it is the user's text.
SECTIONS = ("benchmarks", "slurm", "mpi", "image", "dataset", "layout", "tensile")
TAKES_NONE = {("mpi", "plugin")}
CHECKS = ("expect", "reject")


class _AfterNone(Items):
    """Checks that were given after a `none`, which still clears the layers below them."""


def is_none(value: Tree | None) -> bool:
    return isinstance(value, Scalar) and value in NONE and not value.is_quoted


def without_unset(keys: Keys) -> Keys:
    """Without the keys that are empty or set to `none`."""
    unset = [
        key for key, value in keys.items() if is_none(value) or (value == "" and not getattr(value, "is_quoted", False))
    ]
    kept = without(keys, unset)
    for name, section in only(kept, SECTIONS).items():
        if isinstance(section, Keys):
            kept[name] = without(
                section, [key for key in section if is_none(section[key]) and (name, key) not in TAKES_NONE]
            )
    return kept


def merge(sites: Sequence[Keys], config: Keys, changes: Keys, warnings: list[str]) -> Keys:
    """`--set` replaces a list of the config's, unless it is of checks. A site's `slurm.options` stay beside either."""
    merged = placed(Keys(), config.origin)
    for layer in (*sites, overlay_change(config, changes)):
        if layer.get("slurm") == "":  # a bare `slurm:` asks for Slurm, and changes nothing else
            layer = overlay(layer, nested(["slurm"], placed(Keys(), layer["slurm"].origin)))
        for key in ("setup", "mounts"):
            if key in merged and key in without_unset(layer) and not {*scalars(merged[key])} <= {*scalars(layer[key])}:
                warnings.append(
                    f"{layer[key].origin}: replaces the {key} of {merged[key].origin}; to keep that, repeat it here"
                )
        merged = _with_benchmarks(overlay_layer, merged, layer)
    return merged


def overlay_change(lower: Keys, upper: Keys) -> Keys:
    """As `overlay`, but the checks of both are joined."""
    return _with_benchmarks(lambda old, new: with_checks(overlay(old, new), old, new), lower, upper)


def _with_benchmarks(lay: Callable[[Keys, Keys], Keys], lower: Keys, upper: Keys) -> Keys:
    """One layer over another, by the same rule at the top and within each benchmark."""
    merged = lay(lower, upper)
    old, new, both = (keys.get("benchmarks") for keys in (lower, upper, merged))
    if isinstance(old, Keys) and isinstance(new, Keys) and isinstance(both, Keys):
        for name in old.keys() & new.keys():
            if isinstance(below := old[name], Keys) and isinstance(above := new[name], Keys):
                both[name] = placed(lay(below, above), above.origin)
    return merged


def with_checks(keys: Keys, *layers: Keys) -> Keys:
    """With the checks of these layers, of which the lowest comes first."""
    given = {kind: [layer[kind] for layer in layers if kind in layer] for kind in CHECKS}
    checks = {kind: reduce(_joined, own) for kind, own in given.items() if own}
    # A stored config has no quotes, so the regex 'none' is kept in a list, where it clears nothing.
    checks |= {
        kind: placed(Items([each]), each.origin) for kind, each in checks.items() if each in NONE and not is_none(each)
    }
    return placed(Keys(keys | checks), keys.origin)


def _joined(lower: Tree, upper: Tree) -> Tree:
    if is_none(upper) or isinstance(upper, _AfterNone):
        return upper
    checks = _AfterNone() if is_none(lower) or isinstance(lower, _AfterNone) else Items()
    for check in (*_listed(lower), *_listed(upper)):
        if check not in checks:
            checks.append(check)
    return placed(checks, upper.origin)


def _listed(tree: Tree) -> list[Tree]:
    return list(as_list(without_unset(nested(["checks"], tree)).get("checks", [])))


def overlay_layer(lower: Keys, upper: Keys) -> Keys:
    """As `overlay_request`, but the checks and `references` of both are joined, unless the upper says `none`."""
    merged = with_checks(overlay_request(lower, upper), lower, upper)
    old, new = (without_unset(only(keys, ["references"])).get("references") for keys in (lower, upper))
    if old is not None and not is_none(upper.get("references")):
        merged["references"] = placed(Items([*as_list(old), *as_list(new or [])]), old.origin)
    return merged


def overlay_request(lower: Keys, upper: Keys) -> Keys:
    """As `overlay`, but both layers' sbatch options stay, and of two ways to ask for one thing, only the upper."""
    merged, old, new = overlay(lower, upper), lower.get("slurm"), upper.get("slurm")
    if not (isinstance(old, Keys) and isinstance(new, Keys)) or new.get("options") == [] or is_none(new.get("options")):
        return merged
    try:
        old_options, new_options = (
            normalise_options(scalars(keys["options"])) if keys.get("options") and not is_none(keys["options"]) else []
            for keys in (old, new)
        )
    except ValueError:  # keep both lists whole, for validation to name the bad item
        items = [item for keys in (old, new) for item in scalars(only(keys, ["options"]))]
        return overlay(merged, nested(["slurm", "options"], placed(Items(items), new.get("options", old).origin)))
    overridden = set(map(setting_of, new_options))
    request = overlay(without(old, ["memory"]) if "--mem" in overridden else old, new)
    if "memory" in new:
        overridden.add("--mem")
    if old_options:
        kept = [option for option in old_options if setting_of(option) not in overridden]
        request["options"] = from_plain([*kept, *new_options], request["options"].origin)
    merged["slurm"] = request
    return merged
