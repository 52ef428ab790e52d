import pytest
import yaml

from clusterbench.workloads.tensile.plain import dump, load


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[010, 0x1f, 1e-4, 1.0e-4, 1:30, no, 'no', ~, '', 4.20.0, 2020-01-02, !!str 1, !!float 1, ! 1, -.inf]",
        "{0: 1, '0': 2, a: 1, a: 2, b: }",
        "[&a {x: 1, y: 1}, &b {x: 2, z: 2}, {y: 3, <<: [*a, *b]}, {<<: *b}, &s 5, *s, *a]",
        "---\n- |\n  two\n  lines\n...\n",
    ],
)
def test_reading_and_writing_agree_with_pyyaml(text):
    assert load(text.encode()) == yaml.safe_load(text)
    assert repr(yaml.safe_load(dump(load(text.encode())))) == repr(load(text.encode()))
