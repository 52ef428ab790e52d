"""The smallest image that can run a benchmark, built without a registry."""

import shutil
from pathlib import Path

DOCKERFILE = """\
FROM scratch
COPY busybox /bin/busybox
RUN ["/bin/busybox", "sh", "-c", "/bin/busybox --install -s /bin && mkdir -m 1777 /tmp"]
"""


def build_context(folder: Path) -> Path:
    """Fill `folder` with a Dockerfile, to which a test may append, and Debian's busybox-static."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy("/bin/busybox", folder)
    (folder / "Dockerfile").write_text(DOCKERFILE)
    return folder
