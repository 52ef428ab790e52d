"""The examples in the docs and in configs/ are valid, and the docs are complete and hang together."""

import re
import shlex
import subprocess
import sys

import jsonschema
import pytest
import yaml

from clusterbench import UsageError, load_config
from clusterbench.cli.main import cli
from clusterbench.config.load import TOP_KEYS
from clusterbench.config.names import RESERVED
from clusterbench.config.schema import json_schema
from clusterbench.config.settings import MetricRule, Mpi
from clusterbench.config.site import Slurm
from clusterbench.steps.examples import copy_example, examples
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
    try:
        load_config(folder / "c.yaml", overrides=["command=x"] * ("command:" not in text))
    except UsageError as error:
        assert all("does not exist" in problem for problem in error.problems), error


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


def test_every_key_and_flag_is_documented():
    reference = "".join((ROOT / f"docs/{name}.md").read_text() for name in ("config", "commands", "ssh"))
    keys = [*TOP_KEYS, *Slurm.model_fields, *Mpi.model_fields, *MetricRule.model_fields, *RESERVED]
    flags = [flag for option in cli.commands["deploy"].params for flag in option.opts if flag.startswith("--")]
    assert not [word for word in [*keys, *flags, *cli.commands] if f"`{word.rstrip('_')}" not in reference]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall("^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
