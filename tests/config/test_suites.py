"""Ranges, vars, constraints, included files, and choosing part of a suite, as the commands that they lead to."""

import re

import pytest

from clusterbench import UsageError, load_config

SUITE = """
    params: {n: [1, 2]}
    benchmarks:
      osu-bw: {command: 'echo seen: bw {{ n }}', tags: [mpi, quick]}
      osu-lat: {command: 'echo seen: lat {{ n }}', tags: mpi}
      hpl: {command: 'echo seen: hpl {{ n }}', tags: [quick]}
""".replace("seen:", "seen")


def seen(project):
    return sorted(project.printed("seen "))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("{from: 1, to: 3}", "1 2 3"),
        ("{from: 0.1, to: 0.3, step: 0.1}", "0.1 0.2 0.3"),
        ("[7, {from: 100, to: 500, times: 2}]", "7 100 200 400"),
        ("{from: 3, to: 1, step: -2}", "3 1"),
    ],
)
def test_a_range_gives_exact_values(project, values, expected):
    project.deploy("command: echo {{ n }}\nparams:\n  n: " + values)
    assert project.column("n") == expected.split()


def test_computed_values_reach_commands_templates_metrics_and_limits(project):
    project.write("input.txt", "{{ size // 4 }}")
    project.deploy(
        """
        command: echo seen {{ size }} $(cat input.txt) {{ n / 2 }} {{ name }}; echo t{{ size }}=5
        templates: [input.txt]
        params: {n: {from: 1, to: 4}}
        vars: {size: '{{ 100 * n }}', name: 'a{{ size }}.dat'}
        constraints: [size < 400, n != 2]
        metrics:
          t: {regex: 't{{ size }}=(\\d)', max: '{{ 2 * n }}'}
        """,
        status=3,
    )
    assert seen(project) == ["100 25 0.5 a100.dat", "300 75 1.5 a300.dat"]
    assert project.column("size") == ["100", "300"]
    assert [row["limit_misses"] for row in project.table("summary") if row["metric"] == "t"] == ["1", "0"]


def test_the_limit_counts_what_the_constraints_leave(project):
    params = ", ".join(f"{name}: {{from: 1, to: 1000}}" for name in "abc")
    project.deploy(
        "command: echo seen {{ a }}{{ b }}{{ c }}\n" + f"params: {{{params}}}\nconstraints: [a == 2, b <= a, c == b]"
    )
    assert seen(project) == ["211", "222"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("params: {n: {from: 1, to: 8, times: 1}}", "never gets from 1 to 8"),
        ("params: {n: {from: 1, to: 1e9}}", "more than 1,000,000 values"),
        ("vars: {a: '{{ b }}', b: '{{ a }}'}", "circle"),
        ("vars: {n: 3}", "is a parameter too"),
        ("vars: {a: '{{ n * sise }}'}", "unknown placeholder 'sise'"),
        ("before: echo {{ n ** 9 ** 9 ** 9 }}", "too large"),
        ("before: echo {{ b'x' * 10 ** 12 * n }}", "not in the language"),
        ("before: echo {{ 1 / (n - 2) }}", "zero"),
        ("before: echo {{ n.__class__ }}", "n.__class__"),
        ("constraints: [n > 5]", "constraints"),
        ("constraints: ['{{ n }} > 1']", "without {{ }}"),
        ("include: absent.yaml", "does not exist"),
        ("include: c.yaml", "circle"),
    ],
)
def test_a_mistake_is_named_with_its_line(project, line, message):
    params = "" if line.startswith("params") else "params: {n: [1, 2]}"
    with pytest.raises(UsageError, match=rf"c\.yaml:2: .*{re.escape(message)}"):
        load_config(project.write("c.yaml", f"command: echo\n{line}\n{params}"))


def test_a_sum_over_a_misspelt_name_stays_text_with_a_warning(project):
    output = project.deploy("command: echo seen '{{ 100 * nodse }} {{ .Id }}'\nparams: {nodes: 1}")
    assert set(re.findall(r"bench.yaml:1: '(.*)' names no parameter", output)) == {"{{ 100 * nodse }}"}
    assert seen(project) == ["{{ 100 * nodse }} {{ .Id }}"]


def test_two_dots_get_a_hint(project):
    assert "{from: 1, to: 8}" in project.deploy("command: echo {{ n }}\nparams: {n: 1..8}", "--dry-run")


def test_a_file_beats_those_it_includes_and_their_paths_are_their_own(project):
    project.write("parts/word.txt", "kept\n")
    project.write("parts/a.yaml", "command: echo seen $A $B $(cat word.txt)\nfiles: [word.txt]\nenv: {A: 1, B: 1}")
    project.deploy("include: [parts/*.yaml]\nenv: {B: 2}")
    assert seen(project) == ["1 2 kept"]
    project.write("parts/b.yaml", "warmup: 1\nrepeets: 2")
    assert "parts/b.yaml:2: " in project.deploy(status=2)


def test_a_site_file_may_speak_of_an_absent_benchmark(project):
    site = project.write("site.yaml", "benchmarks: {hpl: {repeats: 2}, other: {repeats: 9}}")
    project.deploy(SUITE, "--site", site)
    assert sorted(project.column("benchmark")) == ["hpl"] * 4 + ["osu-bw"] * 2 + ["osu-lat"] * 2


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--tag mpi --tag quick", ["bw 1", "bw 2"]),
        ("--tag mpi,quick --where n=2", ["bw 2", "hpl 2", "lat 2"]),
        ("--where benchmark=osu* --where n=1", ["bw 1", "lat 1"]),
    ],
)
def test_part_of_a_suite_runs_and_the_rest_reuses_it(project, flags, expected):
    project.deploy(SUITE, *flags.split())
    assert seen(project) == expected
    project.deploy()
    assert len(seen(project)) == 6 and project.statuses() == {"ok": 6}


@pytest.mark.parametrize("flag", ["--tag=gpu", "--where=n=3", "--where=m=1", "--where=benchmark=x*"])
def test_a_choice_that_matches_nothing_is_an_error(project, flag):
    assert flag.replace("=", " ", 1) in project.deploy(SUITE, flag, status=2)
    assert not project.run.exists()
