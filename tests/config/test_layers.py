"""Site files, the config and `--set` together."""

import pytest

from clusterbench import UsageError, load_config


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
    assert "2 worker(s) with 3 slot(s)" in output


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
