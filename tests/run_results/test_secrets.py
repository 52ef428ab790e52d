"""What a report shows of `env` and build arguments, and what `compare` and `history` can still tell."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import clusterbench
from clusterbench.analysis.provenance import differences
from clusterbench.config.keys.names import HIDDEN, is_secret
from clusterbench.run_results.secrets import without_secrets
from tests.analysis.runs import measured, run


def published(config, log=""):
    return without_secrets(run([replace(measured(1), log_tail=log)], provenance={"config": config}))


def shown(name, value, **config):
    return published({"env": {name: value}, **config}).provenance["config"]


def test_which_names_suggest_a_secret():
    secret = "GITHUB_PAT MYSQL_PWD SMTP_PASS DBPASS NPM_AUTH AUTH_HEADER apiKey HF_TOKEN_2 SSH_PASSPHRASE PGPASSWORD"
    harmless = "PATH LD_LIBRARY_PATH MAX_TOKENS TOKENIZERS_PARALLELISM NUM_PASSES BYPASS GIT_AUTHOR PATTERN KEYS COMPAT"
    assert [name for name in f"{secret} {harmless}".split() if is_secret(name)] == secret.split()


@pytest.mark.parametrize(
    "value",
    [
        *["4096", "1e-6", "64G", "0-3,8", "12.4.1", "INFO", "spread", "rc,sm", "^eth0", "mlx5_0", "bfloat16", "-O3"],
        *["en_US.UTF-8", "/opt/gcc-12.3/lib:/usr/lib64", "~/data", "data/in.txt", "", "{{ n }}", "/d/{{ n * 2 }}.bin"],
    ],
)
def test_numbers_words_paths_and_parameters_are_shown(value):
    assert shown("X", value)["env"] == {"X": value}


@pytest.mark.parametrize(
    "value",
    [
        *["hunter2", "postgres://u:pw@db/x", "admin:swordfish", "--login me", "correct-horse-battery", "1" * 16],
        *["/K7MDENG/bPxRfiCY3XAMPLE", "/hook/3f9a0c41d2e87b65a1f0", "a\nb", '{{ "ghp_16C7e42F" if n else "" }}'],
    ],
)
def test_any_other_value_is_hidden_whatever_its_name(value):
    assert shown("X", value)["env"] == {"X": HIDDEN}
    config = {"benchmarks": {"b": {"image": {"args": {"X": value}}}}}
    assert published(config).provenance["config"]["benchmarks"]["b"]["image"]["args"] == {"X": HIDDEN}


@pytest.mark.parametrize(
    ("name", "value", "hidden"),
    [
        ("DB_PASS", "{{ indirect }}", {"word"}),
        ("DB_PASS", "{{ size }}", {"size"}),
        ("URL", "pg://u:{{ size }}@{{ word }}/x", {"size", "word"}),
        ("OPTIONS", "--size={{ size }} -p {{ word | raw }}", {"word"}),
        ("X", "{{ odd }}", {"odd"}),
        ("X", "{{ indirect }}", set()),
    ],
)
def test_vars_that_feed_a_hidden_value_are_hidden(name, value, hidden):
    variables = {"word": "swordfish", "indirect": "{{ word }}", "size": "4096", "odd": "x7Gq91ZkLm"}
    assert {key for key, text in shown(name, value, vars=variables)["vars"].items() if text == HIDDEN} == hidden


@pytest.mark.parametrize(
    ("env", "log", "expected"),
    [
        ({"URL": "pg://u:p%40ss!@db/x"}, "bad password p@ss! for u", "bad password (hidden) for u"),
        ({"DSN": "host=db password=swordfish"}, "host db refused swordfish", "host db refused (hidden)"),
        ({"HEADER": "Bearer abcdefgh"}, "abcdefgh expired", "(hidden) expired"),
        ({"OPTIONS": "--size={{ n }} --fast"}, "bad --size=4", "bad --size=4"),
        ({"DB_PASS": "test"}, "latest try with test", "latest try with (hidden)"),
        ({"USE_AUTH": "true", "USE_KEY": "1"}, "1 is true; USE_KEY=1", "1 is true; USE_KEY=(hidden)"),
        (
            {},
            "GET https://me:abc@host/a?v=2&token=t failed",
            "GET https://me:(hidden)@host/a?v=2&token=(hidden) failed",
        ),
        ({}, "docker://os:22.04@sha256:ab ssh://git@host/a", "docker://os:22.04@sha256:ab ssh://git@host/a"),
    ],
)
def test_a_log_loses_the_secret_and_nothing_else(env, log, expected):
    assert published({"env": env}, log).measurements[0].log_tail == expected


def test_no_report_file_holds_a_secret_or_a_digest_of_one(project):
    config = """
        command: |
          echo $DATABASE_URL $X $A_KEY {{ login }} {{ url }} | tr ':@' '  ' | tee kept
          : curl https://me:hunter2command@host/; test {{ n }} = 1
        artifacts: [kept]
        params: {n: [1, 2], key: hunter2param, url: ['pg://u:hunter2one@db', 'pg://u:hunter2two@db']}
        compare: {url: 'pg://u:hunter2two@db'}
        vars: {word: hunter2var, login: '{{ word }}-{{ n }}'}
        env: {DATABASE_URL: 'postgres://u:hunter2url@db/x', X: '{{ login }}', A_KEY: '{{ key }}'}
    """
    output = project.deploy(config, status=1)
    texts = {path.name: path.read_text() for path in project.run.glob("Results/Final/*")} | {"terminal": output}
    private = {"hunter2", *(record["point"] for record in project.records())}
    assert [(name, each) for name, text in texts.items() for each in private if each in text] == []
    assert len(set(project.column("url"))) == 2 and project.table("comparison")
    row = project.table()[0]
    assert len(list(project.run.glob(f"{row['artifact_folder']}/kept"))) > 0
    assert "its files are in" in project.clusterbench("logs", project.run, "--where", row["measurement_id"])


def test_compare_says_whether_a_hidden_value_changed(project):
    def report(name, password):
        project.deploy(f"command: 'true'\nenv: {{DB_PASS: {password}, A_TOKEN: same}}", "--fresh", "--output", name)
        return project.folder / name

    first, same, other = report("first", "one"), report("same", "one"), report("other", "two")
    changed = [("config.env.DB_PASS", HIDDEN, f"{HIDDEN} (changed)")]
    assert clusterbench.compare(first, other).differences == changed
    assert clusterbench.compare(first, project.run).differences == changed
    assert clusterbench.compare(first, same).differences == clusterbench.compare(other, project.run).differences == []
    assert Path(os.environ["XDG_STATE_HOME"], "clusterbench/report.key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("state", ["elsewhere", "a-file/that-is-no-folder"])
def test_under_another_key_compare_cannot_tell_and_history_still_knows_a_measurement(project, monkeypatch, state):
    project.deploy("command: 'true'\nenv: {DB_PASS: one}")
    report = shutil.copytree(project.run / "Results/Final", project.folder / "report")
    project.write("a-file", "")
    monkeypatch.setenv("XDG_STATE_HOME", str(project.folder / state))
    found = clusterbench.compare(report, project.run)
    assert ["cannot tell" in each.new for each in found.differences] == [True]
    assert any("very same measurements" in each for each in found.warnings)
    assert len(clusterbench.history([report, project.run]).runs) == 1


def test_an_earlier_releases_report_is_cleaned_as_it_is_read():
    old = published({"env": {"HF_TOKEN": HIDDEN, "URL": "pg://u:hunter2@db"}})
    new = published({"env": {"HF_TOKEN": "abcd", "URL": "pg://u:hunter2@db"}})
    assert "hunter2" not in json.dumps(old.provenance)
    assert [(each.what, "cannot tell" in each.new) for each in differences(old, new)] == [("config.env.HF_TOKEN", True)]
