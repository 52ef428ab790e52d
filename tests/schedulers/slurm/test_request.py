"""What a job asks Slurm for."""

import subprocess

import pytest

from clusterbench import UsageError, load_config
from clusterbench.node.batch.slurm_commands import command
from clusterbench.node.format.plan import Pool
from clusterbench.schedulers.slurm.request import options


def asked(keys, prefix, pool=None, site=None, cores=0):
    request = load_config({"command": "x", "slurm": keys}, site).site.request
    return [option for option in options(request, pool or Pool("p"), cores) if option.startswith(prefix)]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"gpus": "a100:4"}, ["--gres=gpu:a100:4"]),
        ({"gpus": 2, "options": ["--gres=nvme:100", "--gres bandwidth:5"]}, ["--gres=gpu:2,nvme:100,bandwidth:5"]),
        ({"gpus": 4, "options": ["--gres=gpu:a100:4"]}, ["--gres=gpu:a100:4"]),
        ({"gpus": 4, "options": ["--gpus-per-node=a100:4"]}, ["--gpus-per-node=a100:4"]),
    ],
)
def test_all_generic_resources_go_into_one_option(keys, expected):
    assert asked(keys, "--g") == expected


@pytest.mark.parametrize(("memory", "option"), {"all": "0", "1.5G": "1536M", "64 GiB": "65536M", "500": "500M"}.items())
def test_memory_is_asked_for_in_megabytes(memory, option):
    assert asked({"memory": memory}, "--mem") == [f"--mem={option}"]


def test_the_configs_memory_beats_the_sites_in_either_spelling(project):
    assert asked({"memory": "2G"}, "--mem", site=project.write("a.yaml", "slurm: {options: --mem-per-cpu=1G}")) == [
        "--mem=2048M"
    ]
    assert asked({"options": "--mem=2G"}, "--mem", site=project.write("b.yaml", "slurm: {memory: all}")) == ["--mem=2G"]
    with pytest.raises(UsageError, match="keep one"):
        asked({"memory": "2G", "options": "--mem=2G"}, "")


def test_slots_on_a_shared_node_ask_for_a_core_each_where_a_node_has_that_many():
    found = [asked({"exclusive": False}, "--ntasks-per-core", Pool("p", slots=2), cores=cores) for cores in (1, 2)]
    assert found == [[], ["--ntasks-per-core=1"]]


@pytest.mark.parametrize("hint", ["--hint=nomultithread", "--hint nomultithread"])
def test_a_hint_is_not_undone_by_an_option_of_ours(hint):
    keys = {"exclusive": False, "options": [hint]}
    assert asked(keys, ("--hint", "--ntasks-per-core"), Pool("p", slots=2), cores=2) == ["--hint=nomultithread"]


def test_slurms_programs_keep_the_variables_that_a_site_needs():
    variables = {"SLURM_HINT": "nomultithread", "SLURM_SACK_SOCKET": "/s", "SLURM_NTASKS": "7", "PATH": "/usr/bin:/bin"}
    output = subprocess.check_output(command(None, "env"), env=variables, text=True)
    assert {line for line in output.splitlines() if "SLURM" in line} == {
        "SLURM_HINT=nomultithread",
        "SLURM_SACK_SOCKET=/s",
    }
