"""What makes an image the same image, whichever engine or archive holds it."""

import hashlib
import json
from typing import Any

from clusterbench.node.format.image import Image

ImageConfig = dict[str, Any]  # The OCI image specification defines its keys.

_UNAME = {"amd64": "x86_64", "arm64": "aarch64", "386": "i686", "arm": "armv7l", "loong64": "loongarch64"}
_AFFECTS_RUNNING = ("Cmd", "Entrypoint", "Env", "StopSignal", "User", "Volumes", "WorkingDir")


def describe(config: ImageConfig) -> Image:
    # Engines write an absent setting as null, "", [] or not at all, so empty ones must not reach the digest.
    settings = {key: value for key, value in (config.get("config") or {}).items() if key in _AFFECTS_RUNNING and value}
    architecture = uname_spelling(config.get("architecture") or "")
    content = json.dumps([architecture, config["rootfs"].get("diff_ids") or [], settings], sort_keys=True)
    return Image(
        digest=hashlib.sha256(content.encode()).hexdigest(),
        source="",
        architecture=architecture,
        entry_point=[*settings.get("Entrypoint", ()), *settings.get("Cmd", ())],
        workdir=settings.get("WorkingDir", ""),
    )


def from_inspection(details: dict[str, Any]) -> ImageConfig:
    """Rebuild the configuration from the output of `inspect`, and add the engine's own id and size of the image."""
    return {
        "id": details["Id"],
        "size": details.get("Size"),
        "architecture": details.get("Architecture"),
        "config": details.get("Config"),
        "rootfs": {"diff_ids": (details.get("RootFS") or {}).get("Layers")},
    }


def uname_spelling(architecture: str) -> str:
    return _UNAME.get(architecture, architecture)


def runs_on(image: Image, platform: str | None) -> bool:
    if not platform or not image.architecture:
        return True
    return image.architecture == uname_spelling(platform.removeprefix("linux/").partition("/")[0])
