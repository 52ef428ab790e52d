import io
import sys
from dataclasses import replace

import pytest

from clusterbench.analysis.findings import analyse
from clusterbench.report.formats.terminal import show
from tests.analysis.runs import ab_run, measured, pairs, run, unmeasured
from tests.report.examples import KINDS


@pytest.fixture
def shown(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def shown(collected):
        show(analyse(collected))
        return capsys.readouterr().out

    return shown


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "hostile"])
def test_the_verdict_is_one_line_of_a_short_account(shown, kind):
    collected = KINDS[kind]()
    lines = shown(collected).splitlines()
    assert analyse(collected).verdict in lines
    assert len(lines) < 50


def test_troubles_are_grouped_by_cause_with_their_logs_and_nodes(shown):
    lines = shown(KINDS["troubled"]()).splitlines()
    for line in (
        "3 failed on node1: exit status 1",
        "  | OSError: [Errno 28] No space left on device",
        "1 missing: cancelled",
        "1 failed on node3: exit status 127",
        "node4: Docker does not answer",
        "Suspect nodes: --exclude=node[3-4]",
    ):
        assert lines.count(line) == 1


def test_one_exit_status_with_two_causes_shows_both(shown):
    logs = ["out of memory at 10", "out of memory at 2000", "no such file"]
    text = shown(run([unmeasured(log=log, n=n) for n, log in enumerate(logs)]))
    assert (text.count("out of memory"), text.count("no such file")) == (1, 1)


def test_numbers_and_hostlists_are_never_cut_or_wrapped(shown):
    faults = {f"rack{index}-node": "dead" for index in range(60)}
    text = shown(run([measured(123456789, long="x" * 200)], faults=faults))
    assert "123,456,789  GB/s" in text
    assert f"--exclude={','.join(faults)}\n" in text


def test_user_text_is_neither_markup_nor_a_control_code(shown):
    text = shown(KINDS["hostile"]())
    assert "[red]" in text and r"\x1b]0;t\x07" in text
    assert text.replace("\n", "").isprintable()


def test_an_ascii_log_gets_the_account_too(monkeypatch):
    log = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr(sys, "stdout", log)
    show(analyse(run([measured(1, city="日本")])))
    assert rb"\u65e5" in log.buffer.getvalue()


def test_a_comparison_does_not_hide_the_rest_of_a_suite(shown):
    compared, plain = ab_run(pairs([2] * 6, [1] * 6)), run([measured(777, benchmark="other")])
    both = {name: [*getattr(compared, name), *getattr(plain, name)] for name in ("benchmarks", "measurements")}
    text = shown(replace(compared, **both))
    assert "777" in text and "worse" in text
