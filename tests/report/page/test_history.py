"""A history's page in a real browser."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from clusterbench.report.files import write_report
from clusterbench.run_history.outline import history_outline
from tests.report.browser import assert_readable_everywhere, opened
from tests.report.examples import HOSTILE
from tests.run_history.nights import history_of, nights, noisy

pytestmark = pytest.mark.cluster


def test_each_series_is_drawn_with_its_levels_and_the_worst_comes_first(browser, tmp_path):
    levels = np.full((40, 3), 100.0)
    levels[20:, 1:] = 110, 130
    runs = nights(noisy(np.random.default_rng(1), levels, outliers=0))
    history = history_of([replace(run, labels={**run.labels, "note": HOSTILE}) for run in runs])
    write_report(tmp_path, partial(history_outline, history), {}, {})
    with opened(browser, tmp_path / "report.html") as page:
        assert page.locator("figure h3").all_inner_texts() == [f"time in bench (n={n})" for n in (2, 1, 0)]
        worst = page.locator("figure").first
        assert worst.locator(".point").count() == 40 and worst.locator(".js-line").count() == 1
        assert "clusterbench bisect bench.yaml bisect-c20 c19..c20" in page.locator("article").first.inner_text()
        assert_readable_everywhere(page)
