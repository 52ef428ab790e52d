"""Site files, the config and `--set`, each laid over those before it."""

from collections.abc import Sequence

from clusterbench.config.keys.slurm import one_to_an_item, setting_of
from clusterbench.config.yaml.tree import Items, Keys, Scalar, Tree, nested, only, overlay, placed, scalars, without

NONE = ("none", "null", "~")
# `none` removes a key of these too, and of `metrics` once the readers are in.
# Elsewhere, as in `env` or `params`, it is the user's text.
SECTIONS = ("benchmarks", "slurm", "mpi", "image", "dataset", "layout", "tensile")
TAKES_NONE = {("mpi", "plugin")}


def is_none(value: Tree) -> bool:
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
    """`--set` replaces a list of the config's, but `slurm.options` of the site files stay beside either."""
    merged = placed(Keys(), config.origin)
    for layer in (*sites, overlay(config, changes)):
        if layer.get("slurm") == "":  # a bare `slurm:` asks for Slurm, and changes nothing else
            layer = overlay(layer, nested(["slurm"], placed(Keys(), layer["slurm"].origin)))
        for key in ("setup", "mounts"):
            if key in merged and key in without_unset(layer) and not {*scalars(merged[key])} <= {*scalars(layer[key])}:
                warnings.append(
                    f"{layer[key].origin}: replaces the {key} of {merged[key].origin}; to keep that, repeat it here"
                )
        options = _joined_options(merged, layer)
        merged = overlay(merged, overlay(layer, nested(["slurm", "options"], options)) if options else layer)
    return merged


def _joined_options(*layers: Keys) -> Items | None:
    """Both layers' sbatch options; for one setting, the upper layer's. An empty list or `none` there clears them."""
    lower, upper = (slurm.get("options") if isinstance(slurm := keys.get("slurm"), Keys) else None for keys in layers)
    if not lower or not upper or is_none(lower) or is_none(upper):
        return None
    try:
        overridden = set(map(setting_of, one_to_an_item(scalars(upper))))
        inherited = [option for option in one_to_an_item(scalars(lower)) if setting_of(option) not in overridden]
    except ValueError:  # keep both whole, for validation to name the bad one
        return placed(Items([*scalars(lower), *scalars(upper)]), upper.origin)
    own = upper if isinstance(upper, Items) else [upper]
    return placed(Items([*(placed(Scalar(option), lower.origin) for option in inherited), *own]), upper.origin)
