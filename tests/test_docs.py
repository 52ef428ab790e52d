"""The examples in the docs and in configs/ are valid, and the docs are complete and hang together."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from clusterbench import UsageError, load_config
from clusterbench.cli.examples import copy_example, examples
from clusterbench.cli.main import cli
from clusterbench.config.keys.metrics import MetricRule
from clusterbench.config.keys.names import RESERVED
from clusterbench.config.keys.settings import Mpi
from clusterbench.config.keys.slurm import SlurmKeys
from clusterbench.config.load import TOP_KEYS
from clusterbench.config.schema import json_schema
from tests.lab import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    found = [
        (page, text) for page in PAGES for text in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    return [pytest.param(text, id=page.name) for page, text in found]


@pytest.fixture(scope="module")
def schema():
    return jsonschema.Draft202012Validator(json_schema())


@pytest.mark.parametrize("text", blocks("yaml"))
def test_a_config_in_the_docs_loads_once_its_files_exist(text, tmp_path, schema):
    schema.validate(yaml.safe_load(text))
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "Dockerfile").touch()
    (folder / "c.yaml").write_text(text)
    overrides = [] if "command:" in text else ["command=x"]
    for _ in range(3):
        try:
            assert load_config(folder / "c.yaml", overrides=overrides).benchmarks
            return
        except UsageError as error:
            missing = re.findall(r"does not exist \(looked for (.*)\)", str(error))
            assert missing, error
        for path in sorted(map(Path, missing), reverse=True):  # what lies in a folder comes before the folder
            path = path.with_name(path.name.replace("*", "x"))
            assert path.resolve().is_relative_to(tmp_path)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    pytest.fail("its files could not be made")


@pytest.mark.parametrize("text", blocks("(?:sh|console)"))
def test_a_command_in_the_docs_parses(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in re.findall(r"^(?:\$ )?clusterbench (.*)", text.replace("\\\n", ""), re.MULTILINE):
        arguments = shlex.split(line, comments=True)
        name, *rest = arguments if arguments[0] in cli.commands else ["deploy", *arguments]
        command = cli.commands[name]
        if name == "dataset":
            command, rest = command.commands[rest[0]], rest[1:]
        assert not command.make_context(name, rest).args


def test_the_python_example_runs(tmp_path):
    (script,) = re.findall("```python\n(.*?)```", (ROOT / "docs/commands.md").read_text(), re.DOTALL)
    copy_example("gemm", tmp_path)
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).startswith("6 0 ")


def test_the_readmes_config_runs(project):
    project.deploy(re.search("```yaml\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1])
    assert set(project.statuses()) == {"ok"}


@pytest.mark.parametrize("name", examples())
def test_an_example_is_whole_and_fits_the_schema(name, tmp_path, schema):
    path = copy_example(name, tmp_path)
    if not load_config(path).is_tensile:
        schema.validate(yaml.safe_load(path.read_text()))
    (tmp_path / path.name).write_text("# edited")
    with pytest.raises(UsageError, match="exists already"):
        copy_example(name, tmp_path)


def test_the_schema_refuses_an_unknown_key(schema):
    assert not schema.is_valid({"command": "x", "slurm": {"partiton": "a"}})


def quoted_words(*pages):
    """Each word that stands in backquotes."""
    text = re.sub("```.*?```", "", "".join((ROOT / f"docs/{page}.md").read_text() for page in pages), flags=re.DOTALL)
    return {word for quoted in re.findall("`([^`]+)`", text) for word in re.findall(r"[\w-]+", quoted)}


@pytest.mark.parametrize(
    ("heading", "page", "keys"),
    [
        ("Key", "config", TOP_KEYS),
        ("`slurm.`", "config", SlurmKeys.model_fields),
        ("Field", "metrics", MetricRule.model_fields),
        ("`mpi.`", "clusters", Mpi.model_fields),
    ],
)
def test_the_tables_of_keys_list_exactly_the_keys_that_exist(heading, page, keys):
    tables = re.findall(rf"^\| {heading} \|.*\n((?:\|.*\n)+)", (ROOT / f"docs/{page}.md").read_text(), re.MULTILINE)
    first_cells = " ".join(row.split("|")[1] for table in tables for row in table.splitlines())
    assert set(re.findall(r"`(\w+)`", first_cells)) == {key.rstrip("_") for key in keys}


def test_every_command_flag_and_reserved_name_is_documented():
    commands = [*cli.commands.values(), *cli.commands["dataset"].commands.values()]
    options = [option for command in commands for option in command.params if not getattr(option, "hidden", False)]
    flags = {flag for option in options for flag in option.opts if flag[:2] == "--"}
    assert {*cli.commands, *flags} - quoted_words("commands", "ssh", "input-pipelines") == set()
    assert RESERVED - quoted_words("config") == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall("^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
