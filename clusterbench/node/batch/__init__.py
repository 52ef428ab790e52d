"""The batch system, as a worker sees it. A new one is a class here and a line in `registry.py`."""
