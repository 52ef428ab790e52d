import re
import textwrap

import pytest

from clusterbench import UsageError, load_config


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, *overrides, site=None):
        (tmp_path / "c.yaml").write_text(textwrap.dedent(text).lstrip("\n"))
        if site:
            (tmp_path / "site.yaml").write_text(site)
        return load_config("c.yaml", site and "site.yaml", overrides)

    return load


def points(config, position=0):
    return [dict(parameters) for parameters, _ in config.benchmarks[position].points()]


def settings(config, position=0):
    return next(config.benchmarks[position].points())[1]


def test_scalars_keep_their_spelling(load):
    spellings = ["3.10", "010", "08", "1e-4", "no", "on", "1:30:00", "2026-13-45", "0x1F", "null", "1_000", "True"]
    config = load(f"command: true\nenv: {{on: off}}\nparams: {{x: [{', '.join(spellings)}]}}")
    assert [point["x"] for point in points(config)] == spellings
    assert (settings(config).command, settings(config).env) == ("true", {"on": "off"})


@pytest.mark.parametrize(
    ("spelling", "seconds"),
    [("1:30:00", 5400), ("01:30:00", 5400), ("90", 5400), ("1h30m", 5400), ("2-00:00:00", 172800), ("45s", 45)],
)
def test_a_time_limit_means_what_it_looks_like(load, spelling, seconds):
    assert load(f"command: x\nslurm: {{time: {spelling}}}").site.slurm.time == seconds


def test_only_a_bare_none_removes_a_key(load):
    found = settings(load("command: x\nreject: 'null'\nexpect: none"))
    assert ([check.regex for check in found.reject], found.expect) == (["null"], ())


def test_cases_are_crossed_with_params_and_exclusions_left_out(load):
    config = load("""
        command: x
        cases: [{m: 1, k: a}, {k: b, m: 2}]
        params: {n: [3, 4]}
        exclude: [{m: 1, n: 4}]
    """)
    assert points(config) == [{"m": "1", "k": "a", "n": "3"}, *({"m": "2", "k": "b", "n": n} for n in "34")]


def test_every_problem_is_reported_at_once_with_its_line(load):
    with pytest.raises(UsageError) as error:
        load("""
            command: run {{ sise }}
            repeat: 3
            files: [nothing.py]
            params: {size: [1]}
            metrics:
              rate: 'rate: (\\S+'
            timeout: soon
            timeout: 5m
            slurm: {time: '1:30', partiton: gpu}
        """)
    expected = [
        "c.yaml:1: unknown placeholder 'sise'; did you mean 'size'?",
        "c.yaml:2: unknown key 'repeat'; did you mean 'repeats'?",
        "c.yaml:3: files: 'nothing.py' does not exist",
        "c.yaml:6: metrics.rate.regex: bad regex",
        "c.yaml:7: timeout: 'soon' is not a duration",
        "c.yaml:8: duplicate key 'timeout'",
        "c.yaml:9: slurm.time: '1:30' is ambiguous",
        "c.yaml:9: unknown key 'partiton'; did you mean 'partition'?",
    ]
    assert [problem[: len(start)] for problem, start in zip(error.value.problems, expected, strict=True)] == expected


BAD = {
    "": "1: .*no command",
    "- a": "1: is not a mapping",
    "command: {{ x }} y": "1: invalid YAML.*in quotes",
    "command: {{ x }}": "1: .*in quotes",
    "command: {x}": "1: command: needs a single value",
    "command: echo 'a #b'": "1: .*cuts this value short",
    "command: ! grep x": "1: .*tag",
    "command: x\nenv:\n\tA: b": "3: .*spaces, not tabs",
    'command: "a\\rb"': "1: .*carriage return",
    'command: "a\\0b"': "1: .*NUL",
    "command: x {{ 'a\\0' if n else 'b' }}\nparams: {n: 1}": "1: .*NUL",
    'command: x\nenv: {A: "a\\0"}': "2: .*NUL",
    'command: x\nparams: {n: [1, "\\0"]}': "2: .*NUL",
    "command: |\n  a\n  b {{ n }}\n": "3: unknown placeholder 'n'",
    "command: x {{ n * }}\nparams: {n: 1}": "1: .*expression",
    "command: x {{ n | upper }}\nparams: {n: 1}": "1: unknown filter",
    "command: x\nparams: {n: []}": "2: .*sweep is empty",
    "command: x\ncases: []": "2: .*sweep is empty",
    "command: x\nparams: {n: 1}\nexclude: [{n: 1}]": "3: .*sweep empty",
    "command: x\nparams: {n: 1}\nexclude: [{m: 1}]": "3: .*unknown parameter 'm'",
    "command: x\nparams: {node: 1}": "2: .*named like a result column",
    "command: x\nmetrics: {status: (.)}": "2: .*named like a result column",
    "command: x\nmetrics: {seconds: (.)}": "2: .*named like a result column",
    "command: x\nparams: {n: 1}\nmetrics: {n: (.)}": "3: .*named like a parameter",
    "command: x\nmetrics: {m: {regex: (.), unit: ms, max: 2GB}}": "2: .*GB cannot be converted to ms",
    "command: x\nmetrics: {m: {regex: (.), min: 1s, max: 5ms}}": "2: .*min above max",
    "command: x\nmetrics: {m: {regex: (.), reduce: avg}}": "2: .*write first, last",
    "command: x\nmetrics: {m: {formula: secnds * 2}}": "2: .*did you mean 'seconds'",
    "command: x\nmetrics: {a: {formula: b}, b: {formula: a}}": "2: .*go in a circle",
    "command: x\nmetrics: {m: {formula: 'open(1)'}}": "2: .*unknown function",
    "command: x\nmetrics: {m: {formula: seconds.real}}": "2: .*not in the language",
    "command: x\nreader: ossu": "2: .*did you mean 'osu'",
    "command: x\nmetrics: {seconds: {file: f}}": "2: .*needs regex or json",
    "command: x\nfiles: [/proc/stat, /proc/self/stat]": "2: .*both arrive as 'stat'",
    "command: x\nslots: 2\nslurm: {options: [--gres=gpu:2]}": "2: .*give their number as slurm.gpus",
    "command: x\nmetrics: {m: {unit: s}}": "2: .*add regex, json or formula",
    "command: x\nmetrics: {m: {json: 'a[['}}": "2: .*bad JMESPath",
    "command: x\nmetrics: {m: {regex: a, better: more}}": "2: .*'higher' or 'lower'",
    "command: x\nmetrics: {m: {regex: a, units: s}}": "2: unknown key 'units'; did you mean 'unit'",
    "command: x\ncases:\n- {a: 1}\n- {b: 2}": "4: this case differs",
    "command: x\ncases: none.csv": "2: .*does not exist",
    "command: x\nrepeats: 0": "2: .*cannot be zero",
    "command: x\nrepeats: '{{ r }}'\nparams: {r: [1, many]}": "2: .*'many' is not a whole number",
    "command: x\neach_node: yes": "2: .*neither true nor false",
    "command: x\nartifacts: [../x]": "2: .*outside the working folder",
    "command: x\nparams: {p: a}\nworkers: '{{ p }}'": "3: .*remove its placeholder",
    "command: x\nslurm: {time: 0}": "2: .*cannot be zero",
    "command: x\nslurm: {options: [--array=1-3]}": "2: .*sets --array itself",
    'command: x\nslurm: {options: ["--qos=a\\nrm x"]}': "2: .*line break",
    "command: x\nslots: 4\nslurm: {gpus: 2}": "2: 4 slots cannot",
    "command: x\nimage: {ref: a, build: .}": "2: .*exactly one of",
    "command: x\nimage: a\nmpi: {nodes: 2}\nruntime: docker": "3: docker cannot run MPI",
    "command: x\nparams: {v: [a, b]}\ncompare: {v: c}": "3: the baseline 'c'",
    "command: x\nparams: {v: [a]}\ncompare: {v: a}": "3: compare gives no pairs",
    "command: x\ncases: [{v: a, n: 1}, {v: a, n: 2}, {v: b, n: 3}]\ncompare: {v: a}": "3: compare gives no pairs",
    "benchmarks:\n  a: {command: x, workers: 2}": "2: 'workers' holds for the whole run",
    "benchmarks:\n  a: {repeats: 2}": "2: 'a' has no command",
    "command: x\nlayout: {logs: ../logs}": "2: .*inside the run directory",
    "command: x\nlayout: {logs: Tasks}": "2: .*overlap",
    "command: x\nrepeats: 2000000": "2: .*limit of 1,000,000",
    "command: x\nparams:\n" + "".join(f"  p{n}: [{'a,b,c,d,e,f,g,h,i,j'}]\n" for n in range(30)): "2: .*limit of",
    "command: " + "[" * 100_000: "1: .*nest",
    "command: " + "[" * 60 + "]" * 60: "1: is nested deeper",
    "a: &a [*a]": "1: the alias",
    "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)): r"\d+: expands past",
    "command: " + "x" * (9 << 20): "1: is over the size limit",
}


@pytest.mark.parametrize("text", BAD, ids=[f"{number}-{message[3:30]}" for number, message in enumerate(BAD.values())])
def test_bad_input_names_the_place_the_cause_and_a_remedy(load, text):
    with pytest.raises(UsageError) as error:
        load(text)
    assert re.match(f"c.yaml:{BAD[text]}", error.value.problems[0])
    assert "; " in error.value.problems[0]


def test_set_beats_the_config_which_beats_the_site_file(load):
    site = "workers: 2\nslots: 3\nslurm: {partition: a, account: b, time: 5m}"
    config = load("command: x\nworkers: 4\nslurm: {partition: c, time: 6m}", "slurm.time=1:30:00", site=site)
    slurm = config.site.slurm
    assert (config.site.workers, settings(config).slots) == (4, 3)
    assert (slurm.partition, slurm.account, slurm.time) == ("c", "b", 5400)


def test_set_takes_lists_and_text_and_can_remove_a_key(load):
    config = load("command: x\nimage: a\nparams: {n: 1}", "params.n=[2, 3.10]", "command=echo a: b #c", "image=none")
    assert points(config) == [{"n": "2"}, {"n": "3.10"}]
    assert (settings(config).command, settings(config).image) == ("echo a: b #c", None)


def test_a_suite_takes_the_keys_above_it_as_defaults(load):
    config = load(
        """
        repeats: 3
        warmup: 1
        env: {A: 1}
        params: {n: [1, 2], unused: [3, 4]}
        benchmarks:
          a: {command: x}
          b: {command: 'y {{ n }} {{ m }}', params: {m: 5}, env: {B: 2}, repeats: 4, warmup: 2}
        """,
        "warmup=7",
    )
    assert len(points(config, 0)) == 4
    assert points(config, 1) == [{"n": "1", "m": "5"}, {"n": "2", "m": "5"}]
    assert (settings(config, 1).env, settings(config, 1).repeats, settings(config, 1).warmup) == (
        {"A": "1", "B": "2"},
        4,
        7,
    )


def test_anchors_and_merge_keys_work(load):
    config = load("benchmarks:\n  a: &a {command: x, repeats: 2}\n  b: {<<: *a, repeats: 5}")
    assert (settings(config, 1).command, settings(config, 1).repeats) == ("x", 5)


def test_what_is_probably_a_slip_is_warned_of(load):
    config = load("command: x\nparams: {n: [1, 1, 2]}\nexclude: [{n: 1.0}]")
    assert len(points(config)) == 2
    assert [warning[:20] for warning in config.warnings] == ["c.yaml:2: n has dupl", "c.yaml:3: n is never"]


def test_sbatch_options_become_one_argument_each(load):
    config = load("command: x\nslurm: {options: [--mem 4G, -C a100, --comment=a b, --qos, high]}")
    assert config.site.slurm.options == ("--mem=4G", "-Ca100", "--comment=a b", "--qos=high")
