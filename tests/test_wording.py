import pytest

from clusterbench.wording import duration, printable, printable_lines, quantity, stretch


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (2_111_569_943, "B/s", "2.11 GB/s"),
        (999_960_000, "B/s", "1.00 GB/s"),
        (-25_000, "MB/s", "-25.0 GB/s"),
        (3 * 2**20, "KiB", "3.00 GiB"),
        (40_000, "Mb/s", "40.0 Gb/s"),
        (0.004, "GFLOP/s", "4.00 MFLOP/s"),
        (0.00213, "s", "2.13 ms"),
        (12_000, "us", "12.0 ms"),
        (1800, "us", "1,800 us"),
        (86_400, "s", "86,400 s"),
        (0, "B", "0 B"),
        (2_196_660, "", "2,196,660"),
        (50_000, "tokens/s", "50,000 tokens/s"),
        (50_000, "Eggs", "50,000 Eggs"),
    ],
)
def test_a_quantity_takes_the_prefix_that_reads_best(value, unit, text):
    assert quantity(value, unit) == text


def test_control_characters_are_spelled_out():
    assert printable("a\tb\n\x1b[0m") == r"a\tb\n\x1b[0m"
    assert printable_lines("a\tb\n\x1b[0m\r") == "a\tb\n" + r"\x1b[0m\r"


def test_a_duration_is_as_precise_as_its_size_deserves():
    assert [duration(each) for each in (0.44, 45, 600, 7500)] == ["0.4 s", "45 s", "10 min", "2 h 5 min"]


def test_the_ends_of_an_interval_share_a_unit_and_can_be_told_apart():
    assert stretch(9.5e8, 1.1e9, "B/s") == "0.950 to 1.10 GB/s"
    assert stretch(2.1111e9, 2.1113e9, "B/s") == "2.1111 to 2.1113 GB/s"
    assert stretch(2e-6, 3, "s") == "2.00 us to 3 s"
