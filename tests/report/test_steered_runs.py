"""What the short reports say of a search, of automatic repeats and of references."""


def section(folder, title):
    """Its table's rows."""
    text = (folder / "report.md").read_text().partition(f"### {title}\n")[2].partition("###")[0]
    return [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("| ")][1:]


def test_a_search_lists_its_winners_and_not_its_trials(example):
    assert [row[:4] + row[5:7] for row in section(example("search"), "Winners")] == [
        ["size=1", "a=11", "t", "20.0 ms", "better", "-83.3%"],
        ["size=2", "a=11", "t", "40.0 ms", "better", "-71.4%"],
    ]
    assert section(example("search"), "Summary") == []


def test_a_winners_value_and_interval_are_in_one_unit(example):
    assert "t 20.0 ms (95% interval 20.0 to 20.0 ms)" in (example("search") / "report.md").read_text()


def test_only_the_missed_references_get_a_row(example):
    [row] = section(example("search"), "Missed references")
    assert row[:8] == ["2", "11", "t", "worse", "40.0 ms", "20.0 ms", "+100.0%", "10%"]


def test_a_point_that_hit_max_is_listed_with_how_well_it_is_known(example):
    [row] = section(example("automatic"), "Unsettled at max")
    assert row == ["100", "rate", "10", "-31.0% to +31.0%", "within 1% of the median"]
