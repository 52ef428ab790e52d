"""Site files, the config and `--set` together."""

from pathlib import Path

import pytest

from clusterbench import UsageError, load_config
from clusterbench.config.load import ConfigLoader
from clusterbench.config.yaml.tree import Origin, from_plain


@pytest.fixture
def load(project):
    def load(config, *sites, overrides=()):
        paths = [project.write(f"site{number}.yaml", text) for number, text in enumerate(sites)]
        return load_config(project.write("c.yaml", config), paths, overrides)

    return load


def test_every_site_file_counts_and_a_later_one_wins(load, project):
    slurm = load("command: x\nslurm:", "slurm: {account: a, partition: p}", "slurm: {partition: q}").site.slurm
    assert (slurm.account, slurm.partition) == ("a", "q")
    project.write("workers.yaml", "workers: 2")
    project.write("slots.yaml", "slots: 3")
    output = project.deploy("command: x", "--dry-run", "--site=workers.yaml", "--site=slots.yaml")
    assert "2 workers with 3 slots" in output


@pytest.mark.parametrize(
    ("own", "overrides", "options"),
    [
        ("[--qos=normal]", [], ["--mem=1G", "-Ca100", "--qos=normal"]),
        ("[--mem, 2G]", [], ["-Ca100", "--mem=2G"]),
        ("--constraint=h100 --mem-per-cpu=1G", [], ["--constraint=h100", "--mem-per-cpu=1G"]),
        ("[--qos=normal]", ["slurm.options=[--hold]"], ["--mem=1G", "-Ca100", "--hold"]),
        ("[]", [], []),
        ("none", [], []),
    ],
)
def test_a_sites_sbatch_options_stay_unless_the_config_sets_the_same(load, own, overrides, options):
    config = load(
        f"command: x\nslurm: {{options: {own}}}", "slurm: {options: [--mem=1G, -C a100]}", overrides=overrides
    )
    assert list(config.site.slurm.options) == options


def test_a_replaced_setup_is_pointed_out(load):
    assert "replaces the setup of" in load("command: x\nsetup: [b]", "setup: [a]").warnings[0]
    assert not load("command: x\nsetup: [a, b]", "setup: [a]").warnings


def test_none_removes_a_benchmark_a_metric_or_a_slurm_key_and_is_text_elsewhere(load):
    text = """
        metrics: {m: (.), k: (.)}
        slurm: {gpus: 2}
        benchmarks: {hpl: {command: x}, osu: {command: y, env: {BIND: none}, mpi: {plugin: none}}}
    """
    config = load(text, overrides=["benchmarks.hpl=none", "metrics.m=none", "slurm.gpus=none"])
    ((_, settings),) = config.benchmarks[0].points()
    assert ([each.name for each in config.benchmarks], config.site.slurm.gpus) == (["osu"], 0)
    assert (list(settings.metrics), settings.env, settings.mpi.plugin) == (["k"], {"BIND": "none"}, "none")
    with pytest.raises(UsageError, match="did you mean 'hpl'"):
        load(text, overrides=["benchmarks.hlp=none"])


def test_a_parameter_without_values_is_refused_and_an_empty_value_is_not(load):
    with pytest.raises(UsageError, match=r"c.yaml:2: 'i' has no values"):
        load("command: x\nparams: {i: }")
    assert load("command: x\nparams: {i: ''}").benchmarks[0].sweep.size == 1


@pytest.mark.parametrize(
    "text",
    [
        "command:\xa0x",
        "command\xa0: x",
        "command:\xa0x\nrepeats: 2",
        "env:\n\xa0 A: 1\ncommand: x",
        "command: x\nenv:\n  A:\xa01",
    ],
)
def test_a_no_break_space_is_named(project, text):
    (project.folder / "c.yaml").write_text(text)
    with pytest.raises(UsageError, match=r"c.yaml:\d: holds a no-break space"):
        load_config(project.folder / "c.yaml")


def test_an_images_label_hides_a_secret_argument(load, project):
    project.write("Dockerfile", "")
    ((_, settings),) = load("image: {build: ., name: app, args: {API_KEY: xyz, V: 2}}").benchmarks[0].points()
    assert settings.image.label == "app (API_KEY=(hidden), V=2)"


def checks(config, kind="reject"):
    return {each.name: [check.regex for check in getattr(next(each.points())[1], kind)] for each in config.benchmarks}


@pytest.mark.parametrize("kind", ["expect", "reject"])
@pytest.mark.parametrize(
    ("own", "overrides", "expected"),
    [
        ("KIND: [own, first]", [], "site deep first second own"),
        ("KIND: {regex: own}", [], "site deep first second own"),
        ("KIND: []", [], "site deep first second"),
        ("KIND: 'none'", [], "site deep first second none"),
        ("KIND: none", [], ""),
        ("KIND: own", ["KIND=a", "KIND=[b]"], "site deep first second own a b"),
        ("KIND: own", ["KIND=none"], ""),
        ("KIND: own", ["KIND=none", "KIND=a"], "a"),
    ],
)
def test_the_checks_of_all_layers_are_joined_until_none_clears_them(load, project, kind, own, overrides, expected):
    project.write("deep.yaml", f"{kind}: deep")
    project.write("first.yaml", f"include: deep.yaml\n{kind}: [first]")
    project.write("second.yaml", f"{kind}: {{regex: second}}")
    text = f"command: x\ninclude: [first.yaml, second.yaml]\n{own}".replace("KIND", kind)
    config = load(text, f"{kind}: site", overrides=[each.replace("KIND", kind) for each in overrides])
    assert checks(config, kind) == {"c": expected.split()}


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], ["all", "all site own", ""]),
        (["reject=set"], ["all set", "all set site own", "set"]),
        (["benchmarks.b.reject=set"], ["all", "all site own set", ""]),
        (["benchmarks.b.reject=none", "benchmarks.b.reject=set"], ["all", "set", ""]),
        (["reject=none"], ["", "", ""]),
    ],
)
def test_a_benchmarks_checks_are_joined_with_the_suites(load, overrides, expected):
    text = "command: x\nreject: all\nbenchmarks: {a: {warmup: 1}, b: {reject: own}, c: {reject: none}}"
    config = load(text, "benchmarks: {b: {reject: site}}", overrides=overrides)
    assert checks(config) == dict(zip("abc", map(str.split, expected), strict=True))


def test_none_leaves_a_readers_own_checks(load):
    assert checks(load("command: x\nreader: hpl\nreject: none")) == checks(load("command: x\nreader: hpl")) != {"c": []}


@pytest.mark.parametrize("own", ["reject: all\nbenchmarks: {a: {reject: own}}", "reject: 'none'"])
def test_steering_finds_the_same_checks_in_the_stored_config(project, own):
    project.deploy(f"command: echo all none\nrepeats: auto\n{own}", status=1)
    assert set(project.statuses()) == {"failed"}


def test_a_stored_suite_keeps_the_checks_that_it_was_deployed_with():
    stored = from_plain({"expect": "all", "benchmarks": {"a": {"expect": "own"}}}, Origin("stored", Path()))
    assert ConfigLoader().suite("run", stored)["a"]["expect"] == "own"


def test_a_correction_joins_checks_and_names_those_that_it_drops(project):
    site = project.write("site.yaml", "reject: WRONG")
    config = "command: echo WRONG\nbenchmarks: {a: {reject: %s}}"
    project.deploy(config % "one", "--site", site, status=1)
    assert "WRONG' no longer" not in project.deploy(config % "two", "--site", site, "--results-only", status=1)
    assert "a's reject 'WRONG' no longer applies" in project.deploy(None, "--results-only")
