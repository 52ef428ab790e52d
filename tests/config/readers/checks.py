"""What every reader's tests ask."""

from textwrap import dedent

import pytest

from tests.run_results.metrics.saved_output import read


def outcome(reader, output, files=None):
    return read({"reader": reader}, dedent(output).lstrip("\n"), files)


def values(reader, output, files=None):
    """Of a good output, which must give no warning. Only rounding in the last digits is forgiven."""
    found = outcome(reader, output, files)
    assert (found.status, found.messages) == ("ok", "")
    return {key: pytest.approx(value, rel=1e-12) for key, value in found.values.items()}


def only(metric, found):
    """One metric's values, by their labels."""
    return {key[1] if len(key) == 2 else key[1:]: value for key, value in found.items() if key[0] == metric}


def is_wrong(reader, output, files=None):
    found = outcome(reader, output, files)
    return found.status == "failed" and found.messages.startswith("wrong answer") and not found.values
