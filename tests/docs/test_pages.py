"""The docs are complete and hang together, and their configs and the examples fit the schema."""

import re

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
from tests.docs.sections import PAGES, SECTIONS, anchor
from tests.lab import ROOT


@pytest.fixture(scope="module")
def schema():
    return jsonschema.Draft202012Validator(json_schema())


def test_the_configs_in_the_docs_fit_the_schema(schema):
    configs = [block.text for blocks in SECTIONS.values() for block in blocks if block.language == "yaml"]
    assert configs
    for text in configs:
        schema.validate(yaml.safe_load(text))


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
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall("^#+ (.*)", path.read_text(), re.MULTILINE) if heading else []
        assert not heading or heading in map(anchor, headings)
