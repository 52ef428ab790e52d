import random
import subprocess

import pytest

from clusterbench.config.sweep.shell import fill_shell

VALUES = ["a b", "it's", "$(touch x)", "`touch x`", '"', "\\", "", "*", "a\nb", "$HOME", "{{ v }}", "2", "é;#", "!x"]
# Each prints the value between < and >.
PLACES = [
    "printf '<%s>' {{ v }}",
    "printf '<%s>' '{{ v }}'",
    'printf "<%s>" "{{v}}"',
    "printf %s '<'{{ v }}'>'",
    'printf %s "<{{ v }}>"',
    "printf %s \"$(printf '<%s>' {{ v }})\"",
    'printf %s "$(printf "<%s>" "{{ v }}")"',
    "printf %s \"`printf '<%s>' '{{ v }}'`\"",
    "# it's a comment\nprintf '<%s>' {{ v }}",
    ": \\' \"'\" $((1 << (2))); printf '<%s>' {{ v }}",
    "cat <<END\n<{{ v }}>\nEND",
    "cat <<'END'\n<{{ v }}>\nEND",
    ": <<END\nit's\nEND\nprintf '<%s>' {{ v }}",
    "printf '<%s>' {{ v }}>out; cat out",
    'e=; printf %s "<$e{{ v }}>"',
    "case a in a) printf '<%s>' {{ v }};; esac",
]


def run(shell, text, folder):
    return subprocess.run([shell, "-ec", text], cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("shell", ["bash", "sh"])
@pytest.mark.parametrize("place", PLACES)
def test_a_value_arrives_literally_as_one_word(tmp_path, shell, place):
    generator = random.Random(place)
    noise = ["".join(generator.choices("'\"\\$`(){}; &|<>#~\nab", k=8)) for _ in range(5)]
    for value in VALUES + noise:
        assert run(shell, fill_shell(place, {"v": value}), tmp_path).removesuffix("\n") == f"<{value}>"
    assert not (tmp_path / "x").exists()


def test_raw_opts_out_and_other_braces_belong_to_the_shell(tmp_path):
    text = "a=(1 2); printf '<%s>' {{ v | raw }} ${#a[@]} $(({{ n }} * 2)) {x,y} '{{.Id}}' {% '{{ '{{' }} v }}'"
    assert run("bash", fill_shell(text, {"v": "a b", "n": "4"}), tmp_path) == "<a><b><2><8><x><y><{{.Id}}><{%><{{ v }}>"
