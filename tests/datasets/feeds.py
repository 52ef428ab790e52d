"""A real dataset behind real FIFOs."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from clusterbench.config.keys.sources import DatasetSource
from clusterbench.datasets.staging import stage
from clusterbench.hosts.local import LocalHost
from clusterbench.node.measure.sagemaker import sagemaker_tree
from clusterbench.progress import SILENT

SMALL = {"dimension": "16", "records": "7", "files": "2", "copies": "2"}


def staged(run, **keys):
    return stage(DatasetSource(**SMALL | keys), LocalHost(), str(run), SILENT)


def data_files(folder):
    return sorted(folder.glob("file_*"))


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


@contextmanager
def fed(run, dataset):
    """Yields the tree's root, with its variables set in this process."""
    root = Path(tempfile.mkdtemp(dir=run))
    with sagemaker_tree(dataset, run, root, str(root)) as variables, mock.patch.dict(os.environ, variables):
        yield root
