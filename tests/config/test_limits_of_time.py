"""Input that could take for ever is stopped, with its name."""

import gc
import re
import signal

import pytest

from clusterbench import UsageError, load_config
from clusterbench.node.system import regexes


def test_a_regex_that_backtracks_without_end_is_stopped_and_named(project):
    config = """
        command: printf 'a%.0s' {1..60}; echo ' 5'; exit {{ code }}
        params: {code: [0, 1]}
        repeats: 20
        metrics: {sound: '(\\d)', endless: '(a+)+=(\\d)'}
        invalid: '(a|aa)+='
    """
    output = " ".join(project.deploy(config, status=1).split())
    assert "endless: the regex '(a+)+=(\\d)' takes too long" in output and "invalid: the regex '(a|aa)+='" in output
    assert project.statuses() == {"no_metric": 20, "failed": 20} and set(project.column("sound")) == {"5.0", ""}


def test_a_table_past_the_limit_is_refused_before_it_is_parsed(tmp_path):
    (tmp_path / "rows.csv").write_text('n\n"' + "1\n" * 1_000_001)  # parsing would find the open quote first
    with pytest.raises(UsageError, match="has over 1,000,000 lines"):
        load_config({"command": "true", "cases": str(tmp_path / "rows.csv")})


def test_no_search_for_garbage_is_held_against_a_regex():
    """In a run of a million measurements, one takes seconds."""
    time_left, thresholds = [], gc.get_threshold()
    gc.callbacks.append(lambda *_: time_left.append(signal.getitimer(signal.ITIMER_VIRTUAL)[0]))
    gc.set_threshold(100)
    try:
        matches = regexes.within_time("sound", "", lambda: list(re.finditer("sound", "sound " * 1000)))
        gc.collect(0)
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()
    assert len(matches) == 1000 and set(time_left) == {0}
