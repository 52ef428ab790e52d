"""Files as editors and spreadsheets save them give the same plan as a clean one, or a message; never a misread."""

import pytest

from clusterbench import UsageError, load_config
from clusterbench.config.text.encoding import read_text

CLEAN = "name,n,ratio\ncafé,64,0.5\nb c,128,1.25\n"
POINTS = [{"name": "café", "n": "64", "ratio": "0.5"}, {"name": "b c", "n": "128", "ratio": "1.25"}]
CONFIG = "command: run {{ name }} {{ n }}\ncases: cases.csv\n"
ENCODINGS = ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be", "cp1252"]


def load(folder, table, config=CONFIG):
    (folder / "cases.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
    (folder / "c.yaml").write_bytes(config if isinstance(config, bytes) else config.encode())
    loaded = load_config(folder / "c.yaml")
    return [dict(parameters) for parameters, _ in loaded.benchmarks[0].points()], loaded.warnings


SAME = {
    **{encoding: CLEAN.encode(encoding) for encoding in ENCODINGS},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " ,\u00a0 "),
    "quotes": '"name", "n", "ratio"\n"café", "64", "0.5"\n"b c", "128", "1.25"\n',
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "title": "Sizes, as agreed; second try\n\n" + CLEAN,
    "padded title": "Sizes,,\nDate,today,\n" + CLEAN,
    "title and semicolons": "Sizes, new\n" + CLEAN.replace(",", ";"),
}


@pytest.mark.parametrize("kind", SAME)
def test_a_table_gives_the_same_points(tmp_path, kind):
    assert load(tmp_path, SAME[kind])[0] == POINTS


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_config_gives_the_same_points(tmp_path, encoding):
    text = "command: |\r\n  run {{ name }}\r\nparams: {name: [café]}\r\n"
    assert load(tmp_path, "", text.encode(encoding))[0] == [{"name": "café"}]


@pytest.mark.parametrize("encoding", ["utf-8", *ENCODINGS])
def test_short_files_that_mislead_statistical_detectors_are_read_exactly(tmp_path, encoding):
    for text in ["", "n", "a: 1", "a: 1 \u00b1", "n\naß", "n;name\n0.5;64", "BM,n\n1,2\n", "# coding: utf-16\na: é\n"]:
        (tmp_path / "file").write_bytes(text.encode(encoding))
        warnings = []
        assert read_text(tmp_path / "file", warnings) == text
        assert bool(warnings) == (encoding == "cp1252" and not text.isascii())


def test_a_windows_1252_line_does_not_garble_the_utf_8_around_it(tmp_path):
    (tmp_path / "file").write_bytes("a: café\r".encode() + "b: 5 €\r".encode("cp1252"))
    warnings = []
    assert read_text(tmp_path / "file", warnings) == "a: café\nb: 5 €\n"
    assert len(warnings) == 1 and "file:2: is not UTF-8" in warnings[0]


def test_a_title_above_a_single_column_is_not_a_case(tmp_path):
    assert load(tmp_path, "Sizes\nn\n1\n2\n", "command: x {{ n }}\ncases: cases.csv")[0] == [{"n": "1"}, {"n": "2"}]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,n\na,0,5\n", ":2: has a cell under no heading.*decimal commas"),
        ("name;n\na;1,024\n", ":2: '1,024' may hold a decimal comma, a thousands separator"),
        ("name;n\na;0,5\nb;1.5\n", ":2: '0,5' may hold"),
        ("name;n\na;0,5\nb;1,048,576\n", ":2: '0,5' may hold"),
        ("name\tn\na\t0,1\n", ":2: '0,1' may hold"),
        ("name,n\na,1\nTotal\n", ":3: has 1 of the header's 2 cells"),
        ("name,n\na,1\nname,n\n", ":3: repeats the header"),
        ('name,n\na,"1\nb,2\n', "quote that is not closed"),
        ("name,n,n\na,1,2\n", ":1: the column 'n' stands twice"),
        ("name,n,block size\na,1,2\n", ":1: 'block size' cannot name a parameter"),
        ("name,n\n", "sweep is empty"),
        ("", "is empty"),
        (b"PK\x03\x04\x14\x00", "control character"),
        (b"name,n\na,\x81\n", ":2: holds the control character"),
        (CLEAN.encode("utf-16")[:-1], ":1: is not valid UTF-16"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(tmp_path, table, message):
    with pytest.raises(UsageError, match=message):
        load(tmp_path, table)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (SAME["cp1252"], ":2: is not UTF-8 and was read as Windows-1252"),
        (SAME["decimal commas"], "decimal comma"),
        (SAME["title"], "lines above it are ignored"),
        ('name,n\na,"1,024"\n', "stays text"),
        ("name,n\nTotal,\n", "empty cell"),
        ("name,n\nunit,bytes\na,1\nb,2\n", "'bytes' stands among numbers"),
        ("name,n\na,1\nb,2\nTotal,3\n", "looks like a footer"),
    ],
)
def test_a_guess_is_never_silent(tmp_path, table, message):
    assert any(message in warning for warning in load(tmp_path, table)[1])


@pytest.mark.parametrize(
    ("delimiter", "cells", "values", "warning"),
    [
        (";", ['"0,1"', '"0,1,2"'], ["0,1", "0,1,2"], None),
        (";", ["0,1", "0,1,2"], ["0,1", "0,1,2"], None),
        ("\t", ["0,1", "0,1,2"], ["0,1", "0,1,2"], None),
        (";", ['"0,1"', "2,3"], ["0,1", "2,3"], "stays text"),
        ("|", ['"0,1"', '"2,3"'], ["0,1", "2,3"], "stays text"),
        (";", ["0,1", "0-3"], ["0,1", "0-3"], "stays text"),
        (";", ["0,1", "all"], ["0,1", "all"], "stays text"),
        (";", ["00,01", "02,03"], ["00,01", "02,03"], None),
        (";", ["0,5", "2", "-1,5e3", "1,024"], ["0.5", "2", "-1.5e3", "1.024"], "quote them if lists"),
        (",", ["-O2", "-O3 -flto", "-Ofast"], ["-O2", "-O3 -flto", "-Ofast"], None),
        (",", ["native", "avx2", "avx512"], ["native", "avx2", "avx512"], None),
        (",", ["1.2.3", "1.3.0", "main"], ["1.2.3", "1.3.0", "main"], None),
        (",", ["-1", "2.5e3", "mean"], ["-1", "2.5e3", "mean"], "'mean' stands among numbers"),
    ],
)
def test_only_a_column_of_numbers_is_taken_for_numbers(tmp_path, delimiter, cells, values, warning):
    rows = [f'"say ""0,5""{delimiter}x"{delimiter}{cell}' for cell in cells]
    points, warnings = load(tmp_path, "\n".join([f"name{delimiter}n", *rows]))
    assert points == [{"name": f'say "0,5"{delimiter}x', "n": value} for value in values]
    assert [warning in text for text in warnings] == ([True] if warning else [])
