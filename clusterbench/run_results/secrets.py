"""Reports get passed on, so the config's secrets are taken out of the results before anything is made of them."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

from clusterbench.config.keys.credentials import credentials_in_text, without_url_credentials
from clusterbench.config.keys.disclosure import is_plain
from clusterbench.config.keys.names import HIDDEN
from clusterbench.run_results.fingerprints import Fingerprinter
from clusterbench.run_results.hidden_values import HiddenValues, Place
from clusterbench.run_results.model import Attempt, Measurement, Profile, RunResults

SHORTEST = 4  # a shorter value, such as the 1 of USE_KEY, would be found all over a log
SHORTEST_IN_A_WORD = 8  # a shorter one is masked only as a whole word, so that the password `test` spares `latest`
FINGERPRINTS = "fingerprints"  # in the provenance: the key's id, and a fingerprint for each setting with a hidden part
POINT_ID = re.compile(r"\b[0-9a-f]{16}(?=[.+]|$)")

Mask = Callable[[str], str]


def without_secrets(results: RunResults) -> RunResults:
    if FINGERPRINTS in results.provenance:  # a report that has been through this
        return results
    hidden = HiddenValues(results.provenance.get("config", {}))
    renamed = _secret_parameters(results.measurements, hidden.credential_names)
    hidden.texts.update(text for value in renamed for text in credentials_in_text(value) or [value])
    mask, variables = _masker(hidden), hidden.variables()
    provenance = {
        key: _masked(value, mask, hidden.places) if key in ("config", "images", "sources") else value
        for key, value in results.provenance.items()
    }
    texts = {name: _masked(getattr(results, name), mask) for name in ("faults", "slot_faults", "warnings")}
    texts["profiles"] = [_masked_profile(each, mask, renamed) for each in results.profiles]
    results, altered = replace(results, **texts), dict(_altered(results.provenance, provenance))
    if not (altered or renamed or hidden.places):
        measurements = [_masked_failure(each, mask) for each in results.measurements]
        return replace(results, measurements=measurements)
    signer = Fingerprinter()
    prints = {name: signer.of(name + value) for name, value in altered.items()}
    provenance[FINGERPRINTS] = {"key": signer.key_id, "settings": prints}
    measurements = [
        _masked_point(_masked_failure(each, mask), mask, renamed, variables) for each in results.measurements
    ]
    # A point's id is a plain digest over its `env` and commands, but knows an image only by its content.
    names = [*altered, *(".".join(place) for place in hidden.places)]
    if renamed or not all(name.startswith("images.") or "image.args." in name for name in names):
        fingerprint = cache(signer.of)
        measurements = [_with_new_ids(each, fingerprint) for each in measurements]
    return replace(_with_renamed_values(results, renamed), measurements=measurements, provenance=provenance)


def is_published_id(text: str, measurement_id: str) -> bool:
    """Whether this is what a report that hides something calls the measurement."""
    return bool(POINT_ID.match(text)) and text == _new_ids(measurement_id, Fingerprinter().of)


def _new_ids(text: str, fingerprint: Mask) -> str:
    return POINT_ID.sub(lambda point: fingerprint(point[0]), text)


def _masker(hidden: HiddenValues) -> Mask:
    def anywhere(text: str) -> str:
        is_word = len(text) < SHORTEST_IN_A_WORD and text.isalnum()
        return rf"(?<![^\W_])(?<!\d\.){re.escape(text)}(?![^\W_]|\.\d)" if is_word else re.escape(text)

    texts = sorted(hidden.texts - {HIDDEN, ""}, key=len, reverse=True)
    patterns = [anywhere(text) for text in texts if len(text) >= SHORTEST]
    if short := "|".join(re.escape(text) for text in texts if len(text) < SHORTEST):
        patterns += [rf"(?<={re.escape(name)}=)(?:{short})(?!\w)" for name in {place[-1] for place in hidden.places}]
    pattern = re.compile("|".join(patterns) or "(?!)")
    return cache(lambda text: without_url_credentials(pattern.sub(HIDDEN, text)))


def _masked(tree: Any, mask: Mask, places: Collection[Place] = (), place: Place = ()) -> Any:
    if place in places:
        return HIDDEN
    if isinstance(tree, Mapping):
        return {key: _masked(value, mask, places, (*place, key)) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [_masked(item, mask) for item in tree]
    return mask(tree) if isinstance(tree, str) and place[-1:] != ("min_effect",) else tree  # `compare` reads that


def _altered(before: Mapping[str, Any], after: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """The dotted names of the settings in which something is hidden, each with what it was."""
    for key, value in before.items():
        if isinstance(value, Mapping):
            yield from _altered(value, after[key], f"{prefix}{key}.")
        elif (text := json.dumps(value)) != json.dumps(after[key]):
            yield f"{prefix}{key}", text


def _secret_parameters(measurements: Sequence[Measurement], credential_names: set[str]) -> dict[str, str]:
    """Values that hold a URL with a login or serve as a password, each with what stands for it. No two are the same."""
    renamed: dict[str, str] = {}
    alike = Counter[str]()
    for name, value in dict.fromkeys(chain.from_iterable(each.parameters.items() for each in measurements)):
        shown = HIDDEN if name in credential_names and not is_plain(value) else without_url_credentials(value)
        if shown != value and value not in renamed:
            alike[shown] += 1
            renamed[value] = shown if alike[shown] == 1 else f"{shown} ({alike[shown]})"
    return renamed


def _with_renamed_values(results: RunResults, renamed: Mapping[str, str]) -> RunResults:
    """Baselines, defaults and references name points by their parameters' values."""

    def new(value: str) -> str:
        return renamed.get(value) or without_url_credentials(value)

    benchmarks = [
        replace(
            each,
            comparison=each.comparison and replace(each.comparison, baseline=new(each.comparison.baseline)),
            settings=_masked(each.settings, new),
        )
        for each in results.benchmarks
    ]
    references = [
        replace(each, labels=tuple((name, new(value)) for name, value in each.labels)) for each in results.references
    ]
    return replace(results, benchmarks=benchmarks, references=references)


def _masked_failure(old: Measurement, mask: Mask) -> Measurement:
    if not (old.reason or old.log_tail or len(old.attempts) > 1):
        return old
    masked = replace(old, reason=mask(old.reason), log_tail=mask(old.log_tail))
    return _with_attempts(masked, lambda attempt: replace(attempt, reason=mask(attempt.reason)))


def _masked_point(old: Measurement, mask: Mask, renamed: Mapping[str, str], variables: set[str]) -> Measurement:
    if not (renamed or old.derived):
        return old
    derived = old.derived and {name: HIDDEN if name in variables else mask(text) for name, text in old.derived.items()}
    parameters = {name: renamed.get(value, value) for name, value in old.parameters.items()}
    return replace(old, parameters=parameters, derived=derived)


def _masked_profile(old: Profile, mask: Mask, renamed: Mapping[str, str]) -> Profile:
    texts = {name: _masked(getattr(old, name), mask) for name in ("launcher", "too_large", "problem", "log_tail")}
    return replace(old, parameters={name: renamed.get(value, value) for name, value in old.parameters.items()}, **texts)


def _with_new_ids(old: Measurement, fingerprint: Mask) -> Measurement:
    new = replace(old, id=_new_ids(old.id, fingerprint), group=_new_ids(old.group, fingerprint))
    if not any(attempt.artifacts for attempt in old.attempts):
        return new
    return _with_attempts(new, lambda attempt: replace(attempt, artifacts=POINT_ID.sub("*", attempt.artifacts)))


def _with_attempts(old: Measurement, change: Callable[[Attempt], Attempt]) -> Measurement:
    return replace(old, attempts=tuple(map(change, old.attempts)), counted=old.counted and change(old.counted))
