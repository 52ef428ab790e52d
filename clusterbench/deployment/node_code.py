"""The worker's code as one archive. A job copies it to its node, so that no import touches the shared file system."""

import io
import marshal
import zipfile
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path

from clusterbench import node
from clusterbench.node.format.plan import digest

ENTRY_POINT = b"import sys\n\nfrom node.main import main\n\nsys.exit(main(*sys.argv[1:]))\n"
UNCHECKED = (1).to_bytes(4, "little")  # the flags of a .pyc file that is used without a look at its source


def node_code() -> tuple[str, dict[str, bytes]]:
    """The archive's name in the run directory, and the files to write.

    Beside each source lies its compiled form, which a node uses if its Python has the same version as this one.
    """
    package, archive = Path(node.__file__).parent, io.BytesIO()
    sources = {path: path.read_bytes() for path in sorted(package.rglob("*.py"))}
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr(zipfile.ZipInfo("__main__.py"), ENTRY_POINT)
        for path, source in sources.items():
            member = f"node/{path.relative_to(package)}"
            members.writestr(zipfile.ZipInfo(member), source)
            members.writestr(zipfile.ZipInfo(f"{member}c"), _compiled(path, source))
    name = f"Node/{digest(b''.join(sources.values()))}.zip"
    return name, {name: archive.getvalue()}


def _compiled(path: Path, source: bytes) -> bytes:
    """From Python's own cache, where it has one. Version 2 of marshal always gives the same bytes for the same code."""
    code = SourceFileLoader(path.stem, str(path)).get_code(path.stem)
    return MAGIC_NUMBER + UNCHECKED + source_hash(source) + marshal.dumps(code, 2)
