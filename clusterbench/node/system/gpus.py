"""Which devices a slot's GPU numbers stand for.

A job's GPUs are numbered among those that it may open, so the numbers are resolved here, inside the job. A container
engine runs outside the job, and would take the same numbers for other devices.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..faults import NodeFault, last_lines
from .processes import execute

MASKS = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")  # NVIDIA's and AMD's


class Gpu(NamedTuple):
    vendor: str  # nvidia or amd
    device: str  # a UUID, or a render node
    model: str
    driver: str
    uuid: str = ""  # of an AMD GPU, as a mask may name it


def detect(root: Path = Path("/")) -> list[Gpu]:
    """Those that this process can use, in the order in which they are numbered.

    Raises NodeFault if it was given GPUs and their driver fails, since a command might then fall back to the CPU.
    """
    nvidia, complaint = _nvidia()
    if not nvidia and (amd := _amd(root)):
        return amd
    if complaint and mask() not in ("", "-1"):
        raise NodeFault(f"nvidia-smi fails ({complaint}); have an administrator check the node's GPUs and driver")
    return nvidia


def mask() -> str:
    """The GPUs that this process has been given, with commas."""
    return next((os.environ[name] for name in MASKS if os.environ.get(name)), "").replace("NoDevFiles", "")


def take_share(place: int, places: int, count: int) -> None:
    """Of the first `count` GPUs."""
    if count:
        names = [name for name in MASKS if os.environ.get(name)]
        devices = os.environ[names[0]].split(",")[:count] if names else [str(index) for index in range(count)]
        each = len(devices) // places
        os.environ.update(dict.fromkeys(names or MASKS, ",".join(devices[place * each : (place + 1) * each])))


def with_one_mask(variables: Mapping[str, str], gpus: list[Gpu]) -> dict[str, str]:
    """ROCm applies the other masks to the GPUs that its own has left, so the same number twice would leave none."""
    others = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
    is_amd = gpus and gpus[0].vendor == "amd" and variables.get("ROCR_VISIBLE_DEVICES")
    return {name: text for name, text in variables.items() if not (is_amd and name in others)}


def select(gpus: list[Gpu], mask: str) -> list[Gpu]:
    chosen = []
    for name in filter(None, mask.split(",")):
        if name.isdigit() and int(name) < len(gpus):
            chosen.append(gpus[int(name)])
        elif gpus and gpus[0].vendor == "nvidia" and name.startswith("MIG-"):
            chosen.append(_mig_slice(gpus, name))
        elif gpus and gpus[0].vendor == "nvidia" and name.startswith("GPU-"):
            chosen.append(next((gpu for gpu in gpus if gpu.device.startswith(name)), gpus[0]._replace(device=name)))
        elif named := [gpu for gpu in gpus if gpu.uuid == name]:
            chosen += named
        elif gpus:
            raise NodeFault(f"the slot was given GPU {name}, but the driver shows only {len(gpus)}")
    return chosen


def facts(gpus: list[Gpu], mask: str) -> dict[str, str]:
    """For a record. It names devices, since a site that confines each slot to its own numbers them all 0."""
    own: list[Gpu] = []
    with contextlib.suppress(NodeFault):  # a command on the host may understand a mask that we do not
        own = select(gpus, mask)
    found = {
        "gpus": ",".join(os.path.basename(gpu.device) if gpu.vendor == "amd" else gpu.device for gpu in own) or mask
    }
    for gpu in (own or gpus)[:1]:
        found.update(gpu=gpu.model, gpu_driver=gpu.driver)
    return found


def _mig_slice(gpus: list[Gpu], name: str) -> Gpu:
    """Its model has its profile, since slices of different sizes are not like hardware."""
    above = execute(["nvidia-smi", "-L"])[1].partition(f"(UUID: {name}")[0]
    parent = max(gpus, key=lambda gpu: above.find(gpu.device))
    profile = re.search(r"( MIG \S+) +Device +\d+: \Z", above)
    return parent._replace(device=name, model=parent.model + (profile[1] if profile else ""))


def _nvidia() -> tuple[list[Gpu], str]:
    """Also what nvidia-smi has to complain of, if anything."""
    if not shutil.which("nvidia-smi"):
        return [], ""
    status, output, error = execute(["nvidia-smi", "--query-gpu=uuid,name,driver_version", "--format=csv,noheader"])
    row = re.compile(r"^(GPU-[^,\n]+), *(.*), *([^,\n]*)$", re.MULTILINE)
    rest = row.sub("", output) + error
    has_failed = status or "Unable to determine the device handle" in rest
    complaint = (last_lines(rest) or f"exit status {status}") if has_failed else ""
    return [Gpu("nvidia", *fields) for fields in row.findall(output)], complaint


def _amd(root: Path) -> list[Gpu]:
    gpus = []
    for node in sorted(root.glob("sys/class/kfd/kfd/topology/nodes/*"), key=lambda node: int(node.name)):
        try:
            properties = dict(re.findall(r"^(\w+) (\d+)$", (node / "properties").read_text(), re.MULTILINE))
            device = root / f"dev/dri/renderD{properties.get('drm_render_minor')}"
            os.close(os.open(device, os.O_RDWR))  # fails for a CPU's node, and for another job's GPU
        except OSError:
            continue
        major, minor, stepping = (
            int(properties.get("gfx_target_version", 0)) // 100**place % 100 for place in (2, 1, 0)
        )
        version = root / "sys/module/amdgpu/version"
        driver = version.read_text().strip() if version.exists() else "in-kernel"
        model = f"AMD gfx{major}{minor:x}{stepping:x} ({int(properties.get('device_id', 0)):04x})"
        gpus.append(Gpu("amd", str(device), model, driver, f"GPU-{int(properties.get('unique_id', 0)):016x}"))
    return gpus
