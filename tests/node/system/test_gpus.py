"""No GPU is at hand, so these go by a copy of what the drivers show."""

import json
import os
from types import SimpleNamespace

import pytest

from clusterbench.node.batch.local import LocalBatch
from clusterbench.node.containers.registry import RUNTIMES
from clusterbench.node.containers.runtime import Container
from clusterbench.node.faults import NodeFault
from clusterbench.node.format.records import slot_name
from clusterbench.node.system import gpus
from clusterbench.node.worker import roll_call


@pytest.fixture
def amd(tmp_path, monkeypatch):
    """A CPU and three GPUs, of which the job's cgroup hides the first."""
    monkeypatch.setenv("PATH", "")
    (tmp_path / "dev/dri").mkdir(parents=True)
    for node, minor in [(0, 0), (2, 128), (3, 136), (10, 144)]:
        folder = tmp_path / f"sys/class/kfd/kfd/topology/nodes/{node}"
        folder.mkdir(parents=True)
        (folder / "properties").write_text(
            f"gfx_target_version 90010\ndevice_id 29708\ndrm_render_minor {minor}\nunique_id {node}\n"
        )
        if minor > 128:
            (tmp_path / f"dev/dri/renderD{minor}").touch()
    return gpus.detect(tmp_path)


def arguments(runtime, chosen, folder):
    slot = SimpleNamespace(job="1", cpus="0", places=2, scratch=folder, batch=LocalBatch(folder, None, None))
    return " ".join(RUNTIMES[runtime](False).command(Container("name", "image", slot, [], chosen, "/", {}), ["sh"]))


@pytest.mark.parametrize("runtime", ["docker", "podman"])
def test_a_container_gets_only_the_render_node_of_its_slot(amd, runtime, tmp_path):
    (gpu,) = gpus.select(amd, "1")
    assert gpu.model == "AMD gfx90a (740c)"
    command = arguments(runtime, [gpu], tmp_path)
    assert "--device=/dev/kfd" in command
    assert (command.count("/dev/dri"), "renderD144" in command) == (1, True)


def test_on_an_amd_host_only_one_mask_is_kept(amd):
    masks = {"ROCR_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "1"}
    assert (gpus.with_one_mask(masks, amd), gpus.with_one_mask(masks, [])) == ({"ROCR_VISIBLE_DEVICES": "1"}, masks)


def test_an_amd_gpu_may_be_named_by_its_uuid(amd):
    assert gpus.select(amd, "GPU-000000000000000a") == gpus.select(amd, "1")


def test_a_gpu_that_cannot_be_resolved_is_a_fault(amd):
    with pytest.raises(NodeFault, match="shows only 2"):
        gpus.select(amd, "2")


@pytest.mark.parametrize(
    ("runtime", "option"),
    [("docker", '--gpus="device=GPU-b,GPU-c"'), ("podman", "--device=nvidia.com/gpu=GPU-b"), ("apptainer", "--nv")],
)
def test_nvidia_gpus_are_handed_over_by_uuid_and_none_unasked(runtime, option, tmp_path):
    present = [gpus.Gpu("nvidia", f"GPU-{name}", "H100", "580") for name in "abc"]
    command = arguments(runtime, gpus.select(present, "1,GPU-c"), tmp_path)
    assert option in command
    assert "GPU-a" not in command
    assert option.partition("=")[0] not in arguments(runtime, [], tmp_path)


def test_an_apptainer_that_is_too_old_is_named(project, monkeypatch):
    project.write("apptainer", "#!/bin/sh\necho apptainer version 1.0.3", executable=True)
    monkeypatch.setenv("PATH", str(project.folder))
    with pytest.raises(NodeFault, match=r"1\.0\.3 is too old"):
        RUNTIMES["apptainer"](True).probe()


LOST = "Unable to determine the device handle for GPU0000:07:00.0: Unknown Error"


@pytest.fixture
def nvidia_smi(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{project.folder}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    return lambda script: project.write("bin/nvidia-smi", f"#!/bin/sh\n{script}\n", executable=True)


def test_a_node_whose_driver_fails_does_not_pass(project, nvidia_smi):
    nvidia_smi(f"echo {LOST}; exit 15")
    assert LOST in project.deploy("command: 'true'\neach_node: true\nslurm: {gpus: 1}", status=1)
    assert not project.records("ok")


@pytest.mark.parametrize(("end", "cause"), [("exit 14", "exit status 14"), (f"echo {LOST}", LOST)])
def test_a_failing_driver_is_a_fault_only_for_a_slot_that_was_given_gpus(nvidia_smi, monkeypatch, end, cause):
    nvidia_smi(f"echo GPU-a, H100, 580; {end}")
    with pytest.raises(NodeFault, match=rf"nvidia-smi fails \({cause}\)"):
        gpus.detect()
    for mask in ("", "-1"):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", mask)
        assert gpus.detect() == [gpus.Gpu("nvidia", "GPU-a", "H100", "580")]


def test_an_amd_node_may_have_an_nvidia_smi_that_finds_no_driver(amd, nvidia_smi, tmp_path):
    nvidia_smi("exit 9")
    assert gpus.detect(tmp_path) == amd


def test_a_pair_is_not_measured_on_a_node_whose_driver_fails(nvidia_smi, capsys):
    nvidia_smi(f"echo {LOST}; exit 15")
    roll_call.answer()
    with pytest.raises(NodeFault, match=LOST) as raised:
        roll_call.provenance({}, ["a", "b"], {"a": {}, "b": json.loads(capsys.readouterr().out)})
    assert raised.value.nodes == ["b"]


def test_a_gpu_is_recorded_and_named_by_its_device_and_not_its_number(project, nvidia_smi):
    uuid = "GPU-9c73eb7b-8d6d-6c0e-dc13-97873e2ede40"
    nvidia_smi(f"echo {uuid}, H100, 580")
    project.deploy("command: 'true'\nrepeats: 1\nslurm: {gpus: 1}")
    (record,) = project.records("ok")
    assert (record["gpus"], record["gpu"], slot_name(5, record["gpus"])) == (uuid, "H100", "slot 5 (GPU 9c73eb7b)")


def test_an_amd_gpu_is_recorded_by_its_render_node(amd):
    assert [gpus.facts(amd, mask)["gpus"] for mask in ("1,0", "7", "")] == ["renderD144,renderD136", "7", ""]


@pytest.mark.parametrize(
    ("name", "model"), {"MIG-1": "A100 MIG 1g.10gb", "MIG-2": "A100 MIG 3g.40gb", "MIG-3": "H100 MIG 2g.20gb"}.items()
)
def test_a_mig_slice_has_its_parents_model_and_its_own_profile(nvidia_smi, name, model):
    listing = """GPU 0: A100 (UUID: GPU-a)
  MIG 1g.10gb     Device  0: (UUID: MIG-1)
  MIG 3g.40gb     Device  1: (UUID: MIG-2)
GPU 1: H100 (UUID: GPU-b)
  MIG 2g.20gb     Device  0: (UUID: MIG-3)"""
    nvidia_smi(f"[ $1 = -L ] && echo '{listing}' || printf 'GPU-a, A100, 580\\nGPU-b, H100, 580\\n'")
    assert gpus.facts(gpus.detect(), name) == {"gpus": name, "gpu": model, "gpu_driver": "580"}
